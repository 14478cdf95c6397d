import type { OwnerSettings } from '../../api/annotations.ts';
import { sourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import type { StoredReference, StoredRequest } from '../../api/resync.ts';
import type { Gate } from '../action.ts';
import type { Comparison } from '../changes/compare.ts';
import { causeOf } from '../changes/request.ts';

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
  settings: OwnerSettings,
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

export interface OwnGateInput extends Pick<Comparison, 'status' | 'missing' | 'removed'> {
  request: StoredRequest;
  timing: Timing;
  now: number;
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

export function missingGate({
  missing: [first],
  timing: { debounce },
  now,
}: Pick<OwnGateInput, 'missing' | 'timing' | 'now'>): Gate | undefined {
  if (!first) return undefined;
  const until = first.missingSince
    ? after(first.missingSince, Math.min(debounce, LONGEST_SETTLING), now)
    : now;
  if (now < until)
    return { phase: 'Pending', reason: REASONS.debouncing, message: `${absenceOf(first)}.`, until };
  const message = `${absenceOf(first)}. Nothing is triggered until it is there or no longer referenced.`;
  return { phase: 'Blocked', reason: REASONS.sourceMissing, message, stage: 'source-missing' };
}

export function holdGate({ request, timing: { hold, heldBy } }: OwnGateInput): Gate | undefined {
  if (!hold) return undefined;
  const until = heldBy
    ? `gitops-resync.io/hold is taken off ${heldBy}`
    : 'neither --hold nor gitops-resync.io/hold is set';
  const message = `${causeOf(request)}. It is delivered once ${until}.`;
  return { phase: 'Pending', reason: REASONS.held, message, holds: true };
}

export function graceGate({ removed, timing: { deleteGrace }, now }: OwnGateInput): Gate | undefined {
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

export function debounceGate({ request, timing, now }: OwnGateInput): Gate | undefined {
  const until = debounceEnd(request, timing, now);
  if (request.startedAt || now >= until) return undefined;
  const message = `${causeOf(request)}. Waiting for further changes.`;
  return { phase: 'Pending', reason: REASONS.debouncing, message, until };
}
