// What `rotate` relies on when it has External Secrets sync, shown on the real controller with nothing of ours.
import { beforeAll, describe, expect, it } from 'vitest';
import { type Manifest, ref } from '../support/cluster/api.ts';
import { type Cluster, uniqueName } from '../support/cluster/cluster.ts';
import { dataOf, SECRET, secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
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

let cluster: Cluster;

const force = (object: Manifest) => cluster.api.annotate(object, { [FORCE_SYNC]: uniqueName('now') });

/** Waits until the status no longer has the version of `before`, and gives the object. */
function synced(before: Manifest) {
  return eventually(async () => {
    const found = await cluster.api.get(before);
    expect(found.status.syncedResourceVersion).not.toBe(before.status.syncedResourceVersion);
    return found;
  });
}

async function passwordOf({ metadata: { namespace, name } }: Manifest) {
  return dataOf(await cluster.api.get(ref(SECRET, namespace, name))).PASSWORD;
}

async function begin(spec = {}) {
  const [provider, namespace] = await Promise.all([createProvider(cluster, 'first'), cluster.namespace()]);
  const external = await provider.sync(namespace, 'db', spec);
  const sentinel = await provider.sync(namespace, 'sentinel');
  await nextSecond();
  await provider.write('second');
  // The controller has one worker, so this one's sync comes after whatever was asked for before.
  const laterSync = async () => synced(await force(sentinel));
  return { provider, namespace, external, laterSync };
}

describeUpstream('A forced sync of External Secrets', SECRETS_FILES, () => {
  beforeAll(async () => {
    cluster = await startToolCluster(SECRETS_FILES);
    await startExternalSecrets(cluster, 'forced-sync');
  });

  describe.concurrent('of an ExternalSecret', () => {
    it.each([
      ['Periodic', {}],
      ['OnChange', { refreshPolicy: 'OnChange' }],
      ['OnChange with an interval of 0', { refreshPolicy: 'OnChange', refreshInterval: '0s' }],
      ['Orphan', { target: { creationPolicy: 'Orphan' } }],
    ])('has written the Secret once syncedResourceVersion moves: %s', async (_, spec) => {
      const { external, laterSync } = await begin(spec);
      await laterSync();
      expect(await passwordOf(external)).toBe('first');
      const { status } = await synced(await force(external));
      expect(await passwordOf(external)).toBe('second');
      expect(status.conditions).toMatchObject([{ type: 'Ready', status: 'True', reason: 'SecretSynced' }]);
      expect(status.refreshTime > external.status.refreshTime).toBe(true);
    });

    it.each([
      ['CreatedOnce', { refreshPolicy: 'CreatedOnce' }],
      ['an interval of 0', { refreshInterval: '0s' }],
    ])('is ignored under %s, but deleting the Secret is not', async (_, spec) => {
      const { namespace, external, laterSync } = await begin(spec);
      await force(external);
      await laterSync();
      expect((await cluster.api.get(external)).status).toEqual(external.status);
      expect(await passwordOf(external)).toBe('first');
      await cluster.api.delete(ref(SECRET, namespace, 'db'));
      await eventually(async () => (await passwordOf(external)) === 'second');
    });

    it('reports success for an immutable target, which keeps the old value', async () => {
      const { external } = await begin({ target: { immutable: true } });
      const { status } = await synced(await force(external));
      expect(status.conditions).toMatchObject([{ status: 'True', reason: 'SecretSynced' }]);
      expect(await passwordOf(external)).toBe('first');
    });

    it('fails if only the Secret is immutable', async () => {
      const { namespace, provider, external, laterSync } = await begin();
      await provider.write('first');
      await cluster.api.patch(ref(SECRET, namespace, 'db'), { immutable: true });
      await laterSync();
      await provider.write('second');
      await force(external);
      await eventually(
        async () => (await cluster.api.get(external)).status.conditions[0].reason === 'SecretSyncedError',
      );
      expect(await passwordOf(external)).toBe('first');
    });

    it('leaves the version and the time as they were when it fails, and is tried again', async () => {
      const { provider, external } = await begin();
      await provider.store.setReachable(false);
      const forced = await force(external);
      const { syncedResourceVersion, refreshTime } = external.status;
      const conditions = [{ status: 'False', reason: 'SecretSyncedError' }];
      await eventually(async () =>
        expect((await cluster.api.get(external)).status).toMatchObject({
          syncedResourceVersion,
          refreshTime,
          conditions,
        }),
      );
      await provider.store.setReachable(true);
      await synced(forced);
      expect(await passwordOf(external)).toBe('second');
    });

    it('copies the annotation to the Secret, unless the target has a template', async () => {
      const { provider, namespace, external } = await begin();
      const templated = await provider.sync(namespace, 'templated', {
        target: { template: { type: 'Opaque' } },
      });
      const annotationsAfter = async (each: Manifest) => {
        await synced(await force(each));
        return (await cluster.api.get(ref(SECRET, namespace, each.metadata.name))).metadata.annotations;
      };
      expect(Object.keys(await annotationsAfter(external))).toContain(FORCE_SYNC);
      expect(Object.keys(await annotationsAfter(templated))).not.toContain(FORCE_SYNC);
    });

    it('is not needed to undo a password that was written by hand', async () => {
      const { namespace, external } = await begin({ refreshPolicy: 'OnChange' });
      await cluster.api.patch(ref(SECRET, namespace, 'db'), { stringData: { PASSWORD: 'by hand' } });
      await eventually(async () => (await passwordOf(external)) === 'second');
    });
  });

  describe.concurrent('of a ClusterExternalSecret', () => {
    async function beginWithChildren() {
      const provider = await createProvider(cluster, 'first');
      const namespaces = await Promise.all([cluster.namespace(), cluster.namespace()]);
      const parent = await provider.syncEverywhere(namespaces);
      const children = await Promise.all(
        namespaces.map((each) => cluster.api.get(ref(EXTERNAL_SECRET, each, 'db'))),
      );
      await provider.write('second');
      return { parent, children };
    }

    it('hands the annotation down to every child, each time', async () => {
      const { parent, children } = await beginWithChildren();
      for (let round = 0; round < 2; round++) {
        const token = (await force(parent)).metadata.annotations[FORCE_SYNC];
        for (const [index, child] of children.entries()) {
          children[index] = await synced(child);
          expect(children[index].metadata.annotations[FORCE_SYNC]).toBe(token);
          expect(await passwordOf(child)).toBe('second');
        }
      }
    });

    it('takes the annotation off a child that was forced by itself', async () => {
      const { children } = await beginWithChildren();
      await force(children[0]);
      await eventually(async () => !(await cluster.api.get(children[0])).metadata.annotations?.[FORCE_SYNC]);
      expect(await passwordOf(children[1])).toBe('first');
    });
  });

  describe.concurrent('of a PushSecret', () => {
    it.each([
      ['pushes', {}, 'second'],
      ['pushes with an interval of 0', { refreshInterval: '0s' }, 'second'],
      [
        'reports success under IfNotExists, and leaves the old value',
        { updatePolicy: 'IfNotExists' },
        'first',
      ],
    ])('%s', async (_, spec, pushed) => {
      const [provider, namespace] = await Promise.all([
        createProvider(cluster, 'other'),
        cluster.namespace(),
      ]);
      const write = (password: string) => cluster.api.apply(secret(namespace, 'db', { PASSWORD: password }));
      const pushSecret = await provider.push(await write('first'), 'pushed', spec);
      await write('second');
      await provider.push(await cluster.api.apply(secret(namespace, 'later', { PASSWORD: 'any' })), 'later');
      expect(await provider.read('pushed')).toBe('first');
      const { status } = await synced(await force(pushSecret));
      expect(status.conditions).toMatchObject([{ type: 'Ready', status: 'True' }]);
      expect(await provider.read('pushed')).toBe(pushed);
    });
  });
});
