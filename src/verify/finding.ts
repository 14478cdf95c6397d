import type { Explanation } from '../adapter.ts';
import { messageOf } from '../runtime/errors.ts';

export type Verdict = 'Current' | 'Stale' | 'Unknown';

/** It holds no value and no hash of one. */
export interface Finding extends Explanation {
  verdict: Verdict;
  /** What to do about it. */
  remedy?: string;
  /** The remedy spreads the new value to what still works, which is harmful if that value is bad. */
  redeploys?: boolean;
  /** A request has failed, and may succeed the next time. */
  isPassing?: boolean;
  /** Where a release differs. Key names can be secret, so these are only for whoever could read the sources. */
  paths?: string[];
}

/** The reasons of findings. An adapter's `evidence` adds its own. */
export const FINDINGS = {
  valuesMatch: 'ValuesMatch',
  valuesDiffer: 'ValuesDiffer',
  valuesUnsure: 'ValuesUnsure',
  valuesKept: 'ValuesKept',
  inlineUnreadable: 'InlineValuesUnreadable',
  releaseMissing: 'ReleaseMissing',
  releaseUnreadable: 'ReleaseUnreadable',
  releaseNotDeployed: 'ReleaseNotDeployed',
  sourceMissing: 'SourceMissing',
  keepsChanging: 'KeepsChanging',
  forbidden: 'Forbidden',
  clusterUnreachable: 'ClusterUnreachable',
  notRead: 'NotRead',
  ranSince: 'RanSince',
  resynced: 'Resynced',
  changeUndelivered: 'ChangeUndelivered',
  noEvidence: 'NoEvidence',
  noSources: 'NoSources',
  copyBehind: 'CopyBehind',
  noPods: 'NoPods',
  podsNewer: 'PodsNewer',
  podsOlder: 'PodsOlder',
  oldTemplate: 'OldTemplate',
  olderThanWrite: 'OlderThanWrite',
  mayReread: 'MayReread',
  immutable: 'Immutable',
  edited: 'Edited',
  rolloutUnderWay: 'RolloutUnderWay',
  ownerNotCurrent: 'OwnerNotCurrent',
  sourceNotCurrent: 'SourceNotCurrent',
  deployUnderWay: 'DeployUnderWay',
  oldValueKept: 'OldValueKept',
  valueNotRendered: 'ValueNotRendered',
  notApplied: 'NotApplied',
  notFollowed: 'NotFollowed',
  holdsOldValue: 'HoldsOldValue',
  sameContent: 'SameContent',
  copyDiffers: 'CopyDiffers',
  synced: 'Synced',
  notSynced: 'NotSynced',
  behindSibling: 'BehindSibling',
  behindInput: 'BehindInput',
  pinned: 'Pinned',
  readAtUse: 'ReadAtUse',
  notObservable: 'NotObservable',
  nothingReads: 'NothingReads',
  notChanged: 'NotChanged',
  notLookedAt: 'NotLookedAt',
} as const;

export function unknown(reason: string, message: string, remedy?: string): Finding {
  return { verdict: 'Unknown', reason, message, remedy };
}

export function current(reason: string, message: string): Finding {
  return { verdict: 'Current', reason, message };
}

export function stale(reason: string, message: string, remedy?: string): Finding {
  return { verdict: 'Stale', reason, message, remedy };
}

/** Ends a check early, because a step of it has failed. */
export class CannotTell extends Error {
  readonly finding: Finding;

  constructor(reason: string, message: string, remedy?: string) {
    super(message);
    this.finding = unknown(reason, message, remedy);
  }
}

/** A request that fails ends one verdict, and not the audit. */
export function asFinding(error: unknown): Finding {
  if (error instanceof CannotTell) return error.finding;
  return {
    ...unknown(FINDINGS.notRead, `It could not be read: ${messageOf(error)}.`, 'Try again.'),
    isPassing: true,
  };
}

export async function orUnknown(check: () => Promise<Finding>): Promise<Finding> {
  try {
    return await check();
  } catch (error) {
    if (error instanceof CannotTell) return error.finding;
    throw error;
  }
}

/** The first that is Stale, else the first that is Unknown, else the first. */
export function worstOf<T extends Pick<Finding, 'verdict'>>(findings: T[]): T | undefined {
  const first = (verdict: Verdict) => findings.find((finding) => finding.verdict === verdict);
  return first('Stale') ?? first('Unknown') ?? findings[0];
}
