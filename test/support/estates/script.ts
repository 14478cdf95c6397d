// What happens to an estate: a rotation done right, and then spoilt a little. A wrong all-clear needs a state in which
// nearly everything is right, and steps drawn at random would seldom reach one.
import { Random } from '../checker/random.ts';
import {
  type Estate,
  externalSecretOf,
  habitOf,
  isHelm,
  type Mishap,
  type Part,
  type Step,
} from './estate.ts';
import { type Purpose, weighted } from './parts.ts';

type Move = Pick<Step, 'action' | 'part'> & Partial<Step>;

const deliver = (part: Part): Move => ({ action: 'deliver', part });

/** Whether the part stays behind until somebody or something acts on it. */
function needsStep(part: Part, { root }: Estate) {
  if (part.type === 'push') return true;
  if (part.type === 'owner') return part.reads !== 'nothing' && !part.owner;
  if (part.type === 'source') {
    const { writer } = part;
    if (writer.by === 'owner') return writer.as === 'kept' || writer.as === 'install-hook';
    return part !== root || writer.by === 'external-secret';
  }
  const isInTemplate = part.owner && (!part.from || part.hasChecksum);
  return !isInTemplate && (part.kind !== 'CronJob' || !part.from);
}

export function mishapsOf(part: Part, purpose: Purpose): Mishap[] {
  if (part.type === 'push') return ['fail-sync'];
  if (part.type === 'source') {
    // One that is made only once is refreshed by deleting it, which nobody does while the provider fails.
    const { refresh = 'CreatedOnce' } = externalSecretOf(part) ?? {};
    return ['touch', 'clear-fields', ...(refresh === 'CreatedOnce' ? [] : ['fail-sync' as const])];
  }
  if (part.type === 'owner') {
    if (isHelm(part)) return ['fail-hook', 'fail-wait', 'roll-back', 'roll-back'];
    return part.kind === 'Application' ? ['sync-from-cache'] : [];
  }
  if (part.kind === 'Rollout') return ['abort', 'abort', 'crash'];
  // On a real node, a container's restart races with the refresh of its volumes.
  const races = purpose === 'node' && ['volume', 'subPath', 'projected'].includes(part.use);
  return part.kind === 'CronJob' || races ? [] : ['crash'];
}

function rightMoves(estate: Estate, action: 'change' | 'undo'): Move[] {
  const { root, parts } = estate;
  const deliveries = parts.filter((part) => needsStep(part, estate)).map(deliver);
  const moves = [{ action, part: root }, ...deliveries];
  if (habitOf(root) !== 'keep-previous') return moves;
  const restarts = deliveries.filter(({ part }) => part.type === 'workload');
  return [...moves, { action: 'remove-previous', part: root }, ...restarts];
}

function spoil(moves: Move[], { parts }: Estate, random: Random, purpose: Purpose) {
  const later = () => 1 + random.below(moves.length - 1);
  const part = random.pick(parts);
  const mishaps = mishapsOf(part, purpose);
  const insert = (move: Move) => moves.splice(random.below(moves.length + 1), 0, move);
  const moveUp = (from: number) =>
    moves.splice(Math.max(0, from - 1 - random.below(2)), 0, ...moves.splice(from, 1));
  weighted<() => unknown>(random, [
    [moves.length > 1 && 3, () => dropUnlessChange(moves, later())],
    [moves.length > 1 && 4, () => moveUp(later())],
    [moves.length > 1 && 3, () => race(moves, later(), random)],
    [moves.length > 1 && 4, () => goWrong(moves[later()], random, purpose)],
    [2, () => insert(deliver(part))],
    [mishaps.length > 0 && 6, () => insert({ action: random.pick(mishaps), part })],
  ])();
}

/** A step comes a moment before the one that it should follow. */
function race(moves: Move[], index: number, random: Random) {
  moves.splice(index - 1, 2, { ...moves[index], settles: false, pause: random.below(900) }, moves[index - 1]);
}

/** Something happens to a part that can pass for its delivery, such as a rollback or a container's restart. */
function goWrong(move: Move, random: Random, purpose: Purpose) {
  if (move.action === 'deliver') move.action = random.pick(mishapsOf(move.part, purpose)) ?? move.action;
}

function dropUnlessChange(moves: Move[], index: number) {
  if (!['change', 'undo'].includes(moves[index].action)) moves.splice(index, 1);
}

function timed(move: Move, random: Random, purpose: Purpose): Step {
  if (purpose === 'node') return { ...move, settles: true, pause: 1100 };
  const pause = weighted(random, [
    [4, random.below(400)],
    [5, 1000 + random.below(12_000)],
    [1, 70_000 + random.below(80_000)],
  ]);
  return { pause, settles: random.chance(0.7), ...move };
}

/** What has happened to the estate long before the rotation. */
export function pastOf(estate: Estate, purpose: Purpose) {
  const random = new Random(estate.seed, 'past');
  const isCronJob = (part: Part) => part.type === 'workload' && part.kind === 'CronJob';
  const active = estate.parts.filter((part) => !externalSecretOf(part)?.generates);
  const moves = active.filter((part) => random.chance(isCronJob(part) ? 0.6 : 0.1)).map(deliver);
  return moves.map((move) => ({ ...timed(move, random, purpose), settles: true }));
}

/** It ends at a random point after the change. */
export function scriptOf(estate: Estate, purpose: Purpose) {
  const random = new Random(estate.seed, 'script');
  const spoilt = (action: 'change' | 'undo') => {
    const moves = rightMoves(estate, action);
    // A rollback can pass for a fresh read only where the chart uses `lookup`, which few estates have.
    for (const move of moves)
      if (move.part.type === 'owner' && move.part.reads === 'lookup' && random.chance(0.3))
        move.action = 'roll-back';
    const flaws = weighted(random, [
      [1, 0],
      [6, 1],
      [3, 2],
    ]);
    for (let flaw = 0; flaw < flaws; flaw++) spoil(moves, estate, random, purpose);
    const change = moves.findIndex((move) => move.action === action);
    return random.chance(0.7) ? moves : moves.slice(0, change + 1 + random.below(moves.length - change));
  };
  const moves = [...spoilt('change'), ...(random.chance(0.12) ? spoilt('undo') : [])];
  return moves.map((move) => timed(move, random, purpose));
}

export const describeStep = ({ action, part, settles, pause }: Step) =>
  `${action} ${part.name}${part.cluster === 'home' ? '' : ` in ${part.cluster}`}, ${settles ? 'settle, ' : ''}wait ${pause} ms`;
