// How `rotate` has the real External Secrets sync. No pod runs, so the Secrets are the judge.
import { beforeAll, describe, expect, it } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { dataOf, SECRET, secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { app, fromSecret } from '../support/node/apps.ts';
import { newPassword } from '../support/node/database.ts';
import { outputOf } from '../support/node/judge.ts';
import { commandsOf } from '../support/program/commands.ts';
import { nextSecond } from '../support/time.ts';
import {
  createProvider,
  EXTERNAL_SECRET,
  FORCE_SYNC,
  SECRETS_FILES,
  startExternalSecrets,
} from './support/external-secrets.ts';
import { startToolCluster } from './support/tool-cluster.ts';
import { describeUpstream } from './support/upstream.ts';
import { binary } from '../support/cluster/binaries.ts';

let cluster: Cluster;

async function passwordIn(namespace: string, name = 'db') {
  return dataOf(await cluster.api.get(ref(SECRET, namespace, name))).PASSWORD;
}

async function begin() {
  const [old, fresh] = [newPassword(), newPassword()];
  const [provider, shop, billing] = await Promise.all([
    createProvider(cluster, old),
    cluster.namespace('shop'),
    cluster.namespace('billing'),
  ]);
  // A Secret that nothing reads gets no all-clear.
  for (const namespace of [shop, billing])
    await cluster.api.create(app(namespace, 'web', fromSecret('db'), { spec: { replicas: 0 } }));
  const commands = commandsOf({ cluster, namespace: shop });
  return {
    ...{ old, fresh, provider, shop, billing, commands },
    passwords: () => Promise.all([passwordIn(shop), passwordIn(billing)]),
    async rotate(command = provider.writeCommand(fresh), timeout = '60s') {
      await nextSecond();
      return commands('rotate', 'secret/db', `--timeout=${timeout}`, '--', ...command);
    },
  };
}

function syncCases() {
  it.each([
    ['Periodic', {}],
    ['OnChange', { refreshPolicy: 'OnChange' }],
    ['OnChange with an interval of 0', { refreshPolicy: 'OnChange', refreshInterval: '0s' }],
    ['Orphan', { target: { creationPolicy: 'Orphan' } }],
  ])('ends after every ExternalSecret of the key has synced: %s', async (_, spec) => {
    const { fresh, provider, shop, billing, rotate, passwords } = await begin();
    for (const namespace of [shop, billing]) await provider.sync(namespace, 'db', spec);
    const result = await rotate();
    expect(result.code, outputOf(result)).toBe(0);
    expect(await passwords()).toEqual([fresh, fresh]);
  });

  it('finds an ExternalSecret that merges into a Secret', async () => {
    const { fresh, provider, shop, billing, rotate, passwords } = await begin();
    for (const namespace of [shop, billing]) {
      await cluster.api.create(secret(namespace, 'db', { USER: 'shop-application' }));
      await provider.sync(namespace, 'password', { target: { name: 'db', creationPolicy: 'Merge' } });
    }
    const result = await rotate();
    expect(result.code, outputOf(result)).toBe(0);
    expect(await passwords()).toEqual([fresh, fresh]);
  });

  it('forces a ClusterExternalSecret through the parent, twice running', async () => {
    const { provider, shop, billing, rotate, passwords } = await begin();
    const parent = await provider.syncEverywhere([shop, billing]);
    for (const password of [newPassword(), newPassword()]) {
      const result = await rotate(provider.writeCommand(password));
      expect(result.code, outputOf(result)).toBe(0);
      expect(await passwords()).toEqual([password, password]);
    }
    expect((await cluster.api.get(parent)).metadata.annotations).toHaveProperty([FORCE_SYNC]);
  });

  it('says that nothing changed if the command wrote the same value', async () => {
    const { old, provider, shop, rotate } = await begin();
    await provider.sync(shop, 'db');
    const result = await rotate(provider.writeCommand(old), '10s');
    expect(result.code, outputOf(result)).toBe(3);
  });

  it('does not sync a sibling that has a generator', async () => {
    const { fresh, provider, shop, billing, rotate } = await begin();
    const generator = { apiVersion: 'generators.external-secrets.io/v1alpha1', kind: 'Password' };
    await cluster.api.create({
      ...ref(generator, billing, 'token'),
      spec: { length: 20, noUpper: false, allowRepeat: true },
    });
    await provider.sync(shop, 'db');
    await provider.sync(billing, 'db', {
      dataFrom: [{ sourceRef: { generatorRef: { ...generator, name: 'token' } } }],
    });
    const before = await cluster.api.get(ref(SECRET, billing, 'db'));
    const result = await rotate(provider.writeCommand(fresh), '10s');
    expect([2, 4], outputOf(result)).toContain(result.code);
    expect((await cluster.api.get(before)).data).toEqual(before.data);
  });
}

function ignoredCases() {
  it.each([
    ['CreatedOnce', { refreshPolicy: 'CreatedOnce' }],
    ['an interval of 0', { refreshInterval: '0s' }],
    ['an immutable target', { target: { immutable: true } }],
  ])('names a sibling that would ignore the sync before it runs the command: %s', async (_, spec) => {
    const { old, provider, shop, billing, rotate, commands } = await begin();
    await provider.sync(shop, 'db');
    await provider.sync(billing, 'db', spec);
    expect(outputOf(await commands('rotate', 'secret/db', '--dry-run'))).toContain(`${billing}/db`);
    const result = await rotate(undefined, '10s');
    expect([2, 4], outputOf(result)).toContain(result.code);
    expect(outputOf(result)).toContain(`${billing}/db`);
    expect(await passwordIn(billing)).toBe(old);
  });

  it('fails if only the Secret is immutable', async () => {
    const { old, provider, shop, billing, rotate } = await begin();
    for (const namespace of [shop, billing]) await provider.sync(namespace, 'db');
    await cluster.api.patch(ref(SECRET, billing, 'db'), { immutable: true });
    const result = await rotate(undefined, '20s');
    expect([2, 4], outputOf(result)).toContain(result.code);
    expect(outputOf(result)).toContain(`${billing}/db`);
    expect(await passwordIn(billing)).toBe(old);
  });
}

function pushCases() {
  async function beginWithPush(spec = {}) {
    const context = await begin();
    const { old, fresh, provider, shop, billing } = context;
    await provider.write(newPassword());
    await provider.push(await cluster.api.create(secret(shop, 'db', { PASSWORD: old })), 'pushed', spec);
    const data = [{ secretKey: 'PASSWORD', remoteRef: { key: 'pushed', property: 'password' } }];
    await provider.sync(billing, 'db', { data });
    const patch = cluster.writeFile('patch', { stringData: { PASSWORD: fresh } });
    const command = [binary('kubectl'), 'patch', 'secret/db', `--namespace=${shop}`, `--patch-file=${patch}`];
    return { ...context, command };
  }

  it('has a PushSecret push before the ExternalSecret that reads its key', async () => {
    const { fresh, rotate, command, passwords } = await beginWithPush();
    const result = await rotate(command);
    expect(result.code, outputOf(result)).toBe(0);
    expect(await passwords()).toEqual([fresh, fresh]);
  });

  it('gives no all-clear for a PushSecret that leaves the old value', async () => {
    const { old, billing, rotate, command } = await beginWithPush({ updatePolicy: 'IfNotExists' });
    const result = await rotate(command, '10s');
    expect([2, 4], outputOf(result)).toContain(result.code);
    expect(await passwordIn(billing)).toBe(old);
  });
}

function auditCases() {
  it('gives no all-clear until the sibling has synced too', async () => {
    const { fresh, provider, shop, billing, commands } = await begin();
    for (const namespace of [shop, billing]) await provider.sync(namespace, 'db');
    await nextSecond();
    const since = `--since=${new Date().toISOString()}`;
    await nextSecond();
    await provider.write(fresh);
    for (const namespace of [shop, billing]) {
      const early = await commands('audit', 'secret/db', since);
      expect([2, 4], outputOf(early)).toContain(early.code);
      await cluster.api.annotate(ref(EXTERNAL_SECRET, namespace, 'db'), { [FORCE_SYNC]: 'by hand' });
      await eventually(async () => (await passwordIn(namespace)) === fresh);
    }
    const result = await commands('audit', 'externalsecret/db', since, '--wait', '--timeout=20s');
    expect(result.code, outputOf(result)).toBe(0);
  });
}

describeUpstream('With External Secrets', SECRETS_FILES, () => {
  beforeAll(async () => {
    cluster = await startToolCluster(SECRETS_FILES);
    await startExternalSecrets(cluster, 'rotate-producers');
  });

  describe.concurrent('rotate', () => {
    syncCases();
    ignoredCases();
    pushCases();
  });
  describe('audit', auditCases);
});
