// Does a container hold a source's content as it is now? A pod does not show what it read, only when it started.
import { isBinary, keysOf } from '../api/digest.ts';
import { createdAt, lastWrittenAt } from '../kube/managed-fields.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { type Finding, FINDINGS, unknown } from './finding.ts';
import type { Pod, StartedContainer, Use } from './pod.ts';
import type { SourceObject } from './reader.ts';
import { changedSince, SECOND, stableFrom, type Timeline, writtenBefore } from './timeline.ts';

/** For a node's clock and its kubelet's cache. A volume lags by up to two of the kubelet's syncs. */
const MARGIN = { env: 5 * SECOND, subPath: 120 * SECOND, volume: 120 * SECOND };
const MOST_KEYS = 5;
const RESTART = 'Restart its pods.';

/** One container's use of one source, and all that is known of that source's past. */
export interface Reading {
  pod: Pick<Pod, 'name' | 'createdAt' | 'resourceVersion'>;
  container: Omit<StartedContainer, 'uses'>;
  use: Use;
  /** Its `sourceKey`. */
  source: string;
  object: SourceObject | undefined;
  /** A record sees the removal of a key, which leaves no time on the source. */
  recorded: Timeline[];
  revisions?: Timeline;
  /** The pod was made from a template that was applied after the content was. */
  followsContent?: boolean;
  /** What the source was made from has gone back to earlier content, perhaps before `revisions` begin. */
  reverted?: boolean;
  /** A pod on the same node is older than the source, and names it. */
  nodeHadEarlier?: boolean;
}

export const PODS_NEWER: Finding = {
  verdict: 'Current',
  reason: FINDINGS.podsNewer,
  message: 'Its containers started with the content that their sources have now.',
};

export function judgeReading(reading: Reading): Finding {
  const { pod, container, source, object } = reading;
  const who = `Container ${container.name} of pod ${pod.name}`;
  if (object && isNewer(reading, object)) {
    const recreated =
      reading.nodeHadEarlier ||
      timelinesOf(reading).some(({ changes }) => changes.some(({ from }) => from.size > 0));
    if (!object.immutable || !recreated) return PODS_NEWER;
    const message = `${source} is immutable and was created anew, so the node of pod ${pod.name} may serve the earlier one.`;
    return unknown(FINDINGS.immutable, message, 'Give the new one another name.');
  }
  const change = shownChange(reading);
  if (change) {
    const keys = change.keys
      .slice(0, MOST_KEYS)
      .map((key) => `"${key}"`)
      .join(', ');
    const what = `${who} started before ${change.keys.length > 1 ? 'keys' : 'key'} ${keys} of ${source} changed, as ${change.shownBy}.`;
    if (container.done)
      return unknown(FINDINGS.mayReread, `${what} It has ended, but may have left a copy.`, RESTART);
    if (reading.use.via === 'volume')
      return unknown(
        FINDINGS.mayReread,
        `${what} It can read the new content, but nothing shows whether it has.`,
        RESTART,
      );
    return { verdict: 'Stale', reason: FINDINGS.podsOlder, message: what, remedy: RESTART };
  }
  if (!object)
    return unknown(
      FINDINGS.sourceMissing,
      `${source} does not exist, and pod ${pod.name} may hold what it had.`,
      'Create it, and restart the pods.',
    );
  const message = `${who} is not shown to have started after the last write to ${source}, which may or may not have changed what it reads.`;
  return unknown(FINDINGS.olderThanWrite, message, 'Restart its pods to be sure.');
}

function timelinesOf({ recorded, revisions }: Reading): Timeline[] {
  return revisions ? [...recorded, revisions] : recorded;
}

/** Its last status was written before the source was. Unlike times, that does not depend on a node's clock. */
function precedesLastWrite({ pod, object }: Reading): boolean {
  return object !== undefined && compareVersions(pod.resourceVersion, object.metadata.resourceVersion) < 0;
}

function isNewer(reading: Reading, object: SourceObject): boolean {
  const { pod, container, use, recorded, revisions } = reading;
  if (reading.followsContent) return true;
  const keys = keysOf(object).map((key) => ({ key, binary: isBinary(object, key) }));
  const byRecords = Math.min(...recorded.map((timeline) => stableFrom(timeline, use, keys)));
  const byRevisions = revisions ? stableFrom(revisions, use, keys) : Infinity;
  const stable = Math.min(Number.isFinite(byRecords) ? byRecords : writtenBefore(object), byRevisions);
  if (pod.createdAt >= stable) return true;
  if (stable >= writtenBefore(object) && precedesLastWrite(reading)) return false;
  if (container.startedAt >= stable + MARGIN[use.via]) return true;
  // The pod was created in the second of the write, and both clocks say that its container came later.
  if (pod.createdAt + SECOND >= stable && container.startedAt >= stable + SECOND) return true;
  // It could not start without the source, which has had no other content.
  const isAsCreated =
    stable === writtenBefore(object) && lastWrittenAt(object.metadata) === createdAt(object.metadata);
  const wasChanged = timelinesOf(reading).some(
    (timeline) => stableFrom(timeline, use, keys) > timeline.since,
  );
  return isAsCreated && !wasChanged && !use.optional && container.startedAt + SECOND >= stable;
}

function shownChange(reading: Reading): { keys: string[]; shownBy: string } | undefined {
  const { pod, container, use, revisions, reverted } = reading;
  const margin = precedesLastWrite(reading) ? SECOND : MARGIN.env;
  const startedBefore = Math.max(container.startedAt, pod.createdAt) + margin;
  return timelinesOf(reading)
    .filter((timeline) => !(timeline === revisions && reverted && startedBefore < timeline.since))
    .map((timeline) => ({
      keys: changedSince(timeline, use, startedBefore, startedBefore - margin),
      shownBy: timeline.shownBy,
    }))
    .find(({ keys }) => keys.length > 0);
}
