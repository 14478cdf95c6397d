// Sources that are deleted and created again under a workload: those that the CSI driver syncs, and immutable ones.
import { beforeAll, describe, expect, test } from 'vitest';
import { type Manifest, ref } from '../../../support/cluster/api.ts';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { configMap, secret } from '../../../support/cluster/objects.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import {
  AUTO,
  DEPLOYMENT,
  envFrom,
  mounted,
  PROVIDER_CLASS,
  workload,
} from '../../../support/cluster/workloads.ts';
import { eventually } from '../../../support/eventually.ts';
import { type Controller, startController } from '../../../support/program/controller.ts';
import { recordIn, recordOf } from '../../../support/scenes/records.ts';
import { expectWrites, laterChangesRolled } from '../../../support/scenes/workload-sentinel.ts';

let ns: string;
let controller: Controller;
beforeAll(async () => {
  ns = await cluster.namespace();
  controller = await startController(cluster, {
    namespaces: [ns],
    flags: ['--workloads', '--delete-grace', '1s'],
  });
});

/** Plays the Deployment's controller: all its pods have the present template, and are ready. */
async function complete(owner: Manifest) {
  const { metadata, spec } = await api.get(owner);
  const { replicas = 1 } = spec;
  const counts = {
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
  };
  await api.patchStatus(owner, { observedGeneration: metadata.generation, ...counts });
  await laterChangesRolled(api, ns);
}

const scale = (owner: Manifest, replicas: number) => api.patch(owner, { spec: { replicas } }).then(complete);

async function deploy(name: string, reads: object[]) {
  const owner = await api.create(workload(DEPLOYMENT, ns, name, { reads, annotations: AUTO }));
  await complete(owner);
  await recordIn(api, owner, 'Current');
  return owner;
}

const expectRollouts = (owner: Manifest, count: number) => expectWrites(controller, owner, count);

describe.concurrent('a Secret that the CSI driver syncs, and that returns after --delete-grace', () => {
  async function synced(readsIt = false) {
    const name = uniqueName('synced');
    const spec = { provider: 'vault', secretObjects: [{ secretName: name, type: 'Opaque' }] };
    const vault = { ...ref(PROVIDER_CLASS, ns, name), spec };
    await api.create(vault);
    const create = (value: string) => api.create(secret(ns, name, { value }));
    const source = await create('old');
    const owner = await deploy(name, [mounted(vault), ...(readsIt ? [envFrom(source)] : [])]);
    const remove = async () => {
      await api.delete(source);
      const follows = async () =>
        (await recordOf(api, owner))?.status.references.some((it) => it.kind === 'Secret');
      await eventually(async () => !(await follows()));
    };
    return { owner, vault, create, remove };
  }

  test.each([
    ['new', false, 1],
    ['new', true, 1],
    ['old', true, 0],
  ])(
    'with the %s value under running pods, also in their environment: %s',
    async (value, readsIt, rollouts) => {
      const { owner, create, remove } = await synced(readsIt);
      await remove();
      await expectRollouts(owner, 0);
      await create(value);
      await expectRollouts(owner, rollouts);
    },
  );

  test('rolls the pods also if its class went before it', async () => {
    const { owner, vault, create, remove } = await synced();
    await api.delete(vault);
    await laterChangesRolled(api, ns);
    await remove();
    await api.create(vault);
    await create('new');
    await expectRollouts(owner, 1);
  });

  test('is no change if it went with the last pod', async () => {
    const { owner, create, remove } = await synced(true);
    await scale(owner, 0);
    await remove();
    await scale(owner, 1);
    await create('new');
    await recordIn(api, owner, 'Current');
    await expectRollouts(owner, 0);
  });
});

describe.concurrent('a source that is created anew', () => {
  async function replaced(make: typeof secret, before: boolean, after: boolean) {
    const name = uniqueName('frozen');
    const source = await api.create({ ...make(ns, name, { value: 'old' }), immutable: before });
    const other = await api.create(secret(ns, `${name}-other`, { value: 'old' }));
    const owner = await deploy(name, [envFrom(source), envFrom(other)]);
    await api.delete(source);
    await api.create({ ...make(ns, name, { value: 'new' }), immutable: after });
    await expectRollouts(owner, 1);
    await complete(owner);
    return { owner, source, other };
  }

  test.each([
    ['an immutable Secret', secret, true, true, 'Blocked/ImmutableSource'],
    ['an immutable ConfigMap', configMap, true, true, 'Blocked/ImmutableSource'],
    ['an immutable Secret, as a mutable one', secret, true, false, 'Blocked/ImmutableSource'],
    ['a mutable Secret', secret, false, false, 'Current/Deployed'],
  ])('in place of %s', async (_, make, before, after, state) => {
    const { owner } = await replaced(make, before, after);
    await recordIn(api, owner, state);
  });

  test('stays Blocked through the rollout of another change, until the pods read another name', async () => {
    const { owner, source, other } = await replaced(secret, true, true);
    const { status } = await recordIn(api, owner, 'Blocked/ImmutableSource');
    expect(status.message).toMatch(new RegExp(`Secret ${source.metadata.name} .*another name`));
    await api.replace(secret(ns, other.metadata.name, { value: 'new' }));
    await expectRollouts(owner, 2);
    await complete(owner);
    await recordIn(api, owner, 'Blocked/ImmutableSource');

    const renamed = await api.create(secret(ns, `${source.metadata.name}-2`, { value: 'new' }));
    const { spec } = workload(DEPLOYMENT, ns, owner.metadata.name, { reads: [envFrom(renamed)] });
    await api.patch(owner, { spec: { template: { spec: spec.template.spec } } });
    await complete(owner);
    await recordIn(api, owner, 'Current/Deployed');
  });

  test('ends as Applied, and not as Deployed, when a person triggers it again', async () => {
    const { owner } = await replaced(secret, true, true);
    const record = await recordIn(api, owner, 'Blocked/ImmutableSource');
    await api.annotate(record, { 'gitops-resync.io/trigger': 'now' });
    await expectRollouts(owner, 2);
    await complete(owner);
    await recordIn(api, owner, 'Current/Applied');
  });

  test('is no longer Blocked once the workload has had no pods', async () => {
    const { owner } = await replaced(secret, true, true);
    await recordIn(api, owner, 'Blocked/ImmutableSource');
    await scale(owner, 0);
    await scale(owner, 1);
    await recordIn(api, owner, 'Current');
  });
});
