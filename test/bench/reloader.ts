// The same workload cases for gitops-resync and for Reloader, one after the other, each on a new cluster.
import { setTimeout as sleep } from 'node:timers/promises';
import { ref } from '../support/cluster/api.ts';
import { secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { Process } from '../support/program/processes.ts';
import { addUnreferenced, KIB, launch, settled, STANDARD, text, times, withCluster } from './load.ts';
import { amount, LONG, peakMegabytes, row } from './measure.ts';
import { medians, startStopwatch } from './stopwatch.ts';

const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
const FAN_OUT = 500;
const CASES = ['latency', 'burst', 'unused', 'recreated', 'down', 'last'];
const WORKLOADS = FAN_OUT + CASES.length;

function deployment(namespace, name, source) {
  const labels = { app: name };
  const env = [{ name: 'VALUE', valueFrom: { secretKeyRef: { name: source, key: 'value' } } }];
  const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app', env }] } };
  const object = {
    ...ref(DEPLOYMENT, namespace, name),
    spec: { selector: { matchLabels: labels }, template },
  };
  object.metadata.annotations = { 'reloader.stakater.com/auto': 'true' };
  return object;
}

function gitopsResync(cluster) {
  const flags = ['--workloads', '--no-fleet', '--no-flux', '--no-argocd'];
  let controller;
  return {
    hasPace: true,
    async start(atOnce) {
      const all = atOnce ? [...flags, '--debounce=0', '--min-interval=0', '--rate=0'] : flags;
      if (controller) await controller.start({ flags: all });
      controller ??= await launch(cluster, WORKLOADS, all);
      await settled(controller, WORKLOADS);
      return { process: controller.process, user: controller.user.name };
    },
  };
}

function reloader(cluster, binary) {
  return {
    async start() {
      const user = await cluster.createUser();
      const process = new Process(binary, [], { env: { KUBECONFIG: cluster.kubeconfig(user) } });
      // It opens each watch when that kind's cache is being filled, and logs nothing when it is done.
      await process.waitFor(
        () => cluster.requests({ user: user.name, verb: 'watch', resource: 'secrets' }).length > 0,
        LONG,
      );
      return { process, user: user.name };
    },
  };
}

async function measure(load, tool) {
  const { cluster, api } = load;
  const [small, large] = [await cluster.namespace('cases'), await cluster.namespace('fan-out')];
  const content = (namespace, name, value = text(KIB)) =>
    secret(namespace, name, { value, unused: text(16) });
  const rotate = (name, value?) => api.apply(content(small, name, value));
  await addUnreferenced(load, STANDARD.bytes);
  for (const name of CASES)
    await Promise.all([rotate(name, 'first'), api.create(deployment(small, name, name))]);
  await api.create(content(large, 'shared'));
  await times(FAN_OUT, (i) => api.create(deployment(large, `app-${i}`, 'shared')));
  const [few, many] = await Promise.all(
    [small, large].map((namespace) =>
      startStopwatch(api, DEPLOYMENT, namespace, ({ spec }) => spec.template),
    ),
  );
  const roll = (name) =>
    few.time(
      () => rotate(name),
      1,
      (rolled) => rolled === name,
    );
  /** Reloader loses changes that come before its cache is filled, so this repeats one until it is answered. */
  const awake = async () => {
    const before = few.triggersOf('last');
    await eventually(
      async () => (await rotate('last'), await sleep(3000), few.triggersOf('last') > before),
      LONG,
    );
  };

  let { process, user } = await tool.start(true);
  await awake();
  const [latency] = await medians(100, () => roll('latency'));
  const requestsOf = async (work) => {
    await sleep(1000);
    const from = Date.now();
    const result = await work();
    await sleep(5000);
    const made = cluster
      .requests({ user })
      .filter(({ at, resource, verb }) => at >= from && resource && verb !== 'watch');
    return { result, count: made.length, lists: made.filter(({ verb }) => verb === 'list').length };
  };
  const one = await requestsOf(() => roll('latency'));
  const stray = await requestsOf(() =>
    api.replace(secret(load.namespaceOf(0), 'unreferenced-0', { payload: 'new' })),
  );
  const fanOut = await requestsOf(() => many.time(() => api.replace(content(large, 'shared')), FAN_OUT));
  const peak = peakMegabytes(process.pid);

  await process.stop();
  await rotate('down');
  ({ process, user } = await tool.start(false));
  await awake();
  for (let i = 0; i < 5; i++) await Promise.all([rotate('burst'), sleep(200)]);
  await rotate('unused', 'first');
  await api.delete(content(small, 'recreated'));
  await rotate('recreated');
  // Both tools take changes in order, so every earlier rollout has been made when these two have.
  await roll('latency');
  await roll('last');
  const paced = tool.hasPace && (await many.time(() => api.replace(content(large, 'shared')), FAN_OUT));
  await process.stop();
  return { paced: paced || fanOut.result, peak, latency, one, stray, fanOut, rollouts: few.triggersOf };
}

export async function againstReloader(binary) {
  const tools = [
    await withCluster((load) => measure(load, gitopsResync(load.cluster))),
    await withCluster((load) => measure(load, reloader(load.cluster, binary))),
  ];
  const compare = (figure, of) => row(figure, ...tools.map(of));
  const requests = ({ count, lists }) => `${count}, of which ${lists} LISTs`;
  console.log('\n| Figure | gitops-resync | Reloader |\n| --- | --- | --- |');
  compare('Peak RSS', ({ peak }) => amount(peak, 'MB'));
  compare('Change to rollout, p50', ({ latency }) => amount(latency, 'ms'));
  compare('One Secret, 500 Deployments, to the last rollout', ({ fanOut }) =>
    amount(fanOut.result / 1000, 's'),
  );
  compare('The same with default flags', ({ paced }) => amount(paced / 1000, 's'));
  compare('Requests for that', ({ fanOut }) => requests(fanOut));
  compare('Requests for a change with one Deployment', ({ one }) => requests(one));
  compare('Requests for a change to an unreferenced Secret', ({ stray }) => requests(stray));
  compare('Rollouts for five changes in a second (1 is right)', ({ rollouts }) => rollouts('burst'));
  compare('Rollouts for a change to an unused key (0 is right)', ({ rollouts }) => rollouts('unused'));
  compare('Rollouts for a Secret re-created with a new value (1 is right)', ({ rollouts }) =>
    rollouts('recreated'),
  );
  compare('Rollouts for a change while the tool was down (1 is right)', ({ rollouts }) => rollouts('down'));
}
