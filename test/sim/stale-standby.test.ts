// A take-over at every point of a resync, for every shape of owner, by a standby whose watches have missed it.
import { expect, test } from 'vitest';
import { buildEstate } from '../support/checker/estate.ts';
import { startInterruptions } from '../support/checker/interruptions.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startReplicas } from '../support/program/replicas.ts';
import { sleep } from '../support/time.ts';

const SOURCES = ['secrets', 'configmaps'];
const OUTDATED = {
  owners: ({ resource }) => ![...SOURCES, 'resyncs'].includes(resource),
  records: ({ resource }) => resource === 'resyncs',
  sources: ({ resource }) => SOURCES.includes(resource),
  'owners and records': ({ resource }) => !SOURCES.includes(resource),
};
/** Virtual time in which the new leader acts on what it has. It gives a silent watch up only later. */
const OUTDATED_FOR = 10_000;

test('a new leader with an outdated cache loses nothing and repeats nothing', async ({ onTestFinished }) => {
  const [estate, user] = await Promise.all([buildEstate(cluster, 1), cluster.createUser()]);
  onTestFinished(() => estate.stop());
  const replicas = await startReplicas(cluster, { namespaces: estate.namespaces, flags: estate.flags, user });
  onTestFinished(replicas.stop);
  const interruptions = await startInterruptions(estate, replicas.lease);
  onTestFinished(interruptions.stop);

  for (const [what, isOutdated] of Object.entries(OUTDATED)) {
    await interruptions.atEveryWrite(async (interrupt) => {
      const leader = await replicas.leader();
      const standby = replicas.other(leader);
      const stalled = standby.proxy.watches(isOutdated);
      expect(stalled, what).not.toEqual([]);
      for (const watch of stalled) watch.stall();
      await interrupt(leader, leader.proxy);
      await api.patch(replicas.lease, { spec: { holderIdentity: '' } });
      await eventually(() => standby.leading);
      await sleep(OUTDATED_FOR);
      for (const watch of stalled) watch.drop();
      await leader.start();
    });
    await interruptions.expectDeliveredOnce(replicas.all[0]);
  }
});
