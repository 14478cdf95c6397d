// One estate is rotated by `rotate --restart`, with the controller running, through interruptions, outages and mishaps.
import type { Manifest } from '../../support/cluster/api.ts';
import { keyOf } from '../../support/estates/api/store.ts';
import { externalSecretOf, type Part } from '../../support/estates/estate.ts';
import { keyIn } from '../../support/estates/manifests.ts';
import { mishapsOf } from '../../support/estates/script.ts';
import { holdersOf } from '../../support/estates/truth.ts';
import { Play } from './play.ts';
import type { Question } from './program.ts';

const RESTARTABLE = ['Deployment', 'StatefulSet', 'DaemonSet', 'Rollout'];
const LONGEST_OUTAGE = 30_000;
const MOST_INTERRUPTIONS = 2;

/** What `rotate` leaves to a person, or waits an hour for. */
function needsPerson(part: Part) {
  if (part.type === 'workload' && part.kind === 'Pod') return true;
  if (part.type !== 'source') return !part.isLinked;
  const { writer } = part;
  if (writer.by === 'owner') return writer.as === 'kept' || writer.as === 'install-hook';
  if (writer.by === 'external-secret')
    return writer.refresh === 'CreatedOnce' || writer.generates === 'token';
  return !part.isLinked || (writer.by === 'hand' && part.cluster !== 'home');
}

/** As often in the first moments, where the requests are, as in the long waits. */
const someTime = ({ random }: Play) => Math.round(10 * 3000 ** random.fraction());

function scheduleTrouble(play: Play) {
  const { world, random, estate, program } = play;
  if (random.chance(0.3)) {
    const duration = random.pick([300, 4000, LONGEST_OUTAGE]);
    world.clock.setTimer(someTime(play), () => {
      play.tell(`the API servers are down for ${duration} ms`);
      play.covered.add('outage');
      program.network.goDown(duration);
    });
  }
  const part = random.pick(estate.parts);
  const action = random.pick(mishapsOf(part, 'rotate'));
  if (!action || random.chance(0.7)) return false;
  world.clock.setTimer(someTime(play), () => void play.perform([{ action, part, settles: false, pause: 0 }]));
  return true;
}

/** By workload, who has restarted it, each time. */
function restartsOf({ world }: Play) {
  const marksOf = ({ spec }: Manifest) => {
    const annotations = spec.template?.metadata.annotations ?? {};
    return {
      rotate: spec.restartAt ?? annotations['kubectl.kubernetes.io/restartedAt'],
      controller: annotations['gitops-resync.io/resynced'],
    };
  };
  const restarts = new Map<string, string[]>();
  for (const store of world.stores.values()) {
    const changes = RESTARTABLE.flatMap((kind) => store.changesAfter(kind, 0)).filter(
      ({ manager }) => manager === 'gitops-resync',
    );
    for (const { before, after } of changes) {
      const by = Object.keys(marksOf(after!)).filter((key) => marksOf(after!)[key] !== marksOf(before!)[key]);
      const name = `${store.name}:${keyOf(after!)}`;
      restarts.set(name, [...(restarts.get(name) ?? []), ...by]);
    }
  }
  return restarts;
}

function checkRepeats(play: Play, hadMishap: boolean) {
  for (const [name, by] of restartsOf(play)) {
    for (const who of by) play.covered.add(`restart by ${who}`);
    // A mishap can make the controller restart a workload that `rotate` has restarted, with good cause.
    const counted = hadMishap ? by.filter((who) => who === 'rotate') : by;
    if (counted.length > 1 && by.includes('rotate'))
      play.findings.push(`repeated: ${name} was restarted by ${by.join(', ')}`);
  }
  // Each has run once for the install.
  for (const [part, runs] of play.operator.externalSecrets.generated) {
    if (runs - 1 > Number(part === play.estate.root))
      play.findings.push(`generated: ${part.name} was forced ${runs - 1} times`);
  }
}

