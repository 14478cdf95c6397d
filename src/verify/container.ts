// Does a container hold a source's content as it is now? A pod does not show what it read, only when it started.
import { compareVersions } from '../kube/resource-version.ts';
import { current, type Finding, FINDINGS, stale, unknown } from './finding.ts';
import { howToDate, SECOND, type WriteBounds, writtenBefore } from './last-write.ts';
import type { Pod, StartedContainer, Use } from './pod.ts';
import { changedKeys, type SourceVersion } from './source-version.ts';
import { type Period, periodsOf, type Timeline } from './timeline.ts';

/** For a node's clock and its kubelet's cache. A volume lags by up to two of the kubelet's syncs. */
export const MARGIN = {
  env: 5 * SECOND,
  pull: 0,
  subPath: 120 * SECOND,
  volume: 120 * SECOND,
  mount: Infinity,
};
/** How long a pod takes to become ready: as a rule, and at most. */
const START_UP = { usual: 10 * SECOND, longest: 300 * SECOND };
const MOST_KEYS = 5;
const DOUBTS: Partial<Record<Use['via'], string>> = {
  volume: 'It can read the new content, but nothing shows whether it has.',
  mount: 'Its volume was mounted with these credentials, and may go on using them.',
};

/** A version of the source, and what shows whether the container came before or after it. */
export interface DatedVersion extends SourceVersion {
  bounds: WriteBounds;
  /** The container at the moment of this write, while the API server still has that moment. */
  then?: 'unscheduled' | 'starting' | 'running';
}

/** One container's use of one source, and all that is known of that source's past. */
export interface Reading {
  pod: Pick<Pod, 'name' | 'createdAt' | 'readyAt' | 'resourceVersion'>;
  container: Pick<StartedContainer, 'name' | 'startedAt' | 'done'>;
  use: Use;
  /** Its `sourceKey`. */
  source: string;
  /** The present one first, and then each one before it without a gap. Empty if the source is missing. */
  versions: DatedVersion[];
  timelines: Timeline[];
  /** The pod was made from a template that was applied after the content was. */
  followsContent?: boolean;
  /** Its template came in a run that applies sources first, so within one second the write is the earlier. */
  sharesRun?: boolean;
  now: number;
}

/** `isExact` is false where the order of writes, which the API server keeps for some minutes, could tell more. */
export interface JudgedReading {
  finding: Finding;
  isExact: boolean;
}

export const PODS_NEWER = current(
  FINDINGS.podsNewer,
  'Its containers started with the content that their sources have now.',
);

/** What the container may have read. */
interface Candidates {
  shownBy: string;
  /** For each content, the keys that differ from the present ones. */
  changed: string[][];
  /** It has read one of these. */
  isComplete: boolean;
  /** When the last other content since then was replaced. */
  undoneAt: number;
}

export function judgeReading(reading: Reading): JudgedReading {
  const { pod, container, use, source, versions, timelines, now } = reading;
  const [live] = versions;
  if (use.via === 'pull' || (live && reading.followsContent)) return { finding: PODS_NEWER, isExact: true };
  const byOrder = candidatesByOrder(reading);
  const byTimelines = live ? timelines.flatMap((each) => candidatesIn(each, reading) ?? []) : [];
  const isOrderExact = byOrder.isComplete && versions.some((version) => isProvenAfter(reading, version));
  // A timeline has also seen writes that left no time, so it goes before an order that rests on times.
  const evidence = isOrderExact ? [byOrder] : [...byTimelines, byOrder];
  const shown = evidence.find((each) => isAsNow(each) || isOther(each));
  const isExact = isOrderExact || (shown !== undefined && shown !== byOrder);
  const who = `Container ${container.name} of pod ${pod.name}`;
  const found = (finding: Finding) => ({ finding, isExact });

  if (shown && isAsNow(shown)) {
    if (use.via !== 'volume' || shown.undoneAt + MARGIN.volume <= now) return found(PODS_NEWER);
    const message = `${who} has ${source} mounted, and its files may still have content that was taken back.`;
    return found(unknown(FINDINGS.mayReread, message));
  }
  if (shown) return found(findingOfChange(reading, shown, who));
  if (!live) {
    const message = `${source} does not exist, and pod ${pod.name} may hold what it had.`;
    return found(unknown(FINDINGS.sourceMissing, message, 'Create it, and restart the pods.'));
  }
  const message = `${who} is not shown to have started after the last write to ${source}, which may or may not have changed what it reads.`;
  return found(
    unknown(FINDINGS.olderThanWrite, live.at === undefined ? `${message} ${howToDate(source)}` : message),
  );
}

