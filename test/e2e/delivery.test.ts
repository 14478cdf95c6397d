// One delivery for each kind of owner, by the built program on a real API server, with its schemas.
import { expect, onTestFinished, test } from 'vitest';
import { buildEstate } from '../support/checker/estate.ts';
import { Script } from '../support/checker/script.ts';
import { judge } from '../support/checker/verdict.ts';
import { Witness } from '../support/checker/witness.ts';
import { ref } from '../support/cluster/api.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startController } from '../support/program/controller.ts';
import { LEASE } from '../support/program/replicas.ts';

test('every kind of owner gets one trigger for a change, and none for anything else', async () => {
  const estate = await buildEstate(cluster, 1);
  onTestFinished(estate.stop);
  const { groups, owners, namespaces, flags } = estate;
  const witness = new Witness(api, owners, ref(LEASE, namespaces[0], 'none'));
  onTestFinished(() => witness.stop());
  await witness.connect();
  const controller = await startController(cluster, { namespaces, flags });
  const scripts = groups.map((group) => new Script(api, group, 1));
  const allRest = () => eventually(() => scripts.every((script) => script.isAtRest(witness)));
  await allRest();
  for (const episode of ['label', 'change'] as const) {
    await Promise.all(scripts.map((script) => script[episode]()));
    await allRest();
  }
  await controller.stop();
  await witness.caughtUp();

  const verdict = judge(owners, witness.facts, controller.requests());
  expect(verdict).toMatchObject({
    lost: [],
    needless: [],
    repeated: [],
    unsettled: [],
    changes: groups.length,
  });
  expect(Object.keys(verdict.triggers).sort()).toEqual(['argocd', 'custom', 'fleet', 'flux', 'workloads']);
  const release = await api.get(owners[0].object);
  expect(release.metadata.managedFields).toContainEqual(
    expect.objectContaining({ manager: 'gitops-resync', operation: 'Update' }),
  );
});
