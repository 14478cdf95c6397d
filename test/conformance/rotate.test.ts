// One `rotate` for a password that reaches its apps in every way, through the real tools.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Manifest, ref } from '../support/cluster/api.ts';
import { RESYNC, secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { app, cronJob, directReaders, fromSecret, literal } from '../support/node/apps.ts';
import { newPassword } from '../support/node/database.ts';
import { outputOf } from '../support/node/judge.ts';
import { expectSeamlessRotation, loggingIn, rotate } from '../support/node/rotation.ts';
import { startController } from '../support/program/controller.ts';
import { recordIn } from '../support/scenes/records.ts';
import { CHECKSUM, PASSWORD, renderedSecret } from './support/charts.ts';
import { AS_VALUES, ESTATE_FILES, startTools, type Tools } from './support/estate.ts';
import { createProvider } from './support/external-secrets.ts';
import { SUBSTITUTE_DB } from './support/flux.ts';
import { describeOnNode } from './support/upstream.ts';

/** The apps of `deployEverything`, but for the CronJob. */
const APPS = [
  ...['env', 'draining', 'tracked', 'volume', 'sub-path', 'init-container', 'url', 'billing'],
  ...[
    'flux-checksum',
    'flux-plain',
    'flux-external',
    'substituted',
    'nested',
    'fleet-checksum',
    'fleet-plain',
  ],
];

let tools: Tools;

/** A provider's password, synced to the Secret `db` in two namespaces. */
async function begin() {
  const { node, database } = tools;
  const [shop, billing, old] = await Promise.all([
    node.namespace('shop'),
    node.namespace('billing'),
    database.issue(),
  ]);
  const provider = await createProvider(node.cluster, old);
  const billingStore = await provider.createStore();
  await provider.sync(shop, 'db');
  await provider.sync(billing, 'db', { secretStoreRef: billingStore.reference });
  const estate = {
    node,
    database,
    namespace: shop,
    elsewhere: [billing],
    writeCommand: provider.writeCommand,
  };
  return { estate, shop, billing, old, provider, billingStore };
}

/** A chart that renders a Secret, and a Deployment that reads that. */
function withSecret(namespace: string, name: string, options = {}) {
  const reader = app(namespace, name, fromSecret(name), { database: tools.node.address, ...options });
  return [renderedSecret(name), reader];
}

async function create(...manifests: Manifest[]) {
  for (const manifest of manifests) await tools.node.api.create(manifest);
}

function tracked(namespace: string, owners: number) {
  return eventually(async () => {
    const phases = (await tools.node.api.list(RESYNC, { namespace })).map(({ status }) => status.phase);
    expect(phases).toEqual(Array(owners).fill('Current'));
  });
}

async function deployEverything({ shop, billing, provider }: Awaited<ReturnType<typeof begin>>) {
  const { node, flux, deployByFleet } = tools;
  const database = node.address;
  const url = `postgres://shop:{{ .PASSWORD }}@${database}/shop`;
  await provider.sync(shop, 'db-url', { target: { template: { data: { url } } } });
  await provider.sync(shop, 'db-values', AS_VALUES);
  const container = { command: ['log-in', '45'] };
  await create(
    ...directReaders(shop, database),
    app(shop, 'url', fromSecret('db-url', 'url', 'URL'), { database }),
    app(billing, 'billing', fromSecret('db'), { database }),
  );
  await create(await flux.releaseOf(shop, 'flux-checksum', withSecret(shop, 'flux-checksum', CHECKSUM)));
  await create(await flux.releaseOf(shop, 'flux-plain', withSecret(shop, 'flux-plain')));
  await create(
    await flux.releaseOf(shop, 'report', [
      cronJob(shop, 'report', literal(PASSWORD), { database, container }),
    ]),
  );
  const external = [
    provider.manifest(shop, 'own'),
    app(shop, 'flux-external', fromSecret('own'), { database }),
  ];
  await create(await flux.releaseOf(shop, 'flux-external', external, { valuesFrom: undefined }));
  const inline = { valuesFrom: undefined, values: { password: '${PASSWORD}' } };
  const nested = await flux.releaseOf(shop, 'nested', withSecret(shop, 'nested'), inline);
  const substituted = app(shop, 'substituted', literal('${PASSWORD}'), { database, drain: 10 });
  await flux.kustomization(shop, [nested, substituted], SUBSTITUTE_DB);
  const bundles = await deployByFleet(shop, [
    { name: 'fleet-checksum', manifests: withSecret(shop, 'fleet-checksum', CHECKSUM), values: 'db-values' },
    { name: 'fleet-plain', manifests: withSecret(shop, 'fleet-plain'), values: 'db-values' },
  ]);
  for (const owner of bundles) await recordIn(node.api, owner, 'Current');
}

/** A smaller estate, for the rotations that must not succeed. */
async function beginWithThreeApps() {
  const context = await begin();
  const { shop, billing, old, provider } = context;
  const { node, flux, database, deployByFleet } = tools;
  const options = { ...CHECKSUM, spec: { progressDeadlineSeconds: 30 } };
  await provider.sync(shop, 'db-values', AS_VALUES);
  await create(app(billing, 'billing', fromSecret('db'), { database: node.address }));
  const release = await flux.releaseOf(shop, 'by-flux', withSecret(shop, 'by-flux', options), {
    timeout: '40s',
  });
  await create(release);
  const bundles = await deployByFleet(shop, [
    { name: 'by-fleet', manifests: withSecret(shop, 'by-fleet', options), values: 'db-values' },
  ]);
  for (const owner of bundles) await recordIn(node.api, owner, 'Current');
  const apps = ['billing', 'by-fleet', 'by-flux'];
  await loggingIn(database, apps, old);
  await flux.ready(release);
  await tracked(shop, 1);
  return { ...context, apps };
}

describeOnNode('A rotation through Fleet, Flux and External Secrets', ESTATE_FILES, () => {
  beforeAll(async () => {
    tools = await startTools('rotate');
    await startController(tools.node.cluster, { flags: ['--workloads'], quick: false });
  });
  afterAll(() => tools?.stop());

  it('lets the old password be revoked at once, with no failed login', async () => {
    const { node, database } = tools;
    const context = await begin();
    const { estate, shop, old } = context;
    const runReport = (name: string) =>
      node.kubectl('create', 'job', name, '--from=cronjob/report', '-n', shop);
    await deployEverything(context);
    await loggingIn(database, APPS, old);
    await node.kubectl('wait', 'helmrelease', '--all', '--for=condition=Ready', '-n', shop);
    // The three HelmReleases that read a Secret, the Kustomization and one Deployment.
    await tracked(shop, 5);
    await runReport('before');
    await loggingIn(database, [...APPS, 'report'], old);

    const fresh = await expectSeamlessRotation(estate, APPS, old);
    await runReport('after');
    await loggingIn(database, [...APPS, 'report'], fresh);
  });

  describe.concurrent('that cannot be completed', () => {
    beforeAll(() => tools.endApps());

    it('fails for a wrong password, and the old pods go on logging in', async () => {
      const { estate, old, apps } = await beginWithThreeApps();
      const result = await rotate(estate, newPassword(), ['--restart', '--timeout=2m']);
      expect(result.code, outputOf(result)).toBe(2);
      await loggingIn(tools.database, apps, old);
    });

    it('is mended by the right password after a wrong one, although Flux stalls on the failed pods', async () => {
      const { node, flux, database } = tools;
      const { estate, shop, old } = await begin();
      const options = { tracked: true, spec: { progressDeadlineSeconds: 15 } };
      const release = await flux.releaseOf(shop, 'by-flux', withSecret(shop, 'by-flux', options), {
        timeout: '40s',
      });
      await create(release);
      await loggingIn(database, ['by-flux'], old);
      await flux.ready(release);
      await tracked(shop, 2);
      const logins = database.observe();
      const result = await rotate(estate, newPassword(), ['--timeout=2m']);
      expect(result.code, outputOf(result)).toBe(2);
      await recordIn(node.api, ref(DEPLOYMENT, shop, 'by-flux'), 'Failed');
      await expectSeamlessRotation(estate, ['by-flux'], old, { failing: logins.refused(shop) });
      await recordIn(node.api, release, 'Current');
    });

    it("fails when one namespace's store does", async () => {
      const { estate, old, billing, billingStore } = await beginWithThreeApps();
      await billingStore.setReachable(false);
      const result = await rotate(estate, await tools.database.issue(), ['--restart', '--timeout=1m']);
      expect(result.code, outputOf(result)).toBe(2);
      expect(outputOf(result)).toContain(billing);
      expect(await tools.node.holding(billing, old)).toHaveLength(1);
    });

    it('gives no all-clear while a copy made by hand is in use', async () => {
      const { node, database } = tools;
      const { estate, old, billing, apps } = await beginWithThreeApps();
      await create(
        secret(billing, 'by-hand', { PASSWORD: old }),
        app(billing, 'legacy', fromSecret('by-hand'), { database: node.address }),
      );
      await loggingIn(database, [...apps, 'legacy'], old);
      const result = await rotate(estate, await database.issue(), ['--restart', '--timeout=45s']);
      expect([2, 4], outputOf(result)).toContain(result.code);
      expect(outputOf(result)).toContain('by-hand');
      expect(await node.holding(billing, old)).toContainEqual(expect.stringMatching(/^legacy-/));
    });
  });
});
