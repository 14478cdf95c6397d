import { describeCommand, type Request, type Resource, type Step } from '../../src/adapter.ts';
import { type Definition, specFieldOf } from './definition.ts';
import type { State } from './state.ts';

export interface Memo {
  /** The token or number that was written. */
  wrote?: string | number;
  /** The owner's generation and its condition's stamp just before that. */
  generation?: number;
  stamp?: string;
  /** The write was accepted, and has since gone from the object. */
  vanished?: true;
}

export function stepCustom(
  definition: Definition,
  owner: Resource<State>,
  request: Request<Memo>,
): Step<Memo> {
  const { memo } = request;
  const { trigger, handled } = owner.state;
  const inPlace = reaches(trigger, memo.wrote);
  if (!inPlace && !memo.vanished && !reaches(handled, memo.wrote)) {
    // Stored, so that a restart does not write again.
    if (request.written) return { action: 'progress', memo: { ...memo, vanished: true } };
    return write(definition, owner, request);
  }
  if (isAnswered(definition, owner.state, memo)) return outcome(definition, owner);
  if (!inPlace && (specFieldOf(definition) ?? definition.confirm?.handled)) {
    const message = `${fieldOf(definition)} was reverted before it was handled. Make whatever manages the object ignore it, then run gitops-resync trigger.`;
    return { action: 'failed', reason: 'Reverted', message };
  }
  // Without `handled`, an annotation that is gone may be the tool's way to take the request.
  return owner.state.suspended ? SUSPENDED : { action: 'progress' };
}

const SUSPENDED: Step<Memo> = {
  action: 'wait',
  indefinite: true,
  reason: 'Suspended',
  message: 'It is suspended. The change is delivered when it is resumed.',
};

/** A token must be equal; a counter may have gone further. */
function reaches(value: string | number | undefined, wrote: Memo['wrote']): boolean {
  if (value === undefined || wrote === undefined) return false;
  return typeof wrote === 'number' ? Number(value) >= wrote : value === wrote;
}

function write(definition: Definition, owner: Resource<State>, request: Request<Memo>): Step<Memo> {
  const { annotation } = definition.trigger;
  const fields =
    typeof annotation === 'string'
      ? ['metadata', 'annotations', annotation]
      : (specFieldOf(definition)?.fields ?? []);
  const { suspended, trigger, generation, verdict } = owner.state;
  if (suspended) return SUSPENDED;
  const set = (wrote: string | number): Step<Memo> => ({
    action: 'write',
    target: owner,
    patch: fields.reduceRight<unknown>((inner, field) => ({ [field]: inner }), wrote) as Record<
      string,
      unknown
    >,
    summary: `${annotation ? 'Set' : 'Raised'} ${fieldOf(definition)}`,
    memo: { wrote, generation, ...(verdict && { stamp: verdict.stamp }) },
  });
  if (annotation) return set(request.token);
  // The number after a cached one may have been reached before the change, and would pass for ours.
  if (!request.isLive(owner)) {
    return { action: 'read', kind: owner.type, namespace: owner.namespace, name: owner.name };
  }
  if (typeof trigger === 'number') return set(trigger + 1);
  const message = `${fieldOf(definition)} is not a whole number. Correct it, or the adapter's trigger.counter.`;
  return { action: 'blocked', reason: 'CounterInvalid', message };
}

/** Whether the status is the tool's answer to our trigger, and not left over from an earlier run. */
function isAnswered(definition: Definition, state: State, memo: Memo): boolean {
  const { confirm } = definition;
  const inSpec = specFieldOf(definition) !== undefined;
  const { handled, verdict } = state;
  if (confirm?.handled) return reaches(handled, memo.wrote);
  if (!confirm) return !inSpec || !memo.vanished;
  if (!verdict || (inSpec && memo.vanished)) return false;
  if (inSpec && verdict.observedGeneration !== undefined) {
    return verdict.observedGeneration > (memo.generation ?? 0);
  }
  return verdict.stamp !== memo.stamp;
}

function outcome(definition: Definition, owner: Resource<State>): Step<Memo> {
  const { condition, handled } = definition.confirm ?? {};
  const { verdict } = owner.state;
  if (!condition) {
    const known = handled ? 'was handled' : 'was written';
    const message = `${fieldOf(definition)} ${known}. The adapter has no confirm.condition, so the result was not checked.`;
    return { action: 'done', reason: 'Applied', message };
  }
  if (verdict?.status === 'True') {
    return { action: 'done', reason: 'Deployed', message: `${condition} is True after the trigger.` };
  }
  if (verdict?.status !== 'False') return { action: 'progress' };
  return {
    action: 'failed',
    reason: verdict.reason,
    message: `${condition} is False. See: ${describeCommand(owner)}`,
  };
}

function fieldOf(definition: Definition): string {
  const { annotation } = definition.trigger;
  return typeof annotation === 'string' ? annotation : (specFieldOf(definition)?.fields?.join('.') ?? '');
}
