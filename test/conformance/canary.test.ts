// A wrong password must reach the canary's pods and no others, on the real Fleet, Flux and External Secrets.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Manifest, ref } from '../support/cluster/api.ts';
import { uniqueName } from '../support/cluster/cluster.ts';
import { dataOf, RESYNC, SECRET } from '../support/cluster/objects.ts';
import { DEPLOYMENT } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { app, type AppOptions, fromFile, fromSecret } from '../support/node/apps.ts';
import { newPassword } from '../support/node/database.ts';
import { outputOf } from '../support/node/judge.ts';
import { POD_TIMEOUT } from '../support/node/node.ts';
import { expectSeamlessRotation, loggingIn, rotate } from '../support/node/rotation.ts';
import { commandsOf } from '../support/program/commands.ts';
import { startController } from '../support/program/controller.ts';
import { restartPods } from '../support/scenes/charts.ts';
import { recordIn, recordOf } from '../support/scenes/records.ts';
import { CHECKSUM, renderedSecret } from './support/charts.ts';
import { AS_VALUES, ESTATE_FILES, startTools, type Tools } from './support/estate.ts';
import { createProvider, EXTERNAL_SECRET, FORCE_SYNC } from './support/external-secrets.ts';
import { passwordFrom } from './support/flux.ts';
import { describeOnNode } from './support/upstream.ts';

/** One app for each wave, named after its label `tier`. */
const TIERS = ['canary', 'early', 'late'];
const WAVES = [
  { selector: { matchLabels: { tier: 'canary' } }, soak: '5s' },
  { selector: { matchLabels: { tier: 'early' } } },
];
const QUICK_TO_FAIL = { spec: { progressDeadlineSeconds: 30 } };

const DOWNSTREAM = 'downstream';

let tools: Tools;

interface Layout {
  /** The options of each Deployment. */
  options: AppOptions;
  /** Whether each wave has a Secret of its own, from the same provider key. */
  siblings?: boolean;
  /** Added to each ExternalSecret. */
  external?: object;
  /** Default: a variable from the Secret that the chart renders. */
  reading?(tier: string, source: string): ReturnType<typeof fromSecret>;
}

async function begin(
  tool: string,
  { options, siblings, external, reading = (tier) => fromSecret(tier) }: Layout,
) {
  const { node, flux, database } = tools;
  const [namespace, old] = await Promise.all([node.namespace('shop'), database.issue()]);
  const provider = await createProvider(node.cluster, old);
  const sourceOf = (tier: string) => (siblings && tier !== 'canary' ? `db-${tier}` : 'db');
  const sources = [...new Set(TIERS.map(sourceOf))];
  for (const name of sources) await provider.sync(namespace, name, { ...AS_VALUES, ...external });

  const apps = TIERS.map((name) => {
    const all = { database: node.address, ...QUICK_TO_FAIL, ...options };
    const manifests = [renderedSecret(name), app(namespace, name, reading(name, sourceOf(name)), all)];
    return { name, manifests, values: sourceOf(name), labels: { tier: name } };
  });
  const owners: Manifest[] =
    tool !== 'Flux'
      ? await tools.deployByFleet(namespace, apps, tool === DOWNSTREAM ? DOWNSTREAM : undefined)
      : await Promise.all(
          apps.map(async ({ name, manifests, values, labels }) => {
            const release = await flux.releaseOf(namespace, name, manifests, {
              ...passwordFrom(values),
              timeout: '45s',
            });
            return node.api.create({ ...release, metadata: { ...release.metadata, labels } });
          }),
        );
  await loggingIn(database, TIERS, old);
  if (tool === 'Flux') for (const owner of owners) await flux.ready(owner);
  const workloads = options.tracked ? TIERS.map((name) => ref(DEPLOYMENT, namespace, name)) : [];
  for (const owner of [...owners, ...workloads]) await recordIn(node.api, owner, 'Current');

  return {
    ...{ namespace, old, owners },
    estate: { node, database, namespace, writeCommand: provider.writeCommand },
    commands: commandsOf({ cluster: node.cluster, namespace }),
    /** The last wave's Secret changes first, and the canary's last. */
    async change(password: string) {
      await provider.write(password);
      for (const name of sources.toReversed()) {
        await node.api.annotate(ref(EXTERNAL_SECRET, namespace, name), { [FORCE_SYNC]: uniqueName('now') });
        await eventually(async () => (await passwordIn(namespace, name)) === password);
      }
    },
  };
}

async function passwordIn(namespace: string, name: string) {
  return dataOf(await tools.node.api.get(ref(SECRET, namespace, name))).PASSWORD;
}

/** For a failure's message. */
async function recordsIn(namespace: string) {
  const records = await tools.node.api.list(RESYNC, { namespace });
  return records.map(({ metadata, status }) => `${metadata.name} ${JSON.stringify(status)}\n`).join('');
}

function laterWavesAre(expected: string[], owners: Manifest[]) {
  return eventually(async () => {
    const records = await Promise.all(owners.slice(1).map((owner) => recordOf(tools.node.api, owner)));
    const states = records.map((record) => `${record!.status.phase}/${record!.status.reason}`);
    expect(states, records.map((record) => record!.status.message).join('\n')).toEqual(expected);
  }, POD_TIMEOUT);
}