function isAsNow({ changed, isComplete }: Candidates): boolean {
  return isComplete && changed.every((keys) => keys.length === 0);
}

function isOther({ changed }: Candidates): boolean {
  return changed.length > 0 && changed.every((keys) => keys.length > 0);
}

function findingOfChange({ container, use, source }: Reading, shown: Candidates, who: string): Finding {
  const keys = [...new Set(shown.changed.flat())];
  const quoted = keys.slice(0, MOST_KEYS).map((key) => `"${key}"`);
  const what = `${who} started before ${keys.length > 1 ? 'keys' : 'key'} ${quoted.join(', ')} of ${source} changed, as ${shown.shownBy}.`;
  const doubt = container.done ? 'It has ended, but may have left a copy.' : DOUBTS[use.via];
  return doubt ? unknown(FINDINGS.mayReread, `${what} ${doubt}`) : stale(FINDINGS.podsOlder, what);
}

/** Whether it read its source no earlier than this. The pod's creation is dated by the API server's clock. */
function readAfter({ pod, container, use }: Reading, time: number): boolean {
  return pod.createdAt >= time || container.startedAt >= time + MARGIN[use.via];
}

/** Its last status was written before this version was. Unlike times, that does not depend on a node's clock. */
function precedes({ pod }: Reading, { resourceVersion, then }: DatedVersion): boolean {
  return then === 'running' || compareVersions(pod.resourceVersion, resourceVersion) < 0;
}

function isProvenAfter(reading: Reading, version: DatedVersion): boolean {
  return version.then === 'unscheduled' || reading.pod.createdAt >= version.bounds.before;
}

/** The writes that a pod's start causes end about here. A later one leaves room for a write to the source in between. */
function startUpEndOf({ pod: { readyAt }, container: { startedAt } }: Reading): number {
  const usual = startedAt + START_UP.usual;
  return readyAt <= startedAt + START_UP.longest ? Math.max(usual, readyAt + MARGIN.env) : usual;
}

export function orderOf(reading: Reading, version: DatedVersion): 'before' | 'after' | 'unsure' {
  const { container, use } = reading;
  if (precedes(reading, version)) return 'before';
  if (isProvenAfter(reading, version)) return 'after';
  const written = writtenBefore(version, version.bounds, startUpEndOf(reading));
  if (readAfter(reading, reading.sharesRun ? written - SECOND : written)) return 'after';
  // It could not start without the source, which has had no other content.
  const isAsCreated = version.at === version.createdAt && written <= version.createdAt + SECOND;
  if (isAsCreated && !use.optional && container.startedAt >= version.createdAt) return 'after';
  const earliest = Math.max(version.at ?? -Infinity, version.bounds.notBefore);
  return container.startedAt + MARGIN.env <= earliest ? 'before' : 'unsure';
}

function candidatesByOrder(reading: Reading): Candidates {
  const { versions, use } = reading;
  const shown: Candidates = {
    shownBy: 'its earlier versions show',
    changed: [],
    isComplete: false,
    undoneAt: 0,
  };
  for (const [index, version] of versions.entries()) {
    const order = orderOf(reading, version);
    const changed = changedKeys(version, versions[0] ?? version, use);
    if (order !== 'before') shown.changed.push(changed);
    if (changed.length > 0) shown.undoneAt ||= (versions[index - 1]?.at ?? reading.now) + SECOND;
    if (order === 'after') return { ...shown, isComplete: true };
  }
  return { ...shown, changed: [] };
}

function candidatesIn(timeline: Timeline, reading: Reading): Candidates | undefined {
  const { pod, container, use, versions } = reading;
  const [live] = versions;
  const periods = periodsOf(timeline, use, live);
  if (!periods || !live) return undefined;
  const isBeforeLive = precedes(reading, live);
  const latest = Math.max(container.startedAt, pod.createdAt) + (isBeforeLive ? SECOND : MARGIN.env);
  // A node's clock that is ahead must not outweigh the order of the writes.
  const isAfter = (time: number) =>
    isBeforeLive && time > (live.at ?? Infinity) ? pod.createdAt >= time : readAfter(reading, time);
  const later = periods.filter(({ before }) => !isAfter(before));
  const possible = later.filter(({ notBefore }) => !(notBefore >= latest));
  const isOtherContent = ({ changed }: Period) => changed.length > 0;
  const isComplete = isAfter(timeline.since);
  if (timeline.inexact && possible.some(isOtherContent)) return undefined;
  if (!isComplete && timeline.mayBeUndone) return undefined;
  return {
    shownBy: timeline.shownBy,
    changed: possible.map(({ changed }) => changed),
    isComplete,
    undoneAt: later.find(isOtherContent)?.before ?? 0,
  };
}
