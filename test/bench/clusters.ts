// Fleet with 500 downstream clusters, under strategy auto and the default pace.
import { setTimeout as sleep } from 'node:timers/promises';
import { Api } from '../support/cluster/api.ts';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { installCrds, toolCrds } from '../support/cluster/crds.ts';
import { configMap, secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { startFleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { entryFor, HELM_RELEASE, helmRelease, REQUESTED_AT } from '../support/stand-ins/flux/objects.ts';
import { CONTROLLER_TOKEN, startDownstreams } from './downstream.ts';
import { launch, settled, text, times, withCluster } from './load.ts';
import { amount, cpuSeconds, LONG, median, peakMegabytes, ratio, row } from './measure.ts';
import { startStopwatch } from './stopwatch.ts';

/** Each GitRepo has this many Bundles, for the first so many clusters. They read the Secret of its name. */
const REPOS = { wide: [1, 500], large: [1, 200], small: [1, 20], deep: [8, 100] };
const [, CLUSTERS] = REPOS.wide;
/** The HelmRelease is the last. */
const OWNERS = Object.values(REPOS).reduce((sum, [bundles, clusters]) => sum + bundles * clusters, 1);
/** Longer than the debounce, the interval and the stand-ins take together. */
const AFTERMATH = 15_000;
const MIN_INTERVAL = 10_000;
/** The Bundle of this GitRepo reads a ConfigMap too. */
const BOTH_KINDS = 'large';

async function deploy({ cluster, api }, downstreams) {
  await installCrds(api, toolCrds({ group: 'fleet.cattle.io' }));
  const fleet = await startFleet(cluster, { copies: false });
  const { ca } = cluster.info;
  const edges = Array.from({ length: CLUSTERS }, (_, n) => ({
    name: `edge-${n}`,
    ...downstreams.add(`edge-${n}`),
  }));
  await times(CLUSTERS, async (n) => {
    const { name, server } = edges[n];
    const value = JSON.stringify(kubeconfigOf({ server, ca, token: CONTROLLER_TOKEN }));
    await api.create(secret(fleet.workspace, name, { value }));
    const [origin, prefix] = server.split(/(?=\/k8s)/);
    const agent = new Api({ server: origin, ca, token: 'agent' });
    const get = ({ kind, metadata }) =>
      agent.request('GET', `${prefix}/api/v1/namespaces/apps/${kind.toLowerCase()}s/${metadata.name}`);
    // These clusters store no releases.
    const discard = () => Promise.resolve();
    const target = { api: { get, apply: discard, delete: discard } };
    await fleet.addCluster(name, { target: target as any, spec: { kubeConfigSecret: name } });
  });
  const deployments = {};
  for (const [repo, [bundles, count]] of Object.entries(REPOS)) {
    const sources = [
      secret('apps', repo, {}),
      ...(repo === BOTH_KINDS ? [configMap('apps', 'settings', {})] : []),
    ];
    const [names, places] = [
      Array.from({ length: bundles }, (_, n) => `${repo}-${n}`),
      edges.slice(0, count).map(({ name }) => name),
    ];
    await fleet.gitRepo(
      repo,
      Object.fromEntries(names.map((name) => [name, bundleReading(sources, places)])),
    );
    deployments[repo] = names.flatMap((name) => places.map((place) => fleet.deployment(name, place)));
    await eventually(() => deployments[repo].every((each) => fleet.releases.of(each).length > 0), LONG);
  }
  const upgrades = (repo) =>
    deployments[repo].reduce((sum, each) => sum + fleet.releases.of(each).length - 1, 0);
  return { fleet, edges: edges.map(({ downstream }) => downstream), upgrades };
}

async function countUpgrades({ edges, upgrades }, controller) {
  const flapping = () => controller.logs.filter(({ reason }) => reason === 'Flapping').length;
  for (const edge of edges.slice(0, 20)) await Promise.all([edge.rotate('small', 'b'), sleep(3000)]);
  edges[0].rotate('large', 'b');
  await sleep(AFTERMATH);
  const measured = `${upgrades('small')}, ${flapping()} Flapping`;
  row(
    'Upgrades, 20 copies rotated within a minute',
    measured,
    '',
    '20, 0',
    upgrades('small') === 20 && flapping() === 0,
  );
  row('Upgrades, 1 of 200 clusters rotated', upgrades('large'), '', '1', upgrades('large') === 1);
}

async function hang({ edges }, controller, timeLocal) {
  const sample = async (count) => {
    const hanging = edges.slice(0, count);
    for (const edge of hanging) Object.assign(edge, { hangs: true }).rotate('deep', text(8));
    const time = await timeLocal();
    for (const edge of hanging) edge.hangs = false;
    // Their requests time out first, and then they catch up.
    await sleep(count > 0 ? 16_000 + AFTERMATH : MIN_INTERVAL);
    await eventually(
      async () => (await controller.metric('gitops_resync_owners', { phase: 'Current' })) === OWNERS - 1,
      LONG,
    );
    return time / 1000;
  };
  const baseline = median([await sample(0), await sample(0), await sample(0)]);
  for (const count of [9, 100]) {
    const time = await sample(count);
    const measured = `${time.toFixed(2)} s (${ratio(time, baseline)})`;
    row(
      `A local trigger while ${count} clusters hang`,
      measured,
      `none hangs: ${baseline.toFixed(2)} s`,
      '1.05x',
      time <= baseline * 1.05,
    );
  }
}

export function clusters() {
  return withCluster(async (load) => {
    const { cluster, api, namespaceOf } = load;
    const downstreams = await startDownstreams(cluster.info);
    const estate = await deploy(load, downstreams);
    const values = () => secret(namespaceOf(0), 'local', { 'values.yaml': `value: ${text(8)}` });
    await api.create(helmRelease(namespaceOf(0), 'local', [entryFor(await api.create(values()))]));
    const stopwatch = await startStopwatch(
      api,
      HELM_RELEASE,
      namespaceOf(0),
      ({ metadata }) => metadata.annotations?.[REQUESTED_AT],
    );
    const flags = [...estate.fleet.flags, '--fleet-downstream'];
    const controller = await launch(cluster, OWNERS, flags);
    const { pid } = controller.process;

    await countUpgrades(estate, controller);
    const [cpuBefore, from] = [cpuSeconds(pid), performance.now()];
    await sleep(75_000);
    row(
      'Idle CPU, 500 clusters',
      `${(((cpuSeconds(pid) - cpuBefore) * 100_000) / (performance.now() - from)).toFixed(1)}% of a core`,
      '',
      '',
      '',
    );
    const [atRest, most] = [({ sockets }) => sockets.size, ({ mostSockets }) => mostSockets].map((count) =>
      Math.max(...estate.edges.map(count)),
    );
    row('Connections for each cluster', `${atRest} at rest, ${most} during a GET`, '', '2', most <= 2);
    await hang(estate, controller, () => stopwatch.time(() => api.replace(values())));
    const firstPeak = peakMegabytes(pid);

    await controller.stop();
    await api.replace(values());
    downstreams.lists.most = 0;
    const restart = await stopwatch.time(() => controller.start());
    const connected = estate.edges.filter(({ sockets }) => sockets.size > 0).length;
    await settled(controller, OWNERS);
    const measured = `${downstreams.lists.most} at once; a local trigger after ${amount(restart / 1000, 's')}, with ${connected} connected`;
    row(
      'Restart, 500 clusters',
      measured,
      '',
      '16 at once, and before all',
      downstreams.lists.most <= 16 && connected < CLUSTERS,
    );
    const peak = Math.max(firstPeak, peakMegabytes(controller.process.pid));
    row('Peak RSS, 500 clusters', amount(peak, 'MB'), '', '384 MB', peak <= 384);
    await controller.stop();
    estate.fleet.stop();
    downstreams.stop();
  });
}