async function expectCanaryAlone(namespace: string, wrong: string, refused: string[]) {
  const canary = [expect.stringMatching(/^canary-/)];
  expect(refused).toEqual(canary);
  expect(await tools.node.holding(namespace, wrong)).toEqual(canary);
  for (const tier of TIERS.slice(1)) expect(await passwordIn(namespace, tier)).not.toBe(wrong);
}

async function wrongThenRight(tool: string, layout: Layout) {
  const { namespace, owners, change } = await begin(tool, layout);
  const logins = tools.database.observe();
  const wrong = newPassword();
  await change(wrong);
  await laterWavesAre(['Blocked/RolloutHalted', 'Blocked/RolloutHalted'], owners);
  await expectCanaryAlone(namespace, wrong, logins.refused(namespace));

  const right = await tools.database.issue();
  await change(right);
  await eventually(
    async () => expect(logins.appsWith(right), await recordsIn(namespace)).toHaveLength(TIERS.length),
    POD_TIMEOUT,
  );
  expect(logins.appsWith(right)).toEqual(TIERS);
  expect(logins.refused(namespace).filter((pod) => !pod.startsWith('canary-'))).toEqual([]);
}

function cases(tool: string) {
  afterAll(() => tools.endApps());

  it.concurrent.each([
    ['with a checksum', { options: CHECKSUM }],
    ['with no checksum, and tracked Deployments', { options: { tracked: true } }],
    ['through sibling Secrets', { options: CHECKSUM, siblings: true }],
    ['through sibling Secrets, with no checksum', { options: { tracked: true }, siblings: true }],
  ])('stops a wrong password, and takes the right one to all in order: %s', async (_, layout) => {
    await wrongThenRight(tool, layout);
  });

  it.concurrent('waits for an approval if nothing would restart its pods', async () => {
    const { namespace, old, owners, change, commands } = await begin(tool, { options: {} });
    const fresh = await tools.database.issue();
    await change(fresh);
    await laterWavesAre(['Blocked/AwaitingApproval', 'Pending/AwaitingWave'], owners);
    const rendered = () => Promise.all(TIERS.map((tier) => passwordIn(namespace, tier)));
    expect(await rendered()).toEqual([fresh, old, old]);
    expect(await tools.node.holding(namespace, fresh)).toEqual([]);

    const approved = await commands('approve', 'secret/db', '--now');
    expect(approved.code, outputOf(approved)).toBe(0);
    await eventually(async () => expect(await rendered()).toEqual([fresh, fresh, fresh]), POD_TIMEOUT);
  });

  it.concurrent(
    'guards mounted files too, if each wave has an ExternalSecret that only `rotate` syncs',
    async () => {
      const { estate, namespace, old } = await begin(tool, {
        options: CHECKSUM,
        siblings: true,
        external: { refreshPolicy: 'OnChange' },
        reading: (tier, source) => (tier === 'canary' ? fromSecret(source) : fromFile(source)),
      });
      const logins = tools.database.observe();
      const wrong = newPassword();
      const result = await rotate(estate, wrong, ['--restart', '--timeout=2m']);
      expect(result.code, outputOf(result)).toBe(2);
      await expectCanaryAlone(namespace, wrong, logins.refused(namespace));
      for (const name of ['db-early', 'db-late']) expect(await passwordIn(namespace, name)).toBe(old);

      const right = await expectSeamlessRotation(estate, TIERS, old, { failing: logins.refused(namespace) });
      expect(logins.appsWith(right)).toEqual(TIERS);
    },
  );
}

describeOnNode('A canary', ESTATE_FILES, () => {
  beforeAll(async () => {
    tools = await startTools('canary');
    const policies = JSON.stringify([{ name: 'production', waves: WAVES }]);
    // Commands learn the policies from the Lease.
    await startController(tools.node.cluster, {
      flags: [
        '--leader-elect',
        '--workloads',
        '--fleet-downstream',
        `--policies=${policies}`,
        '--confirm-timeout=60s',
      ],
    });
  });
  afterAll(() => tools?.stop());

  for (const tool of ['Fleet', 'Flux']) describe(`of ${tool}`, () => cases(tool));

  describe('in a downstream cluster of Fleet', () => {
    beforeAll(() => tools.addDownstream(DOWNSTREAM));

    it.concurrent('stops a wrong password, and takes the right one to all in order', () =>
      wrongThenRight(DOWNSTREAM, { options: CHECKSUM }),
    );

    it.concurrent(
      'proves nothing until its pods are restarted, and halts the rollout when they fail',
      async () => {
        const { namespace, owners, change } = await begin(DOWNSTREAM, { options: {} });
        const [logins, wrong] = [tools.database.observe(), newPassword()];
        await change(wrong);
        await laterWavesAre(['Blocked/AwaitingApproval', 'Pending/AwaitingWave'], owners);
        await restartPods(tools.node.api, ref(DEPLOYMENT, namespace, 'canary'));
        await laterWavesAre(['Blocked/RolloutHalted', 'Blocked/RolloutHalted'], owners);
        await expectCanaryAlone(namespace, wrong, logins.refused(namespace));
      },
    );
  });
});