/** Gives nothing if an outage has made it give up before it changed anything. */
async function runOnce(
  play: Play,
  question: Question,
  command: (() => Promise<void>) | undefined,
  interrupts: boolean,
) {
  const { world, program } = play;
  const { network } = program;
  const interrupt = new AbortController();
  const cancel = interrupts ? world.clock.setTimer(someTime(play), () => interrupt.abort()) : undefined;
  play.tellCommand(command ? 'rotate -- COMMAND' : 'rotate', question);
  const [changedAt, writes, failures] = [world.changedAt, network.commandWrites, network.commandFailures];
  const gaveUp = () =>
    world.changedAt === changedAt && network.commandWrites === writes && network.commandFailures > failures;
  const report = await program.rotate(question, command, interrupt.signal).catch((error: Error) => {
    if (!gaveUp()) throw error;
    play.answers.push(error.message);
    play.tell(`it fails: ${error.message}`);
  });
  cancel?.();
  if (report) {
    play.answers.push(report);
    for (const { at, message } of report.events) play.story.push(`  ${at.slice(11, -1)} ${message}`);
    play.tell(`${report.result}: ${report.summary}`);
    play.covered.add(report.result);
  }
  const isRefused = report?.result === 'unproven' && report.events.every(({ step }) => step === 'map');
  if (report && !(isRefused && gaveUp())) return report;
  await world.clock.sleep(LONGEST_OUTAGE + 1000);
  return undefined;
}

async function rotateToTheEnd(play: Play) {
  const { world, operator, random, estate } = play;
  const producer = externalSecretOf(estate.root);
  const change = () => operator.change(world.newValue());
  const command = async () => {
    await world.clock.sleep(random.below(1500));
    change();
  };
  const first = world.value;
  const question: Question = {
    name: play.name(),
    keys: random.chance(0.3) ? [keyIn(estate.root)] : undefined,
  };
  const isChangedFirst = producer && !producer.generates && producer.refresh !== '1m' && random.chance(0.25);
  if (isChangedFirst) change();
  let hasCommand = !isChangedFirst && !producer?.generates;
  for (let interruptions = 0, runs = 0; runs < 2 * MOST_INTERRUPTIONS + 1; runs++) {
    const interrupts = interruptions < MOST_INTERRUPTIONS && random.chance(0.4);
    const report = await runOnce(play, question, hasCommand ? command : undefined, interrupts);
    if (report && report.result !== 'interrupted') return { report, question, oldValue: first };
    if (!report) continue;
    interruptions++;
    // The user's command runs to its end, and the user types what the program has printed.
    await world.clock.sleep(1500 + random.pick([0, 0, 20_000]));
    hasCommand &&= world.value === first;
    if (report.events.some(({ step }) => step !== 'map')) question.since = Date.parse(report.startedAt);
    if (question.since && random.chance(0.7)) question.oldValue = first;
  }
  throw new Error('The rotation fails each time');
}

export function playRotation(seed: number) {
  const play = new Play(seed, 'rotate');
  const { world, estate, operator, random } = play;
  world.lingering = 20_000;
  return play.run(async () => {
    const cronJobs = estate.parts.filter((part) => part.type === 'workload' && part.kind === 'CronJob');
    await play.perform(
      cronJobs
        .filter(() => random.chance(0.6))
        .map((part) => ({ action: 'deliver', part, settles: true, pause: 0 })),
    );
    const hadMishap = scheduleTrouble(play);
    const { report, question, oldValue } = await rotateToTheEnd(play);
    const holders = holdersOf(operator, oldValue);
    if (report.result === 'revocable' && holders.length > 0)
      play.findings.push(`all-clear: the old value is in ${holders.join(', ')}`);
    checkRepeats(play, hadMishap);
    // The old value is kept in memory alone, so a run after an interruption may have nothing to search for.
    const mayLackOldValue = question.since && !question.oldValue;
    if (report.result === 'revocable' || hadMishap || estate.parts.some(needsPerson)) return;
    if (mayLackOldValue && holders.length === 0 && report.audit.conclusion.blockers.length === 0) return;
    const { blockers } = report.audit.conclusion;
    const reasons = [...new Set(blockers.map(({ reason }) => reason))].sort();
    play.findings.push(
      `blocked: ${report.result} ${reasons.join(', ')}: ${JSON.stringify(blockers)}; held by ${holders.join(', ')}`,
    );
  });
}
