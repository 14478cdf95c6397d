// One estate is rotated up to a random point and audited. Then the rotation is completed, and it is audited again.
import { isSame } from '../../support/estates/api/managed-fields.ts';
import { keyOf } from '../../support/estates/api/store.ts';
import { Finisher } from '../../support/estates/finish.ts';
import { keyIn, refTo } from '../../support/estates/manifests.ts';
import { scriptOf } from '../../support/estates/script.ts';
import { holdersOf } from '../../support/estates/truth.ts';
import { LONG_AGO, Play } from './play.ts';
import type { Question } from './program.ts';

const DOUBTS_OF_CHANGE = ['NotChanged', 'BehindSibling'];
const DOUBTS_OF_ORDER = ['OlderThanWrite', 'NoEvidence', 'OwnerNotCurrent', 'BehindSibling', 'BehindInput'];

function questionFor(play: Play, searches: boolean): Question {
  const { world, estate, random } = play;
  return {
    name: play.name(),
    since: play.hasProducers ? world.changedAt : undefined,
    oldValue: searches ? world.oldValue : undefined,
    keys: searches && random.chance(0.5) ? [keyIn(estate.root)] : undefined,
  };
}

async function ask(play: Play, question: Question) {
  play.tellCommand('audit', question);
  const report = await play.program.audit(question);
  play.answers.push(report);
  return report.conclusion;
}

async function auditMidway(play: Play) {
  const { world, operator, random } = play;
  const { root } = play.estate;
  // A person waits for a moment, or for so long that etcd has forgotten the rotation.
  const isLate = random.chance(play.estate.hasController ? 0.05 : 0.4);
  if (isLate) await world.clock.sleep(LONG_AGO);
  const [all, linked] = [true, false].map((byValue) => holdersOf(operator, world.oldValue, byValue));
  // If a run of Flux has undone the patch, all is as it was, and only the old value can say that this is wrong.
  const isReverted = root.writer.by === 'git' && world.valueIn(root) === world.oldValue;
  const searches = isReverted || random.chance(all.length > 0 && linked.length === 0 ? 0.9 : 0.35);
  if (random.chance(0.8)) world.clock.freeze();
  const { exitCode } = await ask(play, questionFor(play, searches));
  // In a world that moves, the answer need only be true of one end of the audit.
  const holders = (searches ? all : linked).length > 0 ? holdersOf(operator, world.oldValue, searches) : [];
  world.clock.thaw();
  const outcome = holders.length > 0 ? 'held' : exitCode === 0 ? 'clear' : 'in doubt';
  play.covered.add(outcome).add(`${isLate ? 'late' : 'early'}:${outcome}`);
  if (exitCode === 0 && holders.length > 0)
    play.findings.push(`all-clear: the old value is in ${holders.join(', ')}`);
}

/** A change that was undone before any sync looks exactly like a change of the wrong entry at the provider. */
function neverArrived({ world, estate: { root } }: Play) {
  const changes = world.home
    .changesAfter('Secret', 0)
    .filter(({ after }) => after && keyOf(after) === keyOf(refTo(root)));
  const last = changes.findLast(({ before, after }) => !isSame(before?.data, after!.data))!;
  return world.home.timeOf(last.version) < world.changedAt;
}

async function auditAtTheEnd(play: Play) {
  const { operator, random } = play;
  const isLate = random.chance(play.estate.hasController ? 0.05 : 0.4);
  const finisher = new Finisher(operator, isLate ? LONG_AGO : random.below(3000), (line) => play.tell(line));
  const blockersAfterFinish = async () => {
    await finisher.run();
    const { exitCode, blockers } = await ask(play, questionFor(play, random.chance(0.5)));
    if (exitCode !== 0 && blockers.length === 0) throw new Error(`Exit code ${exitCode} has no blocker`);
    return blockers.filter(({ reason }) => !DOUBTS_OF_CHANGE.includes(reason) || !neverArrived(play));
  };
  let blockers = await blockersAfterFinish();
  if (
    blockers.length > 0 &&
    blockers.every(({ reason }) => DOUBTS_OF_ORDER.includes(reason)) &&
    finisher.dateSources()
  ) {
    play.covered.add('dated again');
    blockers = await blockersAfterFinish();
  }
  const reasons = [...new Set(blockers.map(({ reason }) => reason))].sort();
  if (blockers.length > 0) play.findings.push(`blocked: ${reasons.join(', ')}: ${JSON.stringify(blockers)}`);
}

export function playAudit(seed: number) {
  const play = new Play(seed, 'audit');
  return play.run(async () => {
    await play.perform(scriptOf(play.estate, 'audit'));
    await auditMidway(play);
    await auditAtTheEnd(play);
  });
}
