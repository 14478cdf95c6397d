// Has a producer brought in what its provider has now? Nothing in the cluster shows when the provider changed.
import type { Production } from '../adapter.ts';
import { timestamp } from '../api/resync.ts';
import { current, type Finding, FINDINGS, stale, unknown } from './finding.ts';
import { SECOND } from './last-write.ts';

/** A sync writes its Secret this soon after it began. */
const SYNC_TAKES = 2 * SECOND;

/** Something whose change the producer must have taken up. */
export interface Upstream {
  type: 'sibling' | 'input';
  title: string;
  /** The second in which it last changed, or may have. */
  changedAt: number;
  /** Where both hold the provider's bytes as they are, whether those are the same. */
  agrees?: boolean;
  /** For an input that reaches it through a provider: the second in which that was last pushed. */
  pushedAt?: number;
}

/** When the provider changed, if the user has said so. Otherwise it only had by then. */
export interface Since {
  time: number;
  isStated: boolean;
}

export interface ProducerEvidence {
  production: Production;
  /** The second in which what it writes was last written. */
  wroteAt: number | undefined;
  /** It reads the credential from a fixed version. */
  pinned: boolean;
  upstreams: Upstream[];
  /** Only if the producer reads the credential at the provider. */
  since?: Since;
  /** This process has asked it to sync after the provider changed, and has seen that sync end. */
  proven?: boolean;
  /** The command that asks for a sync, if one would help. */
  howToSync?: string;
  now: number;
}

const PINNED = {
  reason: FINDINGS.pinned,
  message: 'It asks the provider for a fixed version, so it follows no rotation.',
  remedy: 'Give it the new version.',
};

export function judgeProducer(evidence: ProducerEvidence): Finding {
  const { production, now } = evidence;
  const trouble = production.failing ?? production.behind;
  if (trouble) return { verdict: 'Unknown', ...trouble };
  if ((production.expiresAt ?? Infinity) < now)
    return unknown(FINDINGS.notSynced, 'Its renewal is overdue.', 'Check that its controller runs.');
  const lag = lagOf(evidence);
  if (!lag) {
    const { syncedAt } = production;
    return current(
      FINDINGS.synced,
      syncedAt ? `It last synced at ${shortTime(syncedAt)}.` : 'It reports no trouble.',
    );
  }
  const cause = evidence.pinned ? PINNED : (production.frozen ?? production.unforceable);
  if (!cause) return { ...lag, remedy: evidence.howToSync ?? 'Wait for its next sync.', redeploys: true };
  return { ...lag, reason: cause.reason, message: `${lag.message} ${cause.message}`, remedy: cause.remedy };
}

export function shortTime(time: number): string {
  return timestamp(time).replace(/\.\d+/, '');
}

function lagOf({ production, wroteAt = -Infinity, pinned, upstreams, since, proven }: ProducerEvidence) {
  const isFixed = pinned || production.frozen !== undefined;
  // Where a sync takes nothing in, only its last write counts.
  const syncedAt = isFixed ? wroteAt : (production.syncedAt ?? wroteAt);
  // In whole seconds, a sync can seem as old as the change that it brought in. It has then written too.
  const syncedAfter = (time: number) => syncedAt > time || (wroteAt >= time && syncedAt + SYNC_TAKES >= time);
  const isKnownFresh = proven && !isFixed;

  const differing = upstreams.find(
    ({ type, agrees, changedAt }) => agrees === false && (type === 'input' || !(wroteAt > changedAt)),
  );
  if (differing) {
    const reason = differing.type === 'input' ? FINDINGS.behindInput : FINDINGS.behindSibling;
    return stale(reason, `It has not taken up the value that ${differing.title} has.`);
  }
  const doubts = upstreams.filter(({ agrees }) => agrees !== true);
  const input = doubts.find(
    ({ type, changedAt, pushedAt }) =>
      type === 'input' && !(pushedAt === undefined ? syncedAfter(changedAt) : syncedAt > pushedAt + SECOND),
  );
  if (input) return unknown(FINDINGS.behindInput, `It has not synced since ${input.title} was written.`);
  // Where the user has said when the provider changed, one that has taken in a change since then has that one.
  const hasTakenIn = since?.isStated && syncedAt >= since.time && wroteAt + SECOND > since.time;
  const sibling = doubts.find(({ type, changedAt }) => type === 'sibling' && !syncedAfter(changedAt));
  if (sibling && !isKnownFresh && !hasTakenIn)
    return unknown(
      FINDINGS.behindSibling,
      `It has not synced since ${sibling.title}, which comes from the same provider key, was written.`,
    );
  if (isKnownFresh || !since || syncedAt >= since.time) return undefined;
  return unknown(FINDINGS.notSynced, `It has not synced since ${shortTime(since.time)}.`);
}
