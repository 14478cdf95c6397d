// Owners that leave no values behind. Their verdict is Current or Unknown: the changed key may be one that they never use.
import type { Reference } from '../adapter.ts';
import { isBinary, keysOf } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { type Finding, FINDINGS } from './finding.ts';
import type { Reader } from './reader.ts';
import { SECOND, stableFrom, timelineOfRecord, writtenBefore } from './timeline.ts';

export interface Run {
  references: Reference[];
  status: ResyncStatus | undefined;
  /** When the tool's last successful run began. */
  startedAt: number | undefined;
  /** Whether the adapter's `Applied` means that the tool applied anything. */
  appliedCounts: boolean;
}

export interface JudgedRun {
  finding: Finding;
  versions: Map<string, string>;
}

export async function judgeRun(run: Run, reader: Reader): Promise<JudgedRun> {
  const { status, startedAt } = run;
  const versions = new Map<string, string>();
  const sources = [];
  for (const reference of run.references.filter(({ passive }) => !passive)) {
    const object = await reader.source(reference);
    versions.set(sourceKey(reference), object?.metadata.resourceVersion ?? '');
    const keys = object ? keysOf(object).map((key) => ({ key, binary: isBinary(object, key) })) : [];
    const stored = (status?.references ?? []).filter((each) => sourceKey(each) === sourceKey(reference));
    const recorded = Math.min(
      ...stored
        .flatMap((each) => timelineOfRecord(each, object) ?? [])
        .map((timeline) => stableFrom(timeline, reference, keys)),
    );
    // Nothing tells when an optional source went, unless the record saw it go.
    const written = object
      ? writtenBefore(object)
      : reference.optional && !stored.some(({ since }) => since)
        ? 0
        : Infinity;
    sources.push({
      reference,
      recorded: object ? recorded : Math.min(recorded, written),
      stable: Math.min(recorded, written),
    });
  }
  const current = (reason: string, message: string): JudgedRun => ({
    versions,
    finding: { verdict: 'Current', reason, message },
  });
  if (sources.length === 0)
    return current(FINDINGS.noSources, 'What it deploys depends on no Secret or ConfigMap.');
  // The tool's clock is not the API server's.
  const unproven = sources.find(({ stable }) => !(stable + SECOND <= (startedAt ?? -Infinity)));
  if (!unproven)
    return current(FINDINGS.ranSince, 'Its last successful run began after its sources last changed.');
  const resyncedAt = lastResyncOf(run);
  if (sources.every(({ recorded }) => recorded - SECOND <= resyncedAt))
    return current(FINDINGS.resynced, 'Its record shows a resync after its sources last changed.');
  return { versions, finding: doubtAbout(run, sourceKey(unproven.reference)) };
}

function lastResyncOf({ status, appliedCounts }: Run): number {
  const { reason = '', at = '' } = status?.lastResync ?? {};
  const delivered = ['Deployed', 'Unchanged', ...(appliedCounts ? ['Applied'] : [])].includes(reason);
  const settled =
    status?.phase === 'Current' && !status.references.some(({ ignored, requested }) => ignored ?? requested);
  return delivered && settled ? Date.parse(at) : -Infinity;
}

function doubtAbout({ status }: Run, source: string): Finding {
  if (status?.request) {
    const message = `A change has not been delivered to it: its record says ${status.phase}, ${status.reason}.`;
    return { verdict: 'Unknown', reason: FINDINGS.changeUndelivered, message, remedy: status.message };
  }
  const message = `Its tool keeps nothing of what it read, and nothing shows a run since ${source} was last written.`;
  return {
    verdict: 'Unknown',
    reason: FINDINGS.noEvidence,
    message,
    remedy: 'Resync it with "gitops-resync trigger".',
  };
}
