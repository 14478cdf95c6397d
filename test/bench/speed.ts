// Latency, fan-out and requests for each change, on top of the standard load.
import { join } from 'node:path';
import { Api } from '../support/cluster/api.ts';
import { WRITES } from '../support/cluster/audit.ts';
import { EVENT, RESYNC, secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { Process } from '../support/program/processes.ts';
import { eventOn, recordIn } from '../support/scenes/records.ts';
import { startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, HELM_RELEASE, helmRelease, REQUESTED_AT } from '../support/stand-ins/flux/objects.ts';
import {
  addOwners,
  addUnreferenced,
  KIB,
  launch,
  settled,
  STANDARD,
  text,
  times,
  withCluster,
} from './load.ts';
import { amount, LONG, median, ratio, row } from './measure.ts';
import { medians, startStopwatch } from './stopwatch.ts';

const AT_ONCE = ['--debounce=0', '--min-interval=0', '--rate=0'];
const UNTRACKED = { annotations: { 'gitops-resync.io/enabled': 'false' } };
const FAN_OUT = { owners: 1000, runs: 5 };

const values = (namespace, name = 'app') => secret(namespace, name, { 'values.yaml': `value: ${text(KIB)}` });

/** A namespace with one Secret, `count` HelmReleases that read it, and a stopwatch on them. */
async function scene({ cluster, api }, count, extras = {}) {
  const namespace = await cluster.namespace('speed');
  const source = await api.create(values(namespace));
  const releases = Array.from({ length: count }, (_, i) =>
    helmRelease(namespace, i ? `app-${i}` : 'app', [entryFor(source)], extras),
  );
  await times(count, (i) => api.create(releases[i]));
  const stopwatch = await startStopwatch(
    api,
    HELM_RELEASE,
    namespace,
    (object) => object.metadata.annotations?.[REQUESTED_AT],
  );
  return { namespace, releases, stopwatch, rotate: () => api.replace(values(namespace)) };
}

async function requestsForChanges(load, controller) {
  const { cluster, api, namespaceOf } = load;
  const { namespace, releases, rotate } = await scene(load, 1);
  const flux = await startFlux(cluster, { namespaces: [namespace] });
  await eventually(() => flux.releases.of(releases[0]).length === 1);
  // The check of a new owner's release runs once, in the background, and is no part of a change.
  await eventually(
    async () => (await recordIn(api, releases[0], 'Current')).status.verification !== undefined,
  );
  const from = Date.now();
  // The watch is in order, so these have been seen by the time that the change after them has.
  await times(100, (i) =>
    api.replace(secret(namespaceOf(i), `unreferenced-${i}`, { payload: text(STANDARD.bytes) })),
  );
  await rotate();
  await recordIn(api, releases[0], 'Current/Deployed');
  await eventOn(api, releases[0], 'Triggered');
  await Promise.all([controller.stop(), flux.stop()]);

  const made = controller
    .requests()
    .filter(({ at, verb, resource }) => at >= from && resource && verb !== 'watch');
  const strays = made.filter((request) => request.namespace !== namespace).length;
  row('Requests for 100 changes to unreferenced Secrets', strays, '', '0', strays === 0);
  const count = (verbs) => made.filter(({ verb }) => verbs.includes(verb)).length;
  const [gets, lists, writes] = [['get'], ['list'], WRITES].map(count);
  const measured = `${gets} GET, ${lists} LISTs, ${writes} writes`;
  row(
    'Requests for a change with one HelmRelease',
    measured,
    '',
    '1, 0, 5',
    gets === 1 && lists === 0 && writes === 5,
  );
}

async function latency(load) {
  const ours = await scene(load, 1);
  const bare = await scene(load, 1, UNTRACKED);
  const env = { CONNECTION: JSON.stringify(await load.cluster.createUser()), NAMESPACE: bare.namespace };
  const loop = new Process(
    process.execPath,
    ['--import=tsx', join(import.meta.dirname, 'baselines/bare-loop.ts')],
    {
      env,
    },
  );
  await loop.waitFor(() => loop.stdout.includes('watching'));
  await recordIn(load.api, ours.releases[0], 'Current');
  const [measured, baseline] = await medians(
    300,
    ...[ours, bare].map(
      ({ stopwatch, rotate }) =>
        () =>
          stopwatch.time(rotate),
    ),
  );
  await loop.kill();
  const figure = `${amount(measured, 'ms')} (${ratio(measured, baseline)})`;
  row(
    'Change to trigger, p50',
    figure,
    `bare loop: ${amount(baseline, 'ms')}`,
    '2x',
    measured <= baseline * 2,
  );
}

/** A client that does nothing but the two writes for each owner: the request into a record, and then the trigger. */
async function bareWriter({ cluster, api }, { namespace, releases }, status) {
  const writer = new Api(await cluster.createUser());
  // The controller leaves the records of a kind that it does not know alone.
  const spec = { owner: { apiVersion: 'example.com/v1', kind: 'Other', name: 'other' } };
  const records = releases.map((_, i) => ({
    ...RESYNC,
    metadata: { namespace, name: `bare-${i}` },
    spec,
    status,
  }));
  await times(records.length, (i) => api.create(records[i]));
  const patch = ({ apiVersion, kind, metadata }, body) => {
    // As the controller's writes do, these spare the server its strict decoding.
    const path = `/apis/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s/${metadata.name}?fieldValidation=Ignore`;
    return writer.request('PATCH', path, body, 'application/merge-patch+json');
  };
  return () =>
    times(releases.length, async (i) => {
      const token = text(16);
      await patch(records[i], { metadata: { managedFields: [{}] }, status: { message: token } });
      await patch(releases[i], { metadata: { annotations: { [REQUESTED_AT]: token } } });
    });
}

async function fanOut(load, controller) {
  const { owners, runs } = FAN_OUT;
  const [ours, bare] = [await scene(load, owners), await scene(load, owners, UNTRACKED)];
  const samples = { ours: [], bare: [] };
  await settled(controller, STANDARD.owners + owners);
  // A first rotation warms the controller up, and gives a record with a request for the baseline to copy.
  await ours.stopwatch.time(ours.rotate, owners);
  const { status } = await recordIn(load.api, ours.releases[0], 'Resyncing');
  const patchAll = await bareWriter(load, bare, status);
  await bare.stopwatch.time(patchAll, owners);
  const allEvents = (rotations) =>
    eventually(
      async () => (await load.api.list(EVENT, { namespace: ours.namespace })).length >= owners * rotations,
      LONG,
    );
  await allEvents(1);
  for (let run = 1; run <= runs; run++) {
    // Stopped, so that its watch of these HelmReleases does not slow the baseline.
    controller.process.signal('SIGSTOP');
    samples.bare.push(await bare.stopwatch.time(patchAll, owners));
    controller.process.signal('SIGCONT');
    await eventually(async () => (await controller.probe('/readyz')).status === 200);
    await settled(controller, STANDARD.owners + owners);
    samples.ours.push(await ours.stopwatch.time(ours.rotate, owners));
    await allEvents(run + 1);
  }
  const [measured, baseline] = [median(samples.ours) / 1000, median(samples.bare) / 1000];
  const pairs = samples.ours.map((time, run) => time / samples.bare[run]);
  const range = [Math.min(...pairs), Math.max(...pairs)].map((each) => ratio(each, 1)).join(' to ');
  const figure = `${amount(measured, 's')} (${ratio(measured, baseline)}; single runs ${range})`;
  row(
    'One Secret, 1,000 owners, to the last trigger',
    figure,
    `the same two writes: ${amount(baseline, 's')}`,
    '2x',
    measured <= baseline * 2,
  );
}

export function speed() {
  return withCluster(async (load) => {
    await Promise.all([addOwners(load, 0, STANDARD.owners), addUnreferenced(load, STANDARD.bytes)]);
    const controller = await launch(load.cluster, STANDARD.owners);
    await requestsForChanges(load, controller);
    await controller.start({ flags: AT_ONCE });
    await settled(controller, STANDARD.owners);
    await latency(load);
    await fanOut(load, controller);
    await controller.stop();
  });
}
