// Everything that runs during a soak.
import { buildEstate } from '../support/checker/estate.ts';
import { Random } from '../support/checker/random.ts';
import { Witness } from '../support/checker/witness.ts';
import { type Manifest, ref } from '../support/cluster/api.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { rotatingToken } from '../support/cluster/rotating-token.ts';
import { LEASE, startReplicas } from '../support/program/replicas.ts';
import { MEMORY_PROBE } from './memory.ts';
import { Traffic } from './traffic.ts';

export interface StageOptions {
  seed: number;
  /** Groups of each shape. */
  copies: number;
  /** Default: all. */
  shapes?: string[];
  /** Episodes started in a second. */
  perSecond: number;
  /** Default: the build under test. */
  program?: string;
}

export type Stage = Awaited<ReturnType<typeof setStage>>;

export async function setStage(cluster: Cluster, options: StageOptions) {
  const estate = await buildEstate(cluster, options.copies, options.shapes);
  const controllerNamespace = await cluster.namespace('controller');
  const user = await cluster.createUser([]);
  const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
  const bindings: Manifest[] = await Promise.all(
    [...estate.namespaces, controllerNamespace].map((namespace) => cluster.grant(user, { namespace, rules })),
  );
  const token = await rotatingToken(cluster, user);

  // Before the controller starts, so that a trigger at its installation would be seen.
  const witness = new Witness(cluster.api, estate.owners, ref(LEASE, controllerNamespace, 'gitops-resync'));
  await witness.connect();
  const replicas = await startReplicas(cluster, {
    ...{ user, controllerNamespace, program: options.program },
    ...{ namespaces: estate.namespaces, flags: estate.flags, nodeFlags: MEMORY_PROBE },
    each: (proxy) => ({ env: { KUBECONFIG: token.kubeconfig(proxy.server) } }),
  });
  const traffic = new Traffic(cluster.api, estate.groups, witness, options);
  await traffic.atRest();

  const faults: Record<string, number> = {};
  const times: Record<string, number[]> = {};
  return {
    ...{ cluster, estate, user, token, witness, replicas, traffic, faults, times },
    /** The RoleBindings of the estate's namespaces. */
    bindings: bindings.slice(0, -1),
    /** The last lines of each process that ended by itself. */
    crashes: [] as string[],
    random: new Random(options.seed, 'incidents'),
    count: (fault: string) => void (faults[fault] = (faults[fault] ?? 0) + 1),
    timed: (what: string, since: number) => void (times[what] ??= []).push(Date.now() - since),
    async stop() {
      traffic.stop();
      await replicas.stop();
      witness.stop();
      estate.stop();
    },
  };
}
