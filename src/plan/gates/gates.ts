// Everything that can hold a change back, in the order in which it is asked.
import type { Gate } from '../action.ts';
import { feedbackLoopGate } from '../changes/feedback-loop.ts';
import {
  approvalGate,
  badValuesGate,
  dependencyGate,
  evidenceGate,
  haltGate,
  type OrderGateInput,
  rendererGate,
  slotGate,
  unplacedGate,
  waveGate,
  windowGate,
} from './policy.ts';
import { debounceGate, graceGate, holdGate, missingGate, type OwnGateInput } from './timing.ts';

type Check<Input> = (input: Input) => Gate | undefined;

/** These depend on the owner and its sources alone. */
const OWN_GATES: Check<OwnGateInput>[] = [missingGate, holdGate, feedbackLoopGate, graceGate, debounceGate];

/** These put the owner in order with others, or wait for a person. */
const ORDER_GATES: Check<OrderGateInput>[] = [
  unplacedGate,
  badValuesGate,
  haltGate,
  approvalGate,
  windowGate,
  waveGate,
  evidenceGate,
  rendererGate,
  dependencyGate,
  // A slot is offered to those who are next, so nobody queues for one while something else is in the way.
  slotGate,
];

function firstClosed<Input>(checks: Check<Input>[], input: Input): Gate | undefined {
  for (const check of checks) {
    const gate = check(input);
    if (gate) return gate;
  }
  return undefined;
}

export function firstClosedGate(input: OwnGateInput & OrderGateInput): Gate | undefined {
  return firstClosed(OWN_GATES, input) ?? firstClosedOrderGate(input);
}

export function firstClosedOrderGate(input: OrderGateInput): Gate | undefined {
  return firstClosed(ORDER_GATES, input);
}
