import { REASONS } from '../api/reasons.ts';
import { abridged } from '../runtime/abridged.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Owner, summaryOf, titlesOf } from '../inspect/owner.ts';
import { awaitsPickUp, isSettling, isTroubled, isUnderWay } from '../inspect/progress.ts';

/** How a command has ended. Each result has an exit code. */
export interface Outcome {
  result: 'ok' | 'troubled' | 'timedOut' | 'unknown';
  /** Why the result is not `ok`. */
  complaint?: string;
}

/** An answer that is otherwise good is `unknown` if a list that it rests on has failed. */
export function unlessIncomplete(
  { failedLists, missed }: Inspector,
  outcome: Outcome = { result: 'ok' },
): Outcome {
  const lacking = [...failedLists, ...missed];
  if (outcome.result !== 'ok' || lacking.length === 0) return outcome;
  return {
    result: 'unknown',
    complaint: `the answer is incomplete without ${abridged(lacking)}: try again`,
  };
}

/** A failure outranks a timeout: waiting longer would not have mended it. `failing` are owners that no record speaks for. */
export function outcomeOf(owners: Owner[], late: Owner[], failing: Owner[] = []): Outcome {
  const waited = new Set(titlesOf(late));
  const troubled = titlesOf(owners.filter(isTroubled)).filter((label) => !waited.has(label));
  if (troubled.length > 0)
    return { result: 'troubled', complaint: `Failed or Blocked: ${abridged(troubled)}` };
  if (failing.length > 0) {
    const complaint = `rendered from the change, and failing: ${abridged(titlesOf(failing))}`;
    return { result: 'troubled', complaint };
  }
  if (late.length === 0) return { result: 'ok' };
  const complaint = `timed out waiting for ${abridged([...waited])}: ${causeOfWait(late)}`;
  return { result: 'timedOut', complaint };
}

/** Where a record says what the controller waits for, it is not to blame. */
function causeOfWait(late: Owner[]): string {
  const held = late.filter((owner) => {
    const { reason, stage } = owner.record?.status ?? {};
    return !awaitsPickUp(owner) && (reason === REASONS.held || stage === 'gated');
  });
  if (late.every(({ untracked }) => untracked))
    return 'the spec that was rendered is not deployed yet, so look at its status, or raise --timeout';
  if (late.every((owner) => isSettling(owner) && !isUnderWay(owner)))
    return 'what is rendered is not yet deployed and healthy, so look at the pods, or raise --timeout';
  const [first] = held;
  if (!first || held.length < late.length) return 'check that the controller runs, or raise --timeout';
  const { reason, message } = summaryOf(first);
  return `${late.length > 1 ? 'the first' : 'it'} is ${reason === REASONS.held ? 'held' : reason}. ${message}`;
}
