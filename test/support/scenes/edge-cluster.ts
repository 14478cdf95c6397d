import { kubeconfigOf } from '../cluster/cluster.ts';
import { secret } from '../cluster/objects.ts';
import { cluster } from '../cluster/shared-cluster.ts';
import type { SimulatedCluster } from '../sim/cluster.ts';
import type { Fleet } from '../stand-ins/fleet/fleet.ts';
import { bundleReading } from '../stand-ins/fleet/objects.ts';
import { App, valuesOf } from './app.ts';
import { inScene, type Scene } from './scene.ts';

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

/** The first cluster has the label `tier: canary`. */
export function withClusters(
  { count, strategy = 'auto', bundle = {}, bundles = ['web'], policy = undefined as object | undefined },
  play: (apps: App[], scene: Scene, edges: Edge[]) => Promise<void>,
) {
  return async () => {
    const namespaces = await Promise.all(Array.from({ length: count }, () => cluster.namespace('cluster')));
    const flags = ['--fleet-downstream', '--no-argocd', ...(strategy ? ['--fleet-strategy', strategy] : [])];
    if (policy) flags.push('--policies', JSON.stringify([{ name: 'prod', ...policy }]));
    await inScene({ fleet: {}, quick: false, namespaces, flags }, async (scene) => {
      const { fleet, controller } = scene;
      const edges = await Promise.all(
        namespaces.map((namespace, n) =>
          addEdge(cluster, fleet, {
            name: `edge-${100 + n}`,
            namespace,
            labels: { tier: n ? 'rest' : 'canary' },
          }),
        ),
      );
      const spec = {
        ...bundleReading(
          [edges[0].source],
          edges.map(({ name }) => name),
        ),
        ...bundle,
      };
      const target = await fleet.gitRepo('web', Object.fromEntries(bundles.map((name) => [name, spec])));
      const apps = edges.map(({ name, server, source }) => {
        const owner = fleet.deployment(bundles[0], name);
        return new App({
          controller,
          releases: fleet.releases,
          owner,
          source,
          target,
          sourceCluster: server,
        });
      });
      for (const app of apps) await app.settled();
      await play(apps, scene, edges);
    })();
  };
}
