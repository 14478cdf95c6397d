import { kubeconfigOf } from '../cluster/cluster.ts';
import { secret } from '../cluster/objects.ts';
import type { SimulatedCluster } from '../sim/cluster.ts';
import type { Fleet } from '../stand-ins/fleet/fleet.ts';
import { valuesOf } from './app.ts';

export type Edge = Awaited<ReturnType<typeof addEdge>>;

/** A simulated downstream cluster that Fleet manages, with a copy of the Secret `apps/values`. */
export async function addEdge(
  { api, simulation }: Pick<SimulatedCluster, 'api'> & Partial<Pick<SimulatedCluster, 'simulation'>>,
  fleet: Fleet,
  { name, namespace, labels }: { name: string; namespace?: string; labels: Record<string, string> },
) {
  const server = simulation!.startCluster();
  const value = JSON.stringify(kubeconfigOf({ ...server.info, token: 'controller' }));
  const kubeconfig = await api.create(secret(fleet.workspace, name, { value }));
  await fleet.addCluster(name, { target: server, namespace, labels, spec: { kubeConfigSecret: name } });
  return {
    name,
    server,
    kubeconfig,
    source: await server.api.apply(secret('apps', 'values', valuesOf('a'))),
  };
}
