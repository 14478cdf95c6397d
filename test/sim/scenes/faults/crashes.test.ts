// A crash at every point of a resync, for every shape of owner.
import { describe, expect, test } from 'vitest';
import { buildEstate } from '../../../support/checker/estate.ts';
import { Script } from '../../../support/checker/script.ts';
import { judge } from '../../../support/checker/verdict.ts';
import { Witness } from '../../../support/checker/witness.ts';
import { ref } from '../../../support/cluster/api.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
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
    const { groups, owners, namespaces, flags } = estate;
    const witness = new Witness(api, owners, ref(LEASE, namespaces[0], 'none'));
    await witness.connect();
    const controller = await startController(cluster, {
      namespaces,
      flags,
      user: { ...user, server: proxy.server },
    });
    const scripts = groups.map((group) => new Script(api, group, 1));
    const allRest = () => eventually(() => scripts.every((script) => script.isAtRest(witness)));
    await allRest();
    const writtenTo = ({ group }: Script) =>
      group.owners.flatMap((owner) =>
        [witness.recordOf(owner)!, owner.trigger.object].map((o) => o.metadata.name),
      );
    const scriptOf = new Map(scripts.flatMap((script) => writtenTo(script).map((name) => [name, script])));

    // Each group gets `allowed` writes through. To the server, that is a kill right after the last of them.
    let allowed = 0;
    for (let cutShort = true; cutShort; allowed++) {
      const writes = new Map(scripts.map((script) => [script, 0]));
      const lift = proxy.addRule(({ verb, name = '' }) => {
        const script = verb === 'write' && scriptOf.get(name);
        if (!script) return undefined;
        writes.set(script, writes.get(script)! + 1);
        return writes.get(script)! > allowed ? { type: 'drop' } : undefined;
      });
      await Promise.all(scripts.map((script) => script.change()));
      await eventually(() =>
        scripts.every((script) => writes.get(script)! > allowed || script.isAtRest(witness)),
      );
      await controller.kill();
      cutShort = [...writes.values()].some((count) => count > allowed);
      lift();
      await controller.start();
      await allRest();
    }
    await controller.stop();
    await witness.caughtUp();
    const verdict = judge(owners, witness.facts, controller.requests());
    witness.stop();
    estate.stop();
    await proxy.stop();
    expect(verdict).toMatchObject({ lost: [], needless: [], repeated: [], unsettled: [] });
    expect(verdict.changes).toBe(allowed * groups.length);
    expect(allowed).toBeGreaterThan(4);
  });
});
