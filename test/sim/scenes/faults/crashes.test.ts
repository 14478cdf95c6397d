// A crash at every point of a resync, for every shape of owner.
import { describe, test } from 'vitest';
import { buildEstate } from '../../../support/checker/estate.ts';
import { startInterruptions } from '../../../support/checker/interruptions.ts';
import { ref } from '../../../support/cluster/api.ts';
import { cluster } from '../../../support/cluster/shared-cluster.ts';
import { startFaultProxy } from '../../../support/faults/fault-proxy.ts';
import { startController } from '../../../support/program/controller.ts';
import { LEASE } from '../../../support/program/replicas.ts';

describe.concurrent('over all adapters', { timeout: 480_000 }, () => {
  test('a SIGKILL between any two writes of a resync loses nothing and repeats nothing', async () => {
    const [estate, proxy, user] = await Promise.all([
      buildEstate(cluster, 1),
      startFaultProxy(cluster),
      cluster.createUser(),
    ]);
    const { namespaces, flags } = estate;
    const interruptions = await startInterruptions(estate, ref(LEASE, namespaces[0], 'none'));
    const controller = await startController(cluster, {
      namespaces,
      flags,
      user: { ...user, server: proxy.server },
    });
    await interruptions.atEveryWrite(async (interrupt) => {
      await interrupt(controller, proxy);
      await controller.start();
    });
    await controller.stop();
    await interruptions.expectDeliveredOnce(controller);
    interruptions.stop();
    estate.stop();
    await proxy.stop();
  });
});
