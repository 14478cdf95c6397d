// One Bundle on several downstream clusters of Fleet.
import { cluster } from '../cluster/shared-cluster.ts';
import { bundleReading } from '../stand-ins/fleet/objects.ts';
import { App } from './app.ts';
import { addEdge, type Edge } from './edge-cluster.ts';
import { inScene, type Scene } from './scene.ts';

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
