// The owners of a seeded rollout. Each has the label `wave`, or its cluster has.
import type { Random } from '../../support/checker/random.ts';
import type { Manifest } from '../../support/cluster/api.ts';
import { secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';
import { valuesOf } from '../../support/scenes/app.ts';
import { addEdge } from '../../support/scenes/edge-cluster.ts';
import type { SimulatedCluster } from '../../support/sim/cluster.ts';
import { type Fleet, startFleet } from '../../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { type Flux, startFlux } from '../../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { sleep } from '../../support/time.ts';

export interface RolloutEstate {
  owners: Manifest[];
  tool: Flux | Fleet;
  flags: string[];
  /** Writes every copy of the source, and gives the version that each owner is to see. */
  write(data: Record<string, string>): Promise<string[]>;
}

async function releases(cluster: SimulatedCluster, waveOf: number[]): Promise<RolloutEstate> {
  const { api } = cluster;
  const namespace = await cluster.namespace();
  const tool = await startFlux(cluster, { namespaces: [namespace] });
  const source = await api.apply(secret(namespace, 'values', valuesOf('a')));
  const owners = await Promise.all(
    waveOf.map((wave, n) =>
      api.create(helmRelease(namespace, `app-${n}`, [entryFor(source)], { labels: { wave: String(wave) } })),
    ),
  );
  for (const owner of owners)
    await eventually(async () => (await api.get(owner)).status?.observedGeneration === 1);
  const write = async (data) =>
    Array(owners.length).fill((await api.apply(secret(namespace, 'values', data))).metadata.resourceVersion);
  return { owners, tool, flags: ['--no-fleet', '--namespaces', namespace], write };
}

/** One Bundle on a cluster for each owner. The copies change in any order. */
function clusters(strategy: string[]) {
  return async (cluster: SimulatedCluster, waveOf: number[], random: Random): Promise<RolloutEstate> => {
    const tool = await startFleet(cluster);
    const edges = await Promise.all(
      waveOf.map((wave, n) => addEdge(cluster, tool, { name: `edge-${n}`, labels: { wave: String(wave) } })),
    );
    await tool.gitRepo('web', {
      web: bundleReading(
        [edges[0].source],
        edges.map(({ name }) => name),
      ),
    });
    const owners = edges.map(({ name }) => tool.deployment('web', name));
    for (const owner of owners)
      await eventually(async () => Boolean((await cluster.api.find(owner))?.status?.ready));
    const write = (data) =>
      Promise.all(
        edges.map(async ({ server }) => {
          await sleep(random.below(60_000));
          return (await server.api.apply(secret('apps', 'values', data))).metadata.resourceVersion!;
        }),
      );
    const flags = [
      ...tool.flags,
      ...strategy,
      '--no-flux',
      '--fleet-downstream',
      '--namespaces',
      [...tool.namespaces, 'apps'].join(),
    ];
    return { owners, tool, flags, write };
  };
}

export const ROLLOUT_SHAPES = {
  releases: { selectorKey: 'selector', build: releases },
  clusters: { selectorKey: 'clusterSelector', build: clusters(['--fleet-strategy', 'deployment']) },
  clustersAuto: { selectorKey: 'clusterSelector', build: clusters(['--fleet-strategy', 'auto']) },
};
