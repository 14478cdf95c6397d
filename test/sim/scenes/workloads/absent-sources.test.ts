// Sources and keys that go and come, and what the pods hold meanwhile.
import { beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../../support/cluster/api.ts';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { secret } from '../../../support/cluster/objects.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import {
  DEPLOYMENT,
  ENABLED,
  envFrom,
  envKey,
  workload,
  type WorkloadOptions,
} from '../../../support/cluster/workloads.ts';
import { eventually } from '../../../support/eventually.ts';
import { type Controller, startController } from '../../../support/program/controller.ts';
import { recordIn, recordOf } from '../../../support/scenes/records.ts';
import { expectWrites, laterChangesRolled } from '../../../support/scenes/workload-sentinel.ts';

const MATCH = { 'reloader.stakater.com/match': 'true' };
const SEARCH = { 'reloader.stakater.com/search': 'true' };
const RELOAD = 'secret.reloader.stakater.com/reload';
const ONE_POD = { observedGeneration: 1, replicas: 1, updatedReplicas: 1 };
const RUNNING = { ...ONE_POD, readyReplicas: 1, availableReplicas: 1 };

let ns: string;
let controller: Controller;
beforeAll(async () => {
  ns = await cluster.namespace();
  controller = await startController(cluster, {
    namespaces: [ns],
    flags: ['--workloads', '--delete-grace', '1s'],
  });
});

function create(name: string, data: Record<string, string>, annotations?: Record<string, string>) {
  const source = secret(ns, name, data);
  return api.create({ ...source, metadata: { ...source.metadata, annotations } });
}

async function deploy(name: string, options: WorkloadOptions, status: object, state: string) {
  const owner = await api.create(workload(DEPLOYMENT, ns, name, options));
  await api.patchStatus(owner, status);
  await recordIn(api, owner, state);
  await laterChangesRolled(api, ns);
  return owner;
}

const expectRollouts = (owner: Manifest, count: number) => expectWrites(controller, owner, count);

async function deleteForLongerThanTheGrace(source: Manifest, owner: Manifest) {
  await api.delete(source);
  await eventually(async () => expect((await recordOf(api, owner))?.status.references ?? []).toEqual([]));
  await expectRollouts(owner, 0);
}

describe.concurrent('a source that returns after --delete-grace', () => {
  test.each([
    ['search, with a new value', SEARCH, 'new', 1],
    ['search, with the same value', SEARCH, 'old', 0],
    ['a pattern, with a new value', { [RELOAD]: 'by-pattern-new-.*' }, 'new', 1],
    ['a pattern, with the same value', { [RELOAD]: 'by-pattern-old-.*' }, 'old', 0],
  ])('found by %s', async (_, annotations, value, rollouts) => {
    const name = uniqueName(`${annotations === SEARCH ? 'by-search' : 'by-pattern'}-${value}`);
    const source = await create(name, { value: 'old' }, MATCH);
    const owner = await deploy(
      name,
      { reads: annotations === SEARCH ? [envFrom(source)] : [], annotations },
      RUNNING,
      'Current',
    );
    await deleteForLongerThanTheGrace(source, owner);
    await create(name, { value }, MATCH);
    await expectRollouts(owner, rollouts);
  });

  test.each([true, false])('and gets its mark a moment later, also within the grace: %s', async (within) => {
    const name = uniqueName('marked-later');
    const source = await create(name, { value: 'old' }, MATCH);
    const owner = await deploy(name, { reads: [envFrom(source)], annotations: SEARCH }, RUNNING, 'Current');
    await (within
      ? api.delete(source).then(() => laterChangesRolled(api, ns))
      : deleteForLongerThanTheGrace(source, owner));
    await create(name, { value: 'new' });
    await expectRollouts(owner, 0);
    await api.annotate(source, MATCH);
    await expectRollouts(owner, 1);
  });
});

describe.concurrent('a pod that waits for a key', () => {
  test.each([
    ['starts with it', false, { password: 'new' }, 0],
    ['starts with it, also if the whole Secret is listed', true, { password: 'new' }, 0],
    [
      'is replaced if another key changes too, which a running container may hold',
      false,
      { password: 'new', user: 'new' },
      1,
    ],
    ['is replaced if the listed Secret has another change too', true, { password: 'new', unused: 'new' }, 1],
  ])('%s', async (_, listed, data, rollouts) => {
    const name = uniqueName('late-key');
    const source = await create(name, { user: 'old' });
    const options = {
      reads: [envKey(source, 'user'), envKey(source, 'password')],
      annotations: listed ? { [RELOAD]: name } : ENABLED,
    };
    const owner = await deploy(name, options, ONE_POD, 'Blocked/SourceMissing');
    await api.patch(source, { data: secret(ns, name, data).data });
    await recordIn(api, owner, rollouts > 0 ? 'Resyncing' : 'Current/Unchanged');
    await expectRollouts(owner, rollouts);
  });

  test('is not assumed when the key is optional', async () => {
    const source = await create('optional-key', { user: 'old' });
    const optional = {
      env: [{ name: 'B', valueFrom: { secretKeyRef: { name: 'optional-key', key: 'b', optional: true } } }],
    };
    const owner = await deploy(
      'optional-key',
      { reads: [envKey(source, 'user'), optional] },
      ONE_POD,
      'Current',
    );
    await api.patch(source, { data: { b: btoa('new') } });
    await expectRollouts(owner, 1);
  });
});
