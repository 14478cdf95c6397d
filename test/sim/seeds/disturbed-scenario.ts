// One seeded rollout with people and machines in its way: sources go and return, members are deleted, relabelled or
// held, and clocks are set. Every request of the controller may go wrong too.
import { type Course, judgeCanaries } from '../../support/checker/canary-rule.ts';
import { Random } from '../../support/checker/random.ts';
import { WRITES } from '../../support/cluster/audit.ts';
import { secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';
import { Controller } from '../../support/program/controller.ts';
import { recordOf } from '../../support/scenes/records.ts';
import { approve } from '../../support/scenes/rollout.ts';
import type { SimulatedProcess } from '../../support/sim/process.ts';
import { Simulation } from '../../support/sim/simulation.ts';
import { now, sleep } from '../../support/time.ts';
import { buildDisturbedEstate, DISTURBED_SHAPES, type DisturbedEstate } from './disturbed-estate.ts';
import { SeededFaults } from './faults.ts';

const SOAK = 90_000;
const EVENTS_PER_CHANGE = 4;
const LOOK_EVERY = 20_000;
const MOST_LOOKS = 300;
const HOLD = 'gitops-resync.io/hold';

export function runDisturbedRollout(seed: number) {
  const simulation = new Simulation(seed);
  return simulation.time.run(() => play(simulation, seed));
}

function eventsIn(
  { cluster: { api } }: Simulation,
  estate: DisturbedEstate,
  controller: Controller,
  random: Random,
) {
  const { owners, sources, placements } = estate;
  const waveOf = (owner: number) => placements.findLast((each) => each.owner === owner)!.wave;
  const present = () => [...owners.keys()].filter((owner) => waveOf(owner) !== undefined);
  // What happens to a canary matters most.
  const someone = () => random.pick([...present(), ...present().filter((owner) => waveOf(owner) === 0)]);
  const remove = async (owner: number) => {
    placements.push({ owner, at: now() });
    await api.delete(owners[owner]);
  };
  const shift = () => random.pick([-3_600_000, -30_000, 30_000, 3_600_000]);
  const events = {
    async 'source returns'() {
      const {
        apiVersion,
        kind,
        data,
        metadata: { namespace, name },
      } = await api.get(random.pick(sources));
      const source = { apiVersion, kind, data, metadata: { namespace, name } };
      await api.delete(source);
      await sleep(random.below(20_000));
      await api.create(source);
    },
    'member deleted': () => (present().length > 2 ? remove(someone()) : undefined),
    async 'canary created again'() {
      const owner = someone();
      await remove(owner);
      await sleep(random.below(10_000));
      await estate.create(owner, 0);
    },
    'member relabelled'() {
      const [owner, wave] = [someone(), random.below(3)];
      placements.push({ owner, wave, at: now() });
      return api.patch(owners[owner], { metadata: { labels: { wave: String(wave) } } });
    },
    'member held': () => api.annotate(owners[someone()], { [HOLD]: 'true' }),
    'clock step': () => (controller.process as SimulatedProcess).stepClock(shift()),
  };
  return { events, present };
}

/** One that has failed may be asked again, and then waits behind a halted wave. */
function isStopped({ phase, rollout }) {
  return ['Failed', 'Blocked'].includes(phase) || Boolean(rollout?.turns[0].failure);
}

async function play(simulation: Simulation, seed: number) {
  const { cluster } = simulation;
  const { api } = cluster;
  const random = new Random(seed, 'disturbed');
  const shapes = Object.keys(DISTURBED_SHAPES) as (keyof typeof DISTURBED_SHAPES)[];
  const shape = shapes[seed % shapes.length];
  const waveOf = Array.from({ length: 3 + random.below(2) }, (_, owner) =>
    owner < 2 ? owner : random.below(3),
  );
  const estate = await buildDisturbedEstate(cluster, shape, waveOf, new Random(seed, 'tool'));
  const { owners, sources } = estate;
  const policy = {
    name: 'prod',
    selector: { matchExpressions: [{ key: 'wave', operator: 'Exists' }] },
    waves: ['0', '1'].map((wave) => ({ selector: { matchLabels: { wave } }, soak: `${SOAK}ms` })),
  };
  const [user, namespace] = await Promise.all([cluster.createUser(), cluster.namespace('controller')]);
  await api.create(secret(namespace, 'gitops-resync-key', { key: String(seed).padStart(32, '0') }));
  simulation.longestLatency = random.pick([2, 20, 200]);
  const flags = [
    '--no-fleet',
    '--no-argocd',
    '--workloads',
    '--policies',
    JSON.stringify([policy]),
    '--debounce',
    random.pick(['0', '2s']),
  ];
  const controller = new Controller(cluster, user, namespace, {
    flags,
    namespaces: [estate.namespace],
    quick: false,
    waitFor: false,
  });
  const faults = new SeededFaults(cluster, controller, new Random(seed, 'faults'), () => {});
  const { events, present } = eventsIn(simulation, estate, controller, random);
  const approvals: Course['approvals'] = [];
  const statusOf = async (owner: number) => (await recordOf(api, owners[owner]))?.status;

  /** Approves what asks for it, but never the halt of a wrong value, until the change has gone as far as it can. */
  async function settle(value: string) {
    const isWrong = value.startsWith('wrong');
    for (const owner of present()) await api.annotate(owners[owner], { [HOLD]: null });
    for (let look = 0; look < MOST_LOOKS; look++) {
      await sleep(LOOK_EVERY);
      let isOver = true;
      for (const owner of present()) {
        const status = await statusOf(owner);
        const hasSeen =
          status?.references[0].resourceVersion === (await api.get(sources[owner])).metadata.resourceVersion;
        const asks =
          hasSeen && ['AwaitingApproval', ...(isWrong ? [] : ['RolloutHalted'])].includes(status.reason);
        if (asks) approvals.push({ owner, value, at: now() });
        if (asks) await approve(api, owners[owner]);
        isOver &&= hasSeen && !asks && (status.phase === 'Current' || (isWrong && isStopped(status)));
      }
      const { runs } = estate.course();
      const runsIt = (owner: number) => runs.findLast((run) => run.owner === owner)?.value === value;
      if (isOver && (isWrong || present().every(runsIt))) return;
    }
    throw new Error(`the rollout of ${value} did not come to an end`);
  }

  async function change(value: string) {
    const writing = [...new Set(sources.map(({ metadata }) => metadata.name))].map(async (name) => {
      await sleep(random.below(40_000));
      await api.apply(secret(estate.namespace, name, estate.dataFor(value)));
    });
    await Promise.all(writing);
    for (let count = 0; count < EVENTS_PER_CHANGE; count++) {
      await sleep(random.below(SOAK / 2));
      const name = random.pick(Object.keys(events));
      faults.counts[name] = (faults.counts[name] ?? 0) + 1;
      await events[name]();
    }
    await settle(value);
  }

  const errors: string[] = [];
  const values = [random.pick(['wrong', 'good']), 'right'];
  try {
    await controller.start();
    for (const owner of owners.keys()) await eventually(async () => Boolean(await statusOf(owner)));
    await sleep(5000);
    faults.start(cluster.direct);
    for (const value of values) await change(value);
  } catch (error) {
    errors.push(`abandoned: ${(error as Error).message.split('\n')[0]}`);
  }
  await faults.stop();
  const course = { ...estate.course(), soak: SOAK, approvals };
  const bugs = controller.logs.filter(({ stack }) => stack).map((line) => JSON.stringify(line));
  return {
    shapes: [shape],
    findings: [...judgeCanaries(course), ...errors, ...controller.process.stderr, ...bugs],
    changes: values.length,
    triggers: { [shape]: course.deliveries.length },
    writes: cluster.server.audit.filter(({ verb }) => WRITES.includes(verb)),
    faults: faults.counts,
    logs: controller.logs,
  };
}
