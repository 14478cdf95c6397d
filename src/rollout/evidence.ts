// A later wave goes only on evidence that an earlier one has run the change. That nothing failed is not enough.
import { ASKED, type RolloutEntry } from '../api/rollout-entry.ts';
import type { Waiter } from './member.ts';
import { type Obstacle, passes, type Rollout, type WaveEvidence } from './rollout.ts';

/** An owner's undelivered change in one rollout. */
export interface Wait {
  rollout: Rollout;
  waiter: Waiter;
  /** How long it has had the change. */
  waited: number;
  /** The waiter is the member that has rendered the owner's source. */
  inherited?: boolean;
}

/** What each earlier wave shows. `waits` are those of one entry: in its source's rollout and its credentials'. */
function evidenceByWave(waits: Wait[]): WaveEvidence[] {
  return Array.from({ length: waits[0]?.waiter.wave ?? 0 }, (_, wave) => {
    const found = waits.map(({ rollout, waiter }) => rollout.evidenceIn(wave, waiter));
    return {
      tried: found.some(({ tried }) => tried),
      untried: found.find(({ untried }) => untried)?.untried,
      joinedLate: found.some(({ joinedLate }) => joinedLate),
    };
  });
}

export function waitsOfEntry(waits: Wait[], entry: RolloutEntry): Wait[] {
  return waits.filter(({ waiter }) => waiter.entry === entry);
}

/** The entry's `canaryWaves`, counted from 1, with those in which a member has the change now. */
export function canaryWavesOf(waits: Wait[], { canaryWaves = [] }: RolloutEntry): number[] | undefined {
  const isNoted = Array.from({ length: waits[0]?.waiter.wave ?? 0 }, (_, wave) =>
    canaryWaves.includes(wave + 1),
  );
  const evidence = isNoted.every(Boolean) ? [] : evidenceByWave(waits);
  const waves = isNoted.flatMap((noted, wave) =>
    noted || evidence[wave]?.tried || evidence[wave]?.untried ? wave + 1 : [],
  );
  return waves.length > 0 ? waves : undefined;
}

/** For a waiter whose earlier waves are no longer at work. `isEmpty` says that a wave has no owner at all. */
export function lackOfEvidence(
  waits: Wait[],
  { waiter }: Wait,
  isEmpty: (wave: number) => boolean,
): Obstacle | undefined {
  if (passes(waiter, 'canary')) return undefined;
  const evidence = evidenceByWave(waits);
  // A wave that has run the change vouches for those before it.
  const firstInDoubt = evidence.findLastIndex(({ tried }) => tried) + 1;
  for (const [wave, { untried, joinedLate }] of evidence.entries()) {
    if (wave < firstInDoubt || untried) continue;
    const wasAwaited = waiter.entry.canaryWaves?.includes(wave + 1) || joinedLate;
    if (wasAwaited && (waiter.undelivered || waiter.entry.source === ASKED)) return { type: 'gone', wave };
    if (isEmpty(wave)) return { type: 'empty', wave };
  }
  const untried = firstInDoubt === 0 ? evidence.find((each) => each.untried)?.untried : undefined;
  return untried && { type: 'untried', member: untried };
}
