// Owners that leave no values behind. Their verdict is Current or Unknown: the changed key may be one that they never use.
import type { Reference } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { current, type Finding, FINDINGS, unknown } from './finding.ts';
import { howToDate, SECOND, Witnesses, type Write, writtenBefore } from './last-write.ts';
import type { Reader } from './reader.ts';
import { versionOf } from './source-version.ts';
import { stableFrom, timelineOfRecord } from './timeline.ts';

/** A tool reports a run this soon after its end. */
const REPORTED_WITHIN = 5 * SECOND;

export const RAN_SINCE = current(
  FINDINGS.ranSince,
  'Its last successful run began after its sources last changed.',
);

export interface Run {
  references: Reference[];
  status: ResyncStatus | undefined;
  /** A time at which its record is known to have existed. */
  watchedFrom?: number;
  /** When the tool's last successful run began and ended. */
  startedAt: number | undefined;
  endedAt: number | undefined;
  /** The last write to the object that reports the run. */
  reported: Write;
  /** Whether the adapter's `Applied` means that the tool applied anything. */
  appliedCounts: boolean;
}

export interface JudgedRun {
  finding: Finding;
  versions: Map<string, string>;
}

export async function judgeRun(run: Run, reader: Reader): Promise<JudgedRun> {
  const versions = new Map<string, string>();
  const sources = [];
  for (const reference of run.references.filter(({ passive }) => !passive)) {
    const object = await reader.source(reference);
    versions.set(sourceKey(reference), object?.metadata.resourceVersion ?? '');
    sources.push({ reference, ...datesOf(run, reference, object && versionOf(reference.kind, object)) });
  }
  const found = (finding: Finding) => ({ versions, finding });
  if (sources.length === 0)
    return found(current(FINDINGS.noSources, 'What it deploys depends on no Secret or ConfigMap.'));
  // The tool's clock is not the API server's.
  const unproven = sources.find(({ stable }) => !(stable + SECOND <= (run.startedAt ?? -Infinity)));
  if (!unproven) return found(RAN_SINCE);
  const resyncedAt = lastResyncOf(run);
  if (sources.every(({ recorded }) => recorded - SECOND <= resyncedAt))
    return found(current(FINDINGS.resynced, 'Its record shows a resync after its sources last changed.'));
  return found(doubtAbout(run, sourceKey(unproven.reference), unproven.isUndated));
}

/** From when on the reference's content has been as it is: by the record alone, and by all that is known. */
function datesOf(run: Run, reference: Reference, live: ReturnType<typeof versionOf> | undefined) {
  const { status, watchedFrom, reported, endedAt = -Infinity } = run;
  const stored = (status?.references ?? []).filter((each) => sourceKey(each) === sourceKey(reference));
  const recorded = Math.min(
    ...stored
      .flatMap((each) => timelineOfRecord({ ...each, watchedFrom }, live) ?? [])
      .map((timeline) => stableFrom(timeline, reference, live)),
  );
  if (live) {
    const written = writtenBefore(live, new Witnesses([reported]).boundsOf(live), endedAt + REPORTED_WITHIN);
    return { recorded, stable: Math.min(recorded, written), isUndated: live.at === undefined };
  }
  // Nothing tells when an optional source went, unless the record saw it go.
  const stable = reference.optional && !stored.some(({ since }) => since) ? 0 : recorded;
  return { recorded: stable, stable, isUndated: false };
}

function lastResyncOf({ status, appliedCounts }: Run): number {
  const { reason = '', at = '' } = status?.lastResync ?? {};
  const delivered = ['Deployed', 'Unchanged', ...(appliedCounts ? ['Applied'] : [])].includes(reason);
  const settled =
    status?.phase === 'Current' && !status.references.some(({ ignored, requested }) => ignored ?? requested);
  return delivered && settled ? Date.parse(at) : -Infinity;
}

function doubtAbout({ status }: Run, source: string, isUndated: boolean): Finding {
  if (status?.request) {
    const message = `A change has not been delivered to it: its record says ${status.phase}, ${status.reason}.`;
    return unknown(FINDINGS.changeUndelivered, message, status.message);
  }
  const message = `Its tool keeps nothing of what it read, and nothing shows a run since ${source} was last written.`;
  const remedy = 'Have its tool run it again, by its own command or by "gitops-resync trigger".';
  return unknown(FINDINGS.noEvidence, isUndated ? `${message} ${howToDate(source)}` : message, remedy);
}
