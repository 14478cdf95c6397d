// A kubelet stops watching an immutable source, and keeps its content for as long as any of its pods uses it. So after
// the source is created anew, a new pod can get the old content, and hand it on to the next.
import { sourceKey } from '../api/keys.ts';
import type { Controller } from '../collect/namespace-contents.ts';
import { type Finding, FINDINGS, unknown } from '../verify/finding.ts';
import { SECOND } from '../verify/last-write.ts';
import { LONGEST_PAST } from '../verify/past.ts';
import type { Pod, Template } from '../verify/pod.ts';
import { keyOf } from '../verify/rendering.ts';
import { changedKeys, type SourceVersion } from '../verify/source-version.ts';
import type { Timeline } from '../verify/timeline.ts';
import type { ContainerUse } from './readings.ts';

const MOST_STEPS = 8;

export async function judgeNodeCache(
  given: ContainerUse,
  live: SourceVersion,
  timelines: Timeline[],
  now: number,
): Promise<Finding | undefined> {
  const { entry, pod, use } = given;
  const isRecent = live.createdAt > now - LONGEST_PAST;
  if (!live.immutable && !isRecent) return undefined;
  const firstUse = firstUseOf(given, live);
  if (!live.immutable && firstUse === undefined) return undefined;
  const { first, earlier } = isRecent ? await creationOf(given, live) : {};
  const hasChanged =
    live.at === live.createdAt &&
    timelines.some(({ periods }) => periods.some(({ changed }) => changed.length > 0));
  const mayServeEarlier = earlier
    ? earlier.immutable && changedKeys(earlier, live, use).length > 0
    : live.immutable && (hasChanged || (firstUse !== undefined && !hasWaited(given, live, firstUse)));
  if (!mayServeEarlier || (first && (await cameAfterGap(given, pod, first)))) return undefined;
  return unknown(
    FINDINGS.immutable,
    `${sourceKey(entry.source)} was created anew in place of an immutable one, so the node of pod ${pod.name} may serve the earlier content.`,
    'A restart does not help. Give the new one another name, or stop all of its readers on that node at once.',
  );
}

function names({ entry }: ContainerUse, template: Pick<Template, 'uses'> | undefined): boolean {
  return (
    template?.uses.some(({ kind, name }) => kind === entry.source.kind && name === entry.source.name) ?? false
  );
}

/** Since when a pod may have named the source, if that is before it was created. Templates outlast their pods. */
function firstUseOf(given: ContainerUse, { createdAt }: SourceVersion): number | undefined {
  const { pods, controllers } = given.workload.contents;
  const older = [...controllers.values()].filter(
    (each) => each.createdAt < createdAt && each.kind !== 'CronJob',
  );
  const withRevisions = new Set(older.flatMap(({ parents }) => parents.slice(0, 1).map(keyOf)));
  // A workload may have come to name it only since, which its revision of that time shows.
  const named = (each: Controller) => names(given, each.template) && !withRevisions.has(keyOf(each));
  const users = [
    ...pods.filter((pod) => pod.createdAt < createdAt && names(given, pod)),
    ...older.filter(named),
  ];
  return users.length > 0 ? Math.min(...users.map((each) => each.createdAt)) : undefined;
}

/** The very first pod on the node could not start until the source was created, so the node had none. */
function hasWaited(given: ContainerUse, { createdAt }: SourceVersion, firstUse: number): boolean {
  const required = (uses: Template['uses']) =>
    names(given, { uses: uses.filter(({ optional }) => !optional) });
  const onNode = given.workload.contents.pods.filter(({ node }) => node === given.pod.node);
  const readers = onNode.flatMap((pod) =>
    pod.started.filter(({ uses }) => required(uses)).map((it) => ({ pod, ...it })),
  );
  return (
    readers.every(({ startedAt }) => startedAt >= createdAt) &&
    readers.some(
      ({ pod, restarted }) => pod.createdAt < createdAt && pod.createdAt <= firstUse + SECOND && !restarted,
    )
  );
}

/** Whether the node had let go of the source before it got this pod, or a pod that this one has overlapped. */
async function cameAfterGap(
  given: ContainerUse,
  pod: Pod,
  first: SourceVersion,
  depth = 0,
): Promise<boolean> {
  const { past } = given.entry.cluster.connection;
  const neighbours =
    depth < MOST_STEPS &&
    (await past.neighboursAtArrival(given.workload.node.namespace, pod, first.resourceVersion));
  if (!neighbours) return false;
  // They all share the node's one copy, so any of them tells.
  const user = neighbours.find((each) => names(given, each));
  return !user || cameAfterGap(given, user, first, depth + 1);
}

/** The version in which the source was created, and the last one of the source that had its name before. */
async function creationOf({ entry }: ContainerUse, live: SourceVersion) {
  let first = live;
  for (let step = 0; step < MOST_STEPS; step++) {
    const earlier = await entry.cluster.connection.past.previous(entry.source, first);
    if (earlier?.uid !== live.uid) return { first, earlier };
    first = earlier;
  }
  return {};
}
