// One seeded scenario: some owners, some changes, and a controller whose every request may go wrong.
import { buildEstate } from '../../support/checker/estate.ts';
import { Random } from '../../support/checker/random.ts';
import { Script } from '../../support/checker/script.ts';
import { SHAPES } from '../../support/checker/shapes.ts';
import { judge } from '../../support/checker/verdict.ts';
import { Witness } from '../../support/checker/witness.ts';
import { ref } from '../../support/cluster/api.ts';
import { WRITES } from '../../support/cluster/audit.ts';
import { secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';
import { Controller } from '../../support/program/controller.ts';
import { LEASE } from '../../support/program/replicas.ts';
import type { SimulatedProxy } from '../../support/sim/proxy.ts';
import { Simulation } from '../../support/sim/simulation.ts';
import { now, sleep } from '../../support/time.ts';
import { SeededFaults } from './faults.ts';

const EPISODES = [
  'change',
  'change',
  'burst',
  'burst',
  'undo',
  'replace',
  'restore',
  'label',
  'otherKey',
  'changeThenLabel',
] as const;
const SHAPE_NAMES = Object.keys(SHAPES);
const ROUNDS = 3;
/** The shares of the seeds in which somebody deletes records, and in which two replicas share a Lease. */
const DELETING = 0.3;
const REPLICATED = 0.05;
/** Longer than a stalled watch goes unnoticed, and than any back-off. */
const PATIENCE = { timeout: 900_000 };
/** A repeated trigger could come after the records rest. */
const AFTERMATH = 15_000;

export function runScenario(seed: number) {
  const simulation = new Simulation(seed);
  return simulation.time.run(() => play(simulation, seed));
}

async function play(simulation: Simulation, seed: number) {
  const { cluster } = simulation;
  const random = new Random(seed, 'scenario');
  const shapes = [SHAPE_NAMES[seed % SHAPE_NAMES.length]];
  const estate = await buildEstate(cluster, 1, shapes, 0);
  const [user, namespace] = await Promise.all([cluster.createUser(), cluster.namespace('controller')]);
  // A key from the seed, so that the records are the same in every run.
  await cluster.api.create(secret(namespace, 'gitops-resync-key', { key: String(seed).padStart(32, '0') }));
  const witness = new Witness(cluster.api, estate.owners, ref(LEASE, namespace, 'none'));
  await witness.connect();

  simulation.longestLatency = random.pick([2, 20, 200]);
  const pace = random.pick([
    [],
    ['--debounce', '100ms', '--min-interval', '0'],
    ['--debounce', '0', '--min-interval', '1s'],
  ]);
  const extras = new Random(seed, 'extras');
  const deletedRecords = extras.chance(DELETING) ? new Set<string>() : undefined;
  // Each replica has a way of its own, so that a fault in a request crashes the one that made it.
  const proxies = [cluster.direct, ...(extras.chance(REPLICATED) ? [simulation.startProxy(cluster)] : [])];
  const flags = [...estate.flags, ...pace, ...(proxies.length > 1 ? ['--leader-elect'] : [])];
  const replicas = proxies.map(
    ({ server }) =>
      new Controller(cluster, { ...user, server }, namespace, { flags, quick: false, waitFor: false }),
  );
  const scripts = estate.groups.map((group) => new Script(cluster.api, group, seed));
  const atRest = () => eventually(() => scripts.every((script) => script.isAtRest(witness)), PATIENCE);
  const errors: string[] = [];
  const onRestart = () =>
    witness.facts.push({ type: 'term', version: cluster.server.storage.version, at: now() });
  const faults = replicas.map(
    (replica, index) =>
      new SeededFaults(cluster, replica, new Random(seed, `faults${index || ''}`), onRestart, deletedRecords),
  );
  try {
    for (const replica of replicas) await replica.start();
    await atRest();
    for (const [index, proxy] of proxies.entries()) faults[index].start(proxy);
    if (estate.downstream) faults[0].start(estate.downstream as SimulatedProxy);
    for (let round = 0; round < ROUNDS; round++) {
      await Promise.all(scripts.map((script) => script[script.random.pick([...EPISODES])]()));
      await atRest();
    }
    for (const each of faults) await each.stop();
    await sleep(AFTERMATH);
    await atRest();
  } catch (error) {
    errors.push(`abandoned: ${(error as Error).message.split('\n')[0]}`);
  }
  const logs = replicas.flatMap((replica) => replica.logs);
  errors.push(
    ...replicas.flatMap(({ process }) => process.stderr),
    ...logs.filter(({ stack }) => stack).map((line) => JSON.stringify(line)),
  );
  const verdict = judge(estate.owners, witness.facts, replicas[0].requests());
  const writes = cluster.server.audit.filter(({ verb }) => WRITES.includes(verb));
  const kinds = ['lost', 'needless', 'repeated', 'unsettled'] as const;
  const findings = [
    ...kinds.flatMap((kind) => verdict[kind].map((finding) => `${kind}: ${finding}`)),
    ...errors,
  ];
  return {
    shapes,
    findings,
    changes: verdict.changes,
    triggers: verdict.triggers,
    writes,
    faults: { ...faults[0].counts, ...(faults[1] && { 'two replicas': 1 }) },
    logs,
  };
}
