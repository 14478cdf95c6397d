// Follows an owner from its deploy to the end of its soak, together with everything that it renders.
import type { Health } from '../adapter.ts';
import { REASONS } from '../api/reasons.ts';
import { type ResyncStatus, timestamp } from '../api/resync.ts';
import type { Failure, RolloutEntry } from '../api/rollout-entry.ts';
import type { Chain } from './chain.ts';
import { hasFailed, mapEntries, type Position, withFailure, withoutSoak } from './entries.ts';
import { isLast } from './policy.ts';
import type { Stopwatch } from './stopwatch.ts';

/** A new leader repeats what was soaked since the last checkpoint, as it cannot trust another's clock. */
const CHECKPOINTS = 10;
const SHORTEST_CHECKPOINT = 30_000;
/** A tool may report its pods as unready for this long after our own rollout of them has ended. */
const STATUS_LAG = 30_000;

export interface SoakInput extends Position {
  now: number;
  stopwatch: Stopwatch;
  /** How long the owner may take to become healthy. 0 is for ever. */
  patience: number;
  /** Undefined if the owner renders nothing that is in view. */
  chainOf: (entry: RolloutEntry) => Chain | undefined;
  /** The chains that were read from the server in this reconcile. */
  live: ReadonlySet<string>;
}

export interface Soaked {
  status: ResyncStatus;
  /** When a soak, a checkpoint or the patience ends. */
  wakeAt: number;
  /** Nothing is concluded from a cache, which may not show yet what the deploy has changed. */
  toRead?: Pick<Chain, 'objects'> & { id: string };
}

type Step = { entry: RolloutEntry; wakeIn?: number } & Pick<Soaked, 'toRead'>;

export function soakEntries(status: ResyncStatus, input: SoakInput): Soaked {
  const steps: Step[] = [];
  const advance = <Entry extends RolloutEntry>(given: Entry): Entry => {
    if (hasFailed(given)) return given;
    const entry = withLateRestart(given, input);
    if (!entry.endedAt || entry.soaked) return entry;
    const step = soak(entry, entry.endedAt, status, input);
    steps.push(step);
    return { ...entry, ...step.entry };
  };
  // A soak goes on while its source is away for a moment.
  const soaking = mapEntries(status, (entry) =>
    entry.displaced ? { ...advance(entry), displaced: entry.displaced.map(advance) } : advance(entry),
  );
  return {
    status: soaking,
    wakeAt: input.now + Math.min(...steps.map(({ wakeIn = Infinity }) => wakeIn)),
    toRead: steps.find(({ toRead }) => toRead)?.toRead,
  };
}

/** A canary that proved nothing soaks anew once a person or another controller has restarted its pods. */
function withLateRestart<Entry extends RolloutEntry>(entry: Entry, input: SoakInput): Entry {
  if (!entry.unproven || !entry.healthyAt || isLast(input.placement) || !input.chainOf(entry)?.restarted)
    return entry;
  return { ...withoutSoak(entry), unproven: undefined, endedAt: timestamp(input.now) };
}

function soak(given: RolloutEntry, deployedAt: string, status: ResyncStatus, input: SoakInput): Step {
  const { now, stopwatch } = input;
  const chain = input.chainOf(given);
  const awaitsRendered = (chain?.waiting && !chain.failure) || undefined;
  const endedAt = given.awaitsRendered && !awaitsRendered ? timestamp(now) : deployedAt;
  const entry = { ...given, endedAt, awaitsRendered, rendered: chain?.tracked };
  if (awaitsRendered) return { entry: { ...entry, healthyAt: undefined, soakedFor: undefined } };

  const waited = stopwatch.since(`deployed ${entry.source}`, endedAt);
  const { health, cause, wakeIn = Infinity } = healthOf(entry, chain, input.health, waited);
  const id = `chain ${entry.source} ${endedAt}`;
  if (chain && !entry.healthyAt && (health !== 'progressing' || entry.excused) && !input.live.has(id))
    return { entry, toRead: { id, objects: chain.objects } };

  if (entry.excused) return { entry: { ...entry, soaked: true } };
  if (health === 'healthy') return countSoak(entry, chain, input);
  const left = patienceOf(input) - waited;
  if (health === 'unhealthy' || left <= 0) return { entry: withFailure(entry, status, cause, now) };
  return { entry, wakeIn: Math.min(left, wakeIn) };
}

function patienceOf(input: SoakInput): number {
  return input.patience > 0 ? lengthOf(input) + input.patience : Infinity;
}

function lengthOf({ placement: { policy, wave } }: Position): number {
  return policy.waves[wave]?.soak ?? 0;
}

/** The worst of the owner and of what it renders. `waited` counts from the last deploy among them. */
function healthOf(
  { healthyAt }: RolloutEntry,
  chain: Chain | undefined,
  own: Health,
  waited: number,
): { health: Health; cause: Pick<Failure, 'reason' | 'of'>; wakeIn?: number } {
  if (chain?.failure) return { health: 'unhealthy', cause: chain.failure };
  const worst = own === 'unhealthy' ? undefined : (chain?.unhealthyOwner ?? chain?.progressing);
  const cause = { reason: REASONS.unhealthy, of: worst };
  if (own !== 'unhealthy' && !chain?.unhealthyOwner)
    return { health: chain?.progressing ? 'progressing' : own, cause };
  const mayLag = chain?.tracked && (!healthyAt || waited < STATUS_LAG);
  if (!mayLag) return { health: 'unhealthy', cause };
  return { health: 'progressing', cause, wakeIn: healthyAt ? STATUS_LAG - waited : undefined };
}

function countSoak(given: RolloutEntry, chain: Chain | undefined, input: SoakInput): Step {
  const entry = given.healthyAt ? given : { ...given, unproven: chain?.unproven };
  const length = lengthOf(input);
  const healthyAt = entry.healthyAt ?? timestamp(input.now);
  const elapsed = input.stopwatch.elapsed(`soak ${entry.source} ${healthyAt}`, entry.soakedFor ?? 0);
  if (elapsed >= length) return { entry: { ...entry, healthyAt, soakedFor: undefined, soaked: true } };
  const step = Math.max(Math.ceil(length / CHECKPOINTS), SHORTEST_CHECKPOINT);
  const soakedFor = Math.floor(elapsed / step) * step;
  return {
    entry: { ...entry, healthyAt, soakedFor: soakedFor || undefined },
    wakeIn: Math.ceil(Math.min(length, soakedFor + step) - elapsed),
  };
}
