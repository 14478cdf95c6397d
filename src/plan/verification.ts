// When the controller checks what is deployed, and what it does with the answer.
import type { Done, Explanation } from '../adapter.ts';
import { contentHashOf } from '../api/content.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { type ResyncStatus, timestamp, type Verification } from '../api/resync.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import type { StatusSummary } from './action.ts';
import { withChanges } from './changes/history-entries.ts';
import { distinct } from './changes/request.ts';
import type { Settings } from './settings.ts';
import { withRequest } from './status.ts';
import type { Tracking } from './tracking.ts';

/** What a look at an owner has found, and what was looked at. */
export interface Checked extends Explanation {
  verdict: Verification['verdict'];
  remedy?: string;
  /** `Description.deployed` at the time. */
  of: string | undefined;
  /** The resourceVersion of each source that was compared, by `sourceKey`. */
  versions: ReadonlyMap<string, string>;
  revision?: string;
}

export interface Verifying {
  verify: Settings['verify'];
  tracking: Tracking;
  checked: Checked | undefined;
  now: number;
}

/** It is about the revision and the sources that the status is about. */
function fits({ of, versions }: Checked, { references }: ResyncStatus, { description }: Tracking): boolean {
  const isSameVersion = ({ resourceVersion, ...source }: ResyncStatus['references'][number]) =>
    resourceVersion === (versions.get(sourceKey(source)) ?? resourceVersion);
  return of === description.deployed && references.every(isSameVersion);
}

/** For an owner with nothing undelivered. `due` asks for a look at it. */
export function verifyAtRest(
  status: ResyncStatus,
  { verify, tracking, checked, now }: Verifying,
): { status: ResyncStatus; due: boolean } {
  const { helm, deployed } = tracking.description;
  if (verify === 'off' || !helm) return { status: { ...status, verification: undefined }, due: false };
  const known = status.verification;
  const isSettled = known?.verdict === 'Current' || known?.of === deployed;
  if (deployed === undefined || isSettled) return { status, due: false };
  if (!checked || !fits(checked, status, tracking)) return { status, due: true };
  const verification = { ...findingOf(checked, status, tracking), at: timestamp(now), of: deployed };
  return { status: { ...status, verification }, due: false };
}

function findingOf(
  { verdict, reason, message, remedy }: Checked,
  { references }: ResyncStatus,
  { excluded }: Tracking,
) {
  if (verdict === 'Stale' && (excluded.length > 0 || references.some(({ ignored }) => ignored))) {
    const why = 'One of them is excluded or ignored, so that may be meant.';
    return { verdict: 'Unknown' as const, reason: REASONS.sourceIgnored, message: `${message} ${why}` };
  }
  return { verdict, reason, message: remedy ? `${message} ${remedy}` : message };
}

export function summaryIfStale(status: ResyncStatus): StatusSummary | undefined {
  if (status.verification?.verdict !== 'Stale') return undefined;
  const advice =
    status.repaired === contentHashOf(status)
      ? 'A repair has not mended that.'
      : 'Run "gitops-resync trigger --stale" to resync it.';
  const message = `${status.verification.message} ${advice} "gitops-resync audit" names the values.`;
  return { phase: 'Blocked', reason: REASONS.stale, message };
}

/** The status with a request that repairs it, if one is to be made: once for each content. */
export function withRepair(
  status: ResyncStatus,
  { verify, tracking, now }: Verifying,
  newToken: () => string,
): ResyncStatus | undefined {
  const { verdict, of } = status.verification ?? {};
  if (verify !== 'repair' || verdict !== 'Stale' || of !== tracking.description.deployed) return undefined;
  const repaired = contentHashOf(status);
  if (status.repaired === repaired) return undefined;
  const at = timestamp(now);
  const causes = distinct(tracking.references.filter(({ passive }) => !passive));
  const request = {
    token: newToken(),
    causes,
    since: at,
    burstAt: at,
    changedAt: at,
    forced: true,
    repair: true,
    unnoted: true,
  };
  return { ...status, repaired, request, history: withChanges(status, [], 'Repair', now) };
}

/** For a request that we hold back, and that the tool may deliver by itself. */
export function verifyHeld(
  status: ResyncStatus,
  { verify, tracking, checked }: Verifying,
): { status: ResyncStatus; due: boolean; done?: Done } {
  const { request } = status;
  const { deployed } = tracking.description;
  if (
    verify === 'off' ||
    !request ||
    request.manual ||
    deployed === undefined ||
    request.lackedBy === deployed
  )
    return { status, due: false };
  // No tool reads a declared source of its own accord, and no release shows one.
  const causes = new Set([...request.causes, ...status.references.filter(isUndelivered)].map(sourceKey));
  if (tracking.references.some((reference) => reference.declared && causes.has(sourceKey(reference))))
    return { status, due: false };
  if (!checked || !fits(checked, status, tracking)) return { status, due: true };
  if (checked.verdict !== 'Current')
    return { status: withRequest(status, { lackedBy: deployed }), due: false };
  const message = `The tool has deployed the change by itself, although it was held here. ${checked.message}`;
  return {
    status,
    due: false,
    done: { action: 'done', reason: 'Deployed', message, revision: checked.revision },
  };
}
