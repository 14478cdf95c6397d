import type { Target } from '../inspect/target.ts';
import type { Auditor, Round } from './audit.ts';
import { ChangeFeed } from './changes.ts';
import { type Blocker, outlasting } from './conclusion.ts';

export interface AuditWait {
  /** In milliseconds; 0 is for ever. */
  timeout: number;
  /** When the command began. Without `since`, the provider is taken to have changed by then. */
  startedAt: number;
  onRound?: (round: Round) => void;
}

export interface Waited {
  round: Round;
  timedOut: boolean;
  /** Producers whose next sync comes after the timeout, so that the wait has ended at once. */
  notDue: Blocker[];
}

/** Audits until nothing is against an all-clear, or waiting cannot bring one. */
export async function auditUntilClear(
  auditor: Auditor,
  targets: Target[],
  { timeout, startedAt, onRound }: AuditWait,
  signal?: AbortSignal,
): Promise<Waited> {
  const { clock } = auditor.inspector;
  const deadline = timeout > 0 ? clock.monotonic() + timeout : Infinity;
  const feed = new ChangeFeed(auditor.inspector);
  try {
    for (let quick = false; ;) {
      signal?.throwIfAborted();
      feed.beginRound();
      const began = clock.monotonic();
      const round = await auditor.round(targets, { quick, changedBy: startedAt });
      const left = deadline - clock.monotonic();
      const notDue = outlasting(round.conclusion, clock.now() + left);
      const isOver = round.conclusion.verdict === 'Current' || notDue.length > 0 || left <= 0;
      if (isOver && !quick)
        return { round, notDue, timedOut: left <= 0 && round.conclusion.verdict !== 'Current' };
      if (!isOver) {
        onRound?.(round);
        feed.follow(round.estate);
        // Resting as long as the round took leaves the API server half of its time.
        await feed.changed(clock.monotonic() - began, left, signal);
      }
      quick = !isOver && clock.monotonic() < deadline;
    }
  } finally {
    feed.close();
  }
}
