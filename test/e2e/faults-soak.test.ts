// The soak's estate and checker, in runs that are short enough for every day.
import { describe, expect, test } from 'vitest';
import { buildEstate } from '../soak/estate.ts';
import { SHORT } from '../soak/plans.ts';
import { buildPlanted } from '../soak/planted.ts';
import { failuresOf, reportOf } from '../soak/report.ts';
import { Script } from '../soak/script.ts';
import { soak } from '../soak/soak.ts';
import { judge } from '../soak/verdict.ts';
import { Witness } from '../soak/witness.ts';
import { ref } from '../support/api.ts';
import { startController } from '../support/controller.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { LEASE } from '../support/replicas.ts';
import { api, cluster } from '../support/shared-cluster.ts';

const ADAPTERS = ['argocd', 'custom', 'fleet', 'flux', 'workloads'];

describe.concurrent('over all adapters', { timeout: 480_000 }, () => {
  test('a short soak loses nothing and repeats nothing', async () => {
    const result = await soak(cluster, SHORT);
    console.info(reportOf(result));
    expect(failuresOf(result)).toEqual([]);
    expect(result.verdict.changes).toBeGreaterThanOrEqual(SHORT.changes);
    expect(Object.keys(result.verdict.triggers).sort()).toEqual(ADAPTERS);
  });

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

  test.each(['lost', 'needless', 'repeated'] as const)(
    'the checker finds a planted fault: %s',
    async (name) => {
      const program = await buildPlanted(name);
      const network = { faultShare: name === 'repeated' ? 0.3 : 0, incidents: {} };
      const shapes = ['release', 'shared-source', 'stateful', 'widget'];
      const result = await soak(cluster, {
        ...SHORT,
        ...network,
        changes: 50,
        perSecond: 30,
        shapes,
        program,
      });
      expect(result.abandoned).toBeUndefined();
      expect(result.verdict[name]).not.toEqual([]);
      expect(failuresOf(result)).not.toEqual([]);
    },
  );
});
