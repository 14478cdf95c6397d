// The last word of a rotation.
import type { Round } from '../../audit/audit.ts';
import { titleOfNode } from '../../graph/model.ts';
import { abridged } from '../../runtime/abridged.ts';
import { SHORTEST_VALUE } from '../../search/forms.ts';
import type { Change } from './contents.ts';
import type { Ending } from './report.ts';

export interface RotationState {
  source: string;
  change: Change;
  /** An old value is known to have been replaced. */
  isRotated: boolean;
  wasBehind: boolean;
  options: { oldValues?: Buffer[] };
}

const KEEP = 'Do not revoke the old credential.';

function quoted(keys: string[]): string {
  return `${keys.length > 1 ? 'keys' : 'key'} ${abridged(keys.map((key) => `"${key}"`))}`;
}

export function failed(cause: string, { isRotated, change }: RotationState): Ending {
  const undo =
    isRotated || change.sources.size > 0
      ? 'To undo, write the old value back and rotate again.'
      : 'No Secret has changed. Put that right, and rotate again.';
  return { result: 'failed', summary: `${cause.replace(/(?<![.])$/, '.')} ${KEEP} ${undo}` };
}

/** For a full round that has nothing against an all-clear. */
export function provenBy(
  { conclusion }: Round,
  { source, change, isRotated, options }: RotationState,
): Ending {
  const linked = `Everything that is linked to ${source} runs on its present content`;
  if (change.unsearchable.length > 0 && !options.oldValues) {
    const summary = `${linked}, but the old value of ${quoted(change.unsearchable)} is shorter than ${SHORTEST_VALUE} bytes, so no search for copies was possible. If that is not the credential, name the right key with --key.`;
    return { result: 'unproven', summary };
  }
  if (change.lacksEarlier && !options.oldValues) {
    const summary = `${linked}, but an earlier rotation had failed, and no search was possible for the value from before that one. Pass it with --old-value FILE.`;
    return { result: 'unproven', summary };
  }
  if (!isRotated || !conclusion.mayRevoke) {
    const summary = `${linked}, but that had changed before this command began, so no search for the old value was possible. Pass it with --old-value FILE.`;
    return { result: 'unproven', summary };
  }
  const what = change.keys.length > 0 ? `the old value of ${quoted(change.keys)}` : 'the old value';
  const summary = `Everything that holds ${source} runs on the new content. Nothing in use has ${what}, and the old credential can be revoked.`;
  return { result: 'revocable', summary };
}

/** The time has run out, or only a person can do what is left. */
export function endingAt(cause: 'timeout' | 'stall', round: Round, state: RotationState): Ending {
  if (!state.isRotated && !state.wasBehind && (cause === 'timeout' || state.change.sources.size === 0)) {
    const summary = `Nothing changed: ${state.source} had no new content before the timeout. ${KEEP} If it changed before this command began, pass the old value with --old-value FILE.`;
    return { result: 'unchanged', summary };
  }
  const unready = [...round.judged.values()].filter(({ pods }) => pods.notReady > 0);
  if (unready.length > 0)
    return failed(
      `The new pods of ${abridged(
        unready.map(({ workload }) => titleOfNode(workload.node)),
        3,
      )} did not become ready in time.`,
      state,
    );
  const { verdict, blockers } = round.conclusion;
  const titles = abridged(
    [...new Set(blockers.filter((each) => each.verdict === verdict).map(({ title }) => title))],
    3,
  );
  const why = cause === 'timeout' ? 'The time has run out' : 'Nothing more happens by itself';
  if (verdict === 'Stale')
    return { result: 'failed', summary: `${why}, and the old content is still held by ${titles}. ${KEEP}` };
  return {
    result: 'unproven',
    summary: `${why}, and ${titles ? `nothing is shown of ${titles}` : 'the proof is not complete'}. ${KEEP}`,
  };
}
