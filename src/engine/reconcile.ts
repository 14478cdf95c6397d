import type { Explanation } from '../adapter.ts';
import type { StoredRequest } from '../api/resync.ts';
import { type Lens, observe } from '../cache/observe.ts';
import { callAdapter } from '../plan/adapter-calls.ts';
import { compare } from '../plan/changes.ts';
import { decide, type Gate, type Timing } from '../plan/gates.ts';
import type { Next } from './context.ts';
import { deliver } from './deliver.ts';
import { BASELINED } from './ledger.ts';
import type { Round } from './round.ts';

const UNREADABLE_RETRY = 10_000;

/** Compares a tracked owner's sources with its record, and acts on the decision. */
export async function reconcile(round: Round, lens: Lens, onMoved: () => void): Promise<Next> {
  const { ledger, owner } = round;
  const timing = timingOf(round);
  const { observations, unreadable } = await observe(
    round.tracking.references,
    ledger.status.references,
    lens,
  );
  const now = round.context.clock.now();
  const trigger = ledger.record?.trigger;
  const comparison = compare(ledger.status, observations, {
    ...timing,
    now,
    trigger,
    newToken: () => round.context.clock.uuid(),
  });
  ledger.update(comparison.status);
  if (comparison.moved) onMoved();

  const needsLiveNote = callAdapter(() => ledger.status.request && round.type.kind.needsLiveNote?.(owner));
  if (ledger.status.request?.unnoted) {
    if (needsLiveNote && !round.isLive(owner)) return round.readLive(owner.type, owner.namespace, owner.name);
    note(round, ledger.status.request);
  }
  const baselining = !ledger.record || observations.some(({ stored, reading }) => reading && !stored);
  ledger.urgent = Boolean(needsLiveNote || ledger.status.request?.forced || baselining);

  const decision = decide({ ...comparison, status: ledger.status }, timing, now);
  const next = await (decision.type === 'deliver'
    ? deliver(round, decision.request, decision.gate)
    : decision.type === 'wait'
      ? wait(round, decision.gate)
      : rest(round, unreadable));
  if (!unreadable || next === 'again') return next;
  return Math.min(next ?? Infinity, now + UNREADABLE_RETRY);
}

function timingOf({ context: { policy }, tracking: { settings } }: Round): Timing {
  const { maxDelay, deleteGrace } = policy;
  return {
    hold: policy.hold || settings.hold === true,
    debounce: settings.debounce ?? policy.debounce,
    maxDelay,
    deleteGrace,
  };
}

function note({ type: { kind }, owner, view, ledger }: Round, { memo, forced }: StoredRequest): void {
  const wasRead = memo !== undefined && callAdapter(() => kind.mayHaveRead?.(owner, memo));
  const next = callAdapter(() => kind.note(owner, memo, view));
  ledger.updateRequest({ memo: next, forced: forced || wasRead || undefined, unnoted: undefined });
}

function wait(round: Round, gate: Gate): Promise<Next> {
  const { owner, ledger } = round;
  // The owner may have dropped the reference just before the source went, and its watch may lag.
  const doubtful = gate.phase === 'Blocked' && ledger.status.reason !== gate.reason && !round.isLive(owner);
  return doubtful ? round.readLive(owner.type, owner.namespace, owner.name) : ledger.wait(gate);
}

async function rest({ ledger, memory, tracking }: Round, unreadable: Explanation | undefined): Promise<Next> {
  ledger.update({ ...ledger.status, request: undefined });
  if (unreadable) return ledger.settle('Blocked', unreadable);
  memory.trouble = undefined;
  const next = await ledger.settle('Current', ledger.status.lastResync ?? BASELINED);
  // Its last reference was a discovered one, and has just been dropped.
  return tracking.untracked && ledger.status.references.length === 0 ? 'again' : next;
}
