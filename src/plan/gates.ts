import type { Settings } from '../api/annotations.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { StoredReference, StoredRequest } from '../api/resync.ts';
import type { Standing } from './action.ts';
import type { Comparison } from './changes.ts';
import { echoGate } from './echo.ts';
import { isUndelivered } from './reference.ts';

/** A source that vanishes is often about to be replaced, or no longer referenced. */
const LONGEST_SETTLING = 5000;

export interface Timing {
  hold: boolean;
  /** The object other than the owner whose annotation holds it. */
  heldBy?: string;
  debounce: number;
  maxDelay: number;
  deleteGrace: number;
}

/** The flags, with an owner's annotations laid over them. */
export function timingOf(
  { hold, debounce, maxDelay, deleteGrace }: Timing,
  settings: Settings,
  heldBy?: string,
): Timing {
  return {
    heldBy,
    hold: hold || settings.hold === true,
    debounce: settings.debounce ?? debounce,
    maxDelay,
    deleteGrace,
  };
}

/** Something that forbids writing for now. */
export interface Gate extends Standing {
  phase: 'Pending' | 'Blocked';
  /** When it opens by itself. */
  until?: number;
  /** It may stay shut for so long that the tool deploys the change by itself. */
  holds?: boolean;
}

export type Decision =
  /** Nothing is undelivered. */
  | { type: 'rest' }
  | { type: 'wait'; gate: Gate }
  /** Ask the adapter. A request that has started is followed even while a gate forbids more writes. */
  | { type: 'deliver'; request: StoredRequest; gate?: Gate };

export function decide(comparison: Comparison, timing: Timing, now: number): Decision {
  const { request, references } = comparison.status;
  const undelivered = request?.startedAt || request?.forced || references.some(isUndelivered);
  const gate = missingGate(comparison, timing, now);
  if (!request || !undelivered) return gate ? { type: 'wait', gate } : { type: 'rest' };

  const closed =
    gate ??
    holdGate(request, timing) ??
    echoGate(comparison.status) ??
    graceGate(comparison.removed, timing, now);
  if (request.startedAt) return { type: 'deliver', request, gate: closed };
  const waiting = closed ?? debounceGate(request, timing, now);
  return waiting ? { type: 'wait', gate: waiting } : { type: 'deliver', request };
}

/** "Secret a/b changed", for messages. */
export function causeOf({ causes, manual, repair }: StoredRequest): string {
  if (repair) return 'Its release was found stale';
  const [first, ...others] = causes;
  if (!first || manual) return 'A resync was asked for';
  return `${sourceKey(first)}${others.length > 0 ? ` and ${others.length} more` : ''} changed`;
}

function absenceOf(reference: StoredReference): string {
  const source = sourceKey(reference);
  return reference.resourceVersion ? `${source} has no key "${reference.key}"` : `${source} does not exist`;
}

/** A time from another replica's clock can lie ahead of ours. */
function after(time: string, delay: number, now: number): number {
  const from = Date.parse(time);
  return from > now + delay ? now : from + delay;
}

function missingGate({ missing: [first] }: Comparison, { debounce }: Timing, now: number): Gate | undefined {
  if (!first) return undefined;
  const until = first.missingSince
    ? after(first.missingSince, Math.min(debounce, LONGEST_SETTLING), now)
    : now;
  if (now < until)
    return { phase: 'Pending', reason: REASONS.debouncing, message: `${absenceOf(first)}.`, until };
  const message = `${absenceOf(first)}. Nothing is triggered until it is there or no longer referenced.`;
  return { phase: 'Blocked', reason: REASONS.sourceMissing, message, stage: 'source-missing' };
}

function holdGate(request: StoredRequest, { hold, heldBy }: Timing): Gate | undefined {
  if (!hold) return undefined;
  const until = heldBy
    ? `gitops-resync.io/hold is taken off ${heldBy}`
    : 'neither --hold nor gitops-resync.io/hold is set';
  const message = `${causeOf(request)}. It is delivered once ${until}.`;
  return { phase: 'Pending', reason: REASONS.held, message, holds: true };
}

function graceGate(removed: StoredReference[], { deleteGrace }: Timing, now: number): Gate | undefined {
  for (const reference of removed) {
    const until = reference.missingSince ? after(reference.missingSince, deleteGrace, now) : now;
    const message = `${absenceOf(reference)}. It is optional, and has until --delete-grace ends to return.`;
    if (now < until) return { phase: 'Pending', reason: REASONS.deleteGrace, message, until };
  }
  return undefined;
}

/** The latest time to which further changes can put the request off. */
export function dueBy(
  { manual, burstAt }: StoredRequest,
  { debounce, maxDelay }: Timing,
  now: number,
): number {
  return manual ? now : after(burstAt, Math.max(maxDelay, debounce), now);
}

export function debounceEnd(request: StoredRequest, timing: Timing, now: number): number {
  return Math.min(after(request.changedAt, timing.debounce, now), dueBy(request, timing, now));
}

function debounceGate(request: StoredRequest, timing: Timing, now: number): Gate | undefined {
  const until = debounceEnd(request, timing, now);
  if (now >= until) return undefined;
  const message = `${causeOf(request)}. Waiting for further changes.`;
  return { phase: 'Pending', reason: REASONS.debouncing, message, until };
}
