// Two replicas that share a Lease, each behind a fault proxy of its own.
import { ref } from '../cluster/api.ts';
import type { Cluster, User } from '../cluster/cluster.ts';
import { until } from '../eventually.ts';
import { startFaultProxy } from '../faults/fault-proxy.ts';
import type { FaultProxy } from '../faults/fault-rules.ts';
import { Controller, type ControllerOptions } from './controller.ts';

export const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };

const MILESTONES = ['listening', 'leading', 'no longer leading'];

export class Replica extends Controller {
  readonly proxy: FaultProxy;

  constructor(cluster: Cluster, proxy: FaultProxy, options: ControllerOptions) {
    super(cluster, { ...options.user!, server: proxy.server }, options.controllerNamespace!, options);
    this.proxy = proxy;
  }

  /** By its own account. */
  get leading() {
    const running = this.process.stdout.length > 0 && !this.process.exit;
    return running && this.logs.findLast(({ msg }) => MILESTONES.includes(msg))?.msg === 'leading';
  }
}

export interface ReplicasOptions extends ControllerOptions {
  /** Default: a user for each, so that the audit log tells them apart. */
  user?: User;
  /** Changes the options of one replica. */
  each?(proxy: FaultProxy, index: number): ControllerOptions;
}

export type Replicas = Awaited<ReturnType<typeof startReplicas>>;

/** Resolves when both are ready and the first one leads. */
export async function startReplicas(cluster: Cluster, options: ReplicasOptions) {
  const controllerNamespace = options.controllerNamespace ?? (await cluster.namespace('controller'));
  const all: Replica[] = [];
  for (const index of [0, 1]) {
    const proxy = await startFaultProxy(cluster);
    const replica = new Replica(cluster, proxy, {
      ...options,
      ...options.each?.(proxy, index),
      controllerNamespace,
      user: options.user ?? (await cluster.createUser()),
      flags: ['--leader-elect', ...(options.flags ?? [])],
      waitFor: 'ready',
    });
    all.push(replica);
    await replica.start();
    await all[0].logged('leading');
  }
  return {
    all,
    lease: ref(LEASE, controllerNamespace, 'gitops-resync'),
    leader: async () => (await until(() => all.find((replica) => replica.leading), { timeout: 120_000 }))!,
    other: (replica: Replica) => all[1 - all.indexOf(replica)],
    async stop() {
      await Promise.all(all.map((replica) => replica.kill()));
      await Promise.all(all.map(({ proxy }) => proxy.stop()));
    },
  };
}
