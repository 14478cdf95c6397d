import { describeCommand, type Request, type Resource, type Step, type Write } from '../../src/adapter.ts';
import { type FluxState, REQUESTED_AT, WAITING_REASONS } from './state.ts';

export interface FluxMemo {
  /** What had been deployed when the change was first seen. */
  output?: string;
  /** The generation at which it was suspended after the change. Resuming starts a run by itself. */
  suspendedAt?: number;
  /** The annotation that our token replaces. */
  replaced?: string;
  /** The request was about to be repeated, after a failure. */
  retried?: boolean;
}

export const noting = {
  needsLiveNote: ({ state }: Resource<FluxState>) => state.suspended,
  note: ({ state }: Resource<FluxState>): FluxMemo => ({
    output: state.output,
    suspendedAt: state.suspended ? state.generation : undefined,
  }),
  mayHaveRead: ({ state }: Resource<FluxState>, memo: FluxMemo) =>
    state.output !== memo.output || (state.run === 'running' && !state.suspended),
};

export interface Ending {
  /** More annotations that carry the token. */
  also?: string[];
  /** Those that make it try again after a failure. */
  retryWith?: string[];
  /** What it means that the request was handled and the owner is Ready. */
  succeeded(outputChanged: boolean | undefined): Step<FluxMemo>;
}

export function requestStep(
  owner: Resource<FluxState>,
  request: Request<FluxMemo>,
  ending: Ending,
): Step<FluxMemo> {
  const { state } = owner;
  const { memo } = request;
  if (state.suspended) {
    const message = 'It is suspended. Flux reads the new content when it is resumed.';
    return { action: 'wait', indefinite: true, reason: 'Suspended', message };
  }
  const resumed = memo.suspendedAt !== undefined && state.generation > memo.suspendedAt && !ending.also;
  if (!resumed && !isRequested(state, request)) return trigger(owner, request, ending.also);

  const handled = (resumed && !memo.retried) || state.handledAt === (state.requestedAt ?? request.token);
  if (!handled || state.run === 'running' || state.run === 'stale') return { action: 'progress' };
  if (state.run === 'ready')
    return ending.succeeded(state.output === undefined ? undefined : state.output !== memo.output);
  if (state.run === 'not-ready' && WAITING_REASONS.includes(state.reason)) {
    return {
      action: 'progress',
      reason: state.reason,
      message: 'Flux has the request, and waits for something that it depends on.',
    };
  }
  const condition = state.run === 'stalled' ? 'Stalled=True' : 'Ready=False';
  const message = `Flux reports ${condition} (${state.reason}). See: ${describeCommand(owner)}`;
  const retry = retryOf(owner, request, ending.retryWith);
  return { action: 'failed', reason: state.reason || 'NotReady', message, retry };
}

/** Undefined once it has been written. After a crash the memo may be ahead of the owner. */
function retryOf(
  owner: Resource<FluxState>,
  { token, memo, written }: Request<FluxMemo>,
  also: string[] = [],
): Write<FluxMemo> | undefined {
  const { requestedAt, handledAt } = owner.state;
  const again = `${token}.retry`;
  if (memo.retried && (written || requestedAt !== memo.replaced || handledAt === again)) return undefined;
  return { ...annotate(owner, { ...memo, retried: true }, also, again), summary: 'Asked Flux to try again' };
}

/** A token that replaced ours was written later, so its run covers the change too. */
function isRequested(state: FluxState, { token, written, memo }: Request<FluxMemo>): boolean {
  if (state.requestedAt?.startsWith(token) || state.handledAt?.startsWith(token)) return true;
  // Put back from Git before Flux saw ours, the old token asks for nothing.
  return written && state.requestedAt !== undefined && state.requestedAt !== memo.replaced;
}

export function trigger(
  owner: Resource<FluxState>,
  request: Request<FluxMemo>,
  also: string[] = [],
  token = request.token,
): Step<FluxMemo> {
  if (owner.state.run === 'running') {
    const message = 'Flux is in the middle of a run, whose health checks a request could cancel.';
    return { action: 'wait', reason: 'RunUnderWay', message };
  }
  return annotate(owner, request.memo, also, token);
}

function annotate(
  owner: Resource<FluxState>,
  memo: FluxMemo,
  also: string[],
  token: string,
): Write<FluxMemo> {
  return {
    action: 'write',
    target: owner,
    patch: {
      metadata: { annotations: Object.fromEntries([REQUESTED_AT, ...also].map((name) => [name, token])) },
    },
    summary: also.length > 0 ? 'Asked Flux for a forced upgrade' : 'Asked Flux to reconcile',
    memo: { ...memo, replaced: owner.state.requestedAt },
  };
}
