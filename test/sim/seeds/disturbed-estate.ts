// The HelmReleases of a disturbed rollout, and the record of what they and their pods were given.
import type { Course, Delivery, Run } from '../../support/checker/canary-rule.ts';
import type { Random } from '../../support/checker/random.ts';
import { secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';
import { valuesOf } from '../../support/scenes/app.ts';
import { webChart } from '../../support/scenes/charts.ts';
import { installExternalSecrets, syncFromProvider } from '../../support/scenes/external-secrets.ts';
import type { SimulatedCluster } from '../../support/sim/cluster.ts';
import { startDeployments } from '../../support/stand-ins/deployments.ts';
import { startFlux } from '../../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { now, sleep } from '../../support/time.ts';

/** With `pods`, each chart renders a Secret and a Deployment. With `siblings`, each release has a Secret of its own. */
export const DISTURBED_SHAPES = {
  shared: { pods: false, siblings: false },
  rendered: { pods: true, siblings: false },
  siblings: { pods: false, siblings: true },
  renderedSiblings: { pods: true, siblings: true },
};

export type DisturbedEstate = Awaited<ReturnType<typeof buildDisturbedEstate>>;

export async function buildDisturbedEstate(
  cluster: SimulatedCluster,
  shape: keyof typeof DISTURBED_SHAPES,
  waveOf: number[],
  random: Random,
) {
  const { api } = cluster;
  const { pods: hasPods, siblings } = DISTURBED_SHAPES[shape];
  const namespace = await cluster.namespace();
  const flux = await startFlux(cluster, { namespaces: [namespace] });
  const pods = await startDeployments(cluster, namespace, () => random.below(20_000));
  const sources = waveOf.map((_, owner) =>
    secret(namespace, `values-${siblings ? owner : 0}`, valuesOf('a')),
  );
  for (const source of sources) await api.apply(source);
  if (siblings) await installExternalSecrets(api);
  for (const source of siblings ? sources : []) await syncFromProvider(api, source, { 'values.yaml': 'db' });

  const manifestOf = (owner: number, wave: number) =>
    helmRelease(namespace, `app-${owner}`, [entryFor(sources[owner])], { labels: { wave: String(wave) } });
  const owners = waveOf.map((wave, owner) => manifestOf(owner, wave));
  const deploys: Run[] = [];
  const placements: Course['placements'] = [];
  const charts = owners.map((manifest, owner) => {
    const chart = webChart(api, manifest, namespace, random.pick(['tracked', 'checksum', 'both'] as const));
    flux.releases.setChart(manifest, async (values) => {
      const deploy: Run = { owner, value: String(values.value), startedAt: now() };
      deploys.push(deploy);
      await sleep(random.below(10_000));
      if (hasPods) await chart.render(values);
      if (!values.broken) deploy.healthyAt = now();
    });
    return chart;
  });

  async function create(owner: number, wave: number) {
    placements.push({ owner, wave, at: now() });
    await api.create(manifestOf(owner, wave));
  }
  await Promise.all(waveOf.map((wave, owner) => create(owner, wave)));
  for (const owner of owners)
    await eventually(async () => (await api.get(owner)).status?.observedGeneration === 1);
  await sleep(30_000);

  function course(): Pick<Course, 'deliveries' | 'runs' | 'placements'> {
    const podRuns = pods.runs.map(({ name, password: value, startedAt, endedAt }): Run => {
      const owner = charts.findIndex(({ deployment }) => deployment.metadata.name === name);
      return { owner, value, startedAt, healthyAt: value.startsWith('wrong') ? undefined : endedAt };
    });
    // Pods get only what their release has rendered, and the wave of the moment has let that through.
    const isNew = (deploy: Delivery) =>
      deploys.find(({ owner, value }) => owner === deploy.owner && value === deploy.value) === deploy;
    return {
      placements,
      deliveries: deploys.filter((deploy) => deploy.value !== 'a' && isNew(deploy)),
      runs: hasPods ? podRuns : deploys,
    };
  }

  return {
    namespace,
    owners,
    sources,
    placements,
    course,
    create,
    /** Without pods, it is the release that fails with a wrong value. */
    dataFor: (value: string) => ({
      'values.yaml': `value: ${value}${!hasPods && value.startsWith('wrong') ? '\nbroken: true' : ''}`,
    }),
  };
}
