// Memory, start-up, restart and idling.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../support/checker/random.ts';
import { Api, type Manifest } from '../support/cluster/api.ts';
import { WRITES } from '../support/cluster/audit.ts';
import { RESYNC } from '../support/cluster/objects.ts';
import { Process } from '../support/program/processes.ts';
import { IMAGE_ENV } from '../support/program/program.ts';
import { addOwners, addUnreferenced, launch, settled, STANDARD, times, withCluster } from './load.ts';
import { amount, cpuSeconds, LONG, peakMegabytes, ratio, row, seconds, TENFOLD } from './measure.ts';

const MANY_OWNERS = 20_000;
const WORKERS = 64;
/** Each watch is renewed about once a minute, which must be in the figure. */
const IDLE = { after: 15, for: 75 };

/** A first start, which baselines every owner, then a restart. The peak is the higher of the two. */
async function startTwice({ cluster }, owners, whileRunning = async (_) => {}) {
  let controller;
  const firstStart = await seconds(async () => (controller = await launch(cluster, owners)));
  const firstPeak = peakMegabytes(controller.process.pid);
  await controller.stop();
  const restartedAt = Date.now();
  const restart = await seconds(async () => {
    await controller.start();
    await settled(controller, owners);
  });
  await whileRunning(controller);
  const peak = Math.max(firstPeak, peakMegabytes(controller.process.pid));
  await controller.stop();
  const since = (filter) => controller.requests(filter).filter(({ at }) => at >= restartedAt);
  const writes = since({ verb: WRITES }).length;
  const gets = since({ verb: 'get', resource: ['secrets', 'configmaps'] });
  return {
    firstStart,
    restart,
    peak,
    writes,
    gets: gets.filter(({ name }) => name !== 'gitops-resync-key').length,
  };
}

async function informerPeak({ cluster }) {
  const env = { ...IMAGE_ENV, KUBECONFIG: cluster.kubeconfig() };
  const informer = new Process(process.execPath, [join(import.meta.dirname, 'baselines/informer.js')], {
    env,
  });
  await informer.waitFor(() => informer.stdout.some((line) => line.startsWith('synced')), LONG);
  const peak = peakMegabytes(informer.pid);
  await informer.kill();
  return peak;
}

/** Gives the standard load's figures, which are the baseline of the other sections here. */
export function standard() {
  return withCluster(async (load) => {
    await Promise.all([addOwners(load, 0, STANDARD.owners), addUnreferenced(load, STANDARD.bytes)]);
    let idle;
    const run = await startTwice(load, STANDARD.owners, async ({ process: { pid } }) => {
      await sleep(IDLE.after * 1000);
      const before = cpuSeconds(pid);
      await sleep(IDLE.for * 1000);
      idle = ((cpuSeconds(pid) - before) / IDLE.for) * 100;
    });
    const informer = await informerPeak(load);
    const measured = `${amount(run.peak, 'MB')} (1/${(informer / run.peak).toFixed(1)})`;
    const small = run.peak <= 192 && run.peak <= informer / 5;
    row('Peak RSS, standard load', measured, `informer: ${amount(informer, 'MB')}`, '192 MB and 1/5', small);
    const requests = `${run.writes} writes, ${run.gets} source GETs`;
    row('Restart with nothing changed', requests, '', '0 and 0', run.writes + run.gets === 0);
    row('Idle CPU', `${idle.toFixed(2)}% of a core`, '', 'under 0.5%', idle < 0.5);
    return run;
  });
}

/** The same baseline, for a run without that section. */
export function standardBaseline() {
  return withCluster(async (load) => {
    await Promise.all([addOwners(load, 0, STANDARD.owners), addUnreferenced(load, STANDARD.bytes)]);
    return startTwice(load, STANDARD.owners);
  });
}

export function largePayloads(baseline, applied) {
  return withCluster(async (load) => {
    await Promise.all([
      addOwners(load, 0, STANDARD.owners),
      addUnreferenced(load, STANDARD.bytes * 10, applied),
    ]);
    const { peak } = await startTwice(load, STANDARD.owners);
    const allowed = applied ? 1.25 : 1.1;
    const figure = `Peak RSS, payloads 10 times larger${applied ? ', by `kubectl apply`' : ''}`;
    const measured = `${amount(peak, 'MB')} (${ratio(peak, baseline.peak)})`;
    row(figure, measured, amount(baseline.peak, 'MB'), `${allowed}x`, peak <= baseline.peak * allowed);
  });
}

/** Seconds to create a copy of every record, as a user like the controller's and as many at once as it has workers. */
async function bareCreation({ cluster, api }) {
  const copies = (await api.list(RESYNC)).map(
    ({ metadata: { namespace, name, ownerReferences }, spec, status }) => ({
      ...{ ...RESYNC, spec, status },
      metadata: { namespace, name: `copy-${name}`, ownerReferences },
    }),
  );
  // The list is by namespace, and the controller serves all of them at once.
  const mixed = new Random(1, 'copies').shuffled<Manifest>(copies);
  const creator = new Api(await cluster.createUser());
  return seconds(() => times(mixed.length, (i) => creator.create(mixed[i]), WORKERS));
}

export function manyOwners(baseline) {
  return withCluster(async (load) => {
    await Promise.all([addOwners(load, 0, MANY_OWNERS), addUnreferenced(load, STANDARD.bytes)]);
    const run = await startTwice(load, MANY_OWNERS);
    row(
      'Peak RSS, 20,000 owners',
      amount(run.peak, 'MB'),
      `2,000: ${amount(baseline.peak, 'MB')}`,
      '384 MB',
      run.peak <= 384,
    );
    for (const [name, field] of [
      ['First start', 'firstStart'],
      ['Restart', 'restart'],
    ]) {
      const measured = `${amount(run[field], 's')} (${ratio(run[field], baseline[field])})`;
      const linear = run[field] <= baseline[field] * TENFOLD;
      row(
        `${name}, 20,000 owners`,
        measured,
        `2,000: ${amount(baseline[field], 's')}`,
        `${TENFOLD}x`,
        linear,
      );
    }
    const bare = await bareCreation(load);
    const measured = `${amount(run.firstStart, 's')} (${ratio(run.firstStart, bare)})`;
    row(
      'First start, against creating its records',
      measured,
      `bare POSTs: ${amount(bare, 's')}`,
      '3x',
      run.firstStart <= bare * 3,
    );
  });
}
