// The action for an owner behind a closed gate.
import { resourceKey } from '../../api/keys.ts';
import { markEarly } from '../../rollout/entries.ts';
import type { Gate, Plan, PlanContext } from '../action.ts';
import { callAdapter } from '../adapter-calls.ts';
import { finish } from '../delivery/deliver.ts';
import type { Changes, PlanInput } from '../input.ts';
import { read, wait, withRequest } from '../status.ts';
import { verifyHeld } from '../verification.ts';

export function waitAtGate(input: PlanInput, context: PlanContext, changes: Changes, gate: Gate): Plan {
  const { owner } = context;
  const { status, tracking } = changes;
  // The owner may have dropped the reference just before the source went, and the owner's watch may lag.
  const isNewlyMissing = gate.stage === 'source-missing' && status.stage !== 'source-missing';
  if (isNewlyMissing && !input.cluster.live.has(resourceKey(owner))) return read(context, status, owner);
  const { request } = status;
  if (!gate.holds || !request) return wait(context, status, gate);
  if (gate.stage !== 'gated') return waitAndVerify(input, context, changes, gate);

  // A gate stops only our own trigger. The record says so, and says it again once that may have mattered.
  const mayBeRead =
    request.mayBeRead ?? callAdapter(() => input.type.kind.mayHaveRead?.(owner, request.memo));
  const marked = withRequest(status, { mayBeRead: mayBeRead || undefined });
  const sentences = [
    gate.message,
    tracking.description.caveat,
    mayBeRead && 'It has been at work since the change, and may have read it already.',
  ];
  const shown = { ...gate, message: sentences.filter(Boolean).join(' ') };
  return gate.routine && !mayBeRead
    ? wait(context, marked, shown)
    : waitAndVerify(input, context, { ...changes, status: marked }, shown);
}

/** The tool may deliver the change by itself, which ends the request. */
function waitAndVerify(
  { settings, checked, now }: PlanInput,
  context: PlanContext,
  changes: Changes,
  gate: Gate,
): Plan {
  const { tracking } = changes;
  const { status, due, done } = verifyHeld(changes.status, {
    verify: settings.verify,
    tracking,
    checked,
    now,
  });
  const { request } = status;
  return done && request
    ? finish(context, { status: markEarly(status), request }, done)
    : { ...wait(context, status, gate), verify: due };
}
