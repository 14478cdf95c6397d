// Gathers what is known of one container's use of one source, and has it judged.
import { sourceKey } from '../api/keys.ts';
import type { Collected } from '../collect/collect.ts';
import type { SourceEntry } from '../collect/estate.ts';
import type { NamespaceContents } from '../collect/namespace-contents.ts';
import { recordedBy, type ReleaseHistory } from '../collect/owner-visit.ts';
import type { FoundWorkload } from '../collect/workloads.ts';
import { consumes } from '../api/digest.ts';
import { changesIn } from '../api/timeline.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { once } from '../runtime/remembered.ts';
import {
  type DatedVersion,
  judgeReading,
  MARGIN,
  orderOf,
  PODS_NEWER,
  type Reading,
} from '../verify/container.ts';
import type { Finding } from '../verify/finding.ts';
import { SECOND, Witnesses, type WriteBounds } from '../verify/last-write.ts';
import { hasRestarts, isMadeFrom, type Pod, type StartedContainer, type Use } from '../verify/pod.ts';
import { LONGEST_PAST } from '../verify/past.ts';
import { keyOf, type Rendering, timelineOfRevisions } from '../verify/rendering.ts';
import { differingKeys, type SourceVersion } from '../verify/source-version.ts';
import { type Recorded, type Timeline, timelineOfRecord } from '../verify/timeline.ts';
import { judgeNodeCache } from './node-cache.ts';

const MOST_VERSIONS = 8;

export interface ContainerUse {
  workload: FoundWorkload;
  pod: Pod;
  container: StartedContainer;
  use: Use;
  entry: SourceEntry;
}

export class Readings {
  readonly #now: number;
  /** What the records keep of each source, by the cluster's name and `sourceKey`. */
  readonly #recorded = new Map<string, Map<string, Recorded>>();
  readonly #timelines = new Map<SourceEntry, Timeline[]>();
  readonly #witnesses = new Map<NamespaceContents, Witnesses>();
  readonly #releases: ReleaseHistory[];
  readonly #workloads: FoundWorkload[];

  constructor({ estate: { inspector, sources }, workloads }: Collected) {
    this.#workloads = workloads;
    this.#now = inspector.clock.now();
    this.#releases = [...new Set([...sources.values()].flatMap(({ renderer }) => renderer?.release ?? []))];
    for (const owner of inspector.owners) {
      const cluster = owner.tracking?.description.cluster;
      // The records of a source's many readers say the same, so one of each timeline is enough.
      for (const stored of owner.elsewhere && !cluster ? [] : recordedBy(owner)) {
        const id = [stored.key, stored.except, stored.binary, stored.since, stored.resourceVersion].join();
        const known = once(
          this.#recorded,
          `${cluster?.name ?? ''} ${sourceKey(stored)}`,
          () => new Map<string, Recorded>(),
        );
        if (!((known.get(id)?.watchedFrom ?? Infinity) < (stored.watchedFrom ?? Infinity)))
          known.set(id, stored);
      }
    }
  }

  /** What the records and its release's revisions show of a source's past. */
  timelinesOf(entry: SourceEntry, live: SourceVersion | undefined): Timeline[] {
    return once(this.#timelines, entry, () => {
      const { cluster, source, node, renderer } = entry;
      const records = this.#recorded.get(`${cluster.ref?.name ?? ''} ${sourceKey(source)}`)?.values() ?? [];
      const { revisions, mayBeUndone } = renderer?.release ?? {};
      const rendered = revisions && live && timelineOfRevisions(revisions, keyOf(node), live);
      return [
        ...[...records].flatMap((stored) => timelineOfRecord(stored, live) ?? []),
        ...(rendered ? [{ ...rendered, mayBeUndone }] : []),
      ];
    });
  }

  /** When a source was last written, as the other writes in its namespace date it. */
  boundsOf({ cluster, node }: SourceEntry, live: SourceVersion): WriteBounds {
    const neighbour = this.#workloads.find(
      (each) => each.cluster === cluster && each.node.namespace === node.namespace,
    );
    return (neighbour ? this.#witnessesIn(neighbour) : new Witnesses([])).boundsOf(live);
  }

  /** A container that starts later gets its variables anew, but its files as the node has last written them. */
  async judgeWaiting(given: ContainerUse): Promise<Finding> {
    const { container, entry, use } = given;
    const live = await entry.cluster.source(entry.source);
    if (!live) return PODS_NEWER;
    const mayLag = use.via !== 'env' && (live.at ?? Infinity) + MARGIN.volume > this.#now;
    if (mayLag) return this.judge({ ...given, container: { ...container, startedAt: this.#now } });
    return (await judgeNodeCache(given, live, this.timelinesOf(entry, live), this.#now)) ?? PODS_NEWER;
  }

  async judge(given: ContainerUse): Promise<Finding> {
    const { workload, pod, container, use, entry } = given;
    const live = await entry.cluster.source(entry.source);
    const timelines = this.timelinesOf(entry, live);
    // Nothing shows that it ever existed.
    if (!live && use.optional && !entry.holdsCredential && timelines.length === 0) return PODS_NEWER;
    const witnesses = this.#witnessesIn(workload);
    const dated = (version: SourceVersion): DatedVersion => ({
      ...version,
      bounds: witnesses.boundsOf(version),
    });
    const reading: Reading = {
      ...{ pod, container, use, timelines, now: this.#now },
      source: sourceKey(entry.source),
      versions: live ? [dated(live)] : [],
      followsContent: live && isShownByOrigin(given, live, timelines),
      sharesRun: live && sharesRun(given, live),
    };
    const first = judgeReading(reading);
    let { finding } = first;
    const { past } = entry.cluster.connection;
    if (!first.isExact && live && dated(live).bounds.before > this.#now - LONGEST_PAST) {
      const versions: DatedVersion[] = [];
      for (let version: SourceVersion | undefined = live; version && versions.length < MOST_VERSIONS;) {
        const precedes = compareVersions(pod.resourceVersion, version.resourceVersion) < 0;
        const then = precedes
          ? 'running'
          : await past.containerAt(version, workload.node.namespace, pod, container);
        versions.push({ ...dated(version), then });
        const isSettled = orderOf(reading, versions.at(-1) as DatedVersion) === 'after';
        version = isSettled ? undefined : await past.previous(entry.source, version);
      }
      ({ finding } = judgeReading({ ...reading, versions }));
    }
    if (finding.verdict !== 'Current' || !live || use.via === 'mount') return finding;
    return (await judgeNodeCache(given, live, timelines, this.#now)) ?? finding;
  }

  #witnessesIn({ contents, cluster, node }: FoundWorkload): Witnesses {
    return once(this.#witnesses, contents, () => {
      const isHere = ({ place }: ReleaseHistory) =>
        place.cluster === cluster && place.namespace === node.namespace;
      return new Witnesses([
        ...contents.writes,
        ...this.#releases.filter(isHere).flatMap(({ writes }) => writes),
      ]);
    });
  }
}

/** Whether what has made the pod shows that it has the present content, where times alone might not. */
function isShownByOrigin(given: ContainerUse, live: SourceVersion, timelines: Timeline[]): boolean {
  const { workload, container, entry, use } = given;
  const { renderer } = entry;
  if (wasRolledFor(given, live)) return true;
  const isAsRendered = timelines.some(({ mayBeUndone }) => mayBeUndone !== undefined);
  if (!renderer?.release || !isAsRendered) return false;
  const { revisions, sourcesAsNowUntil, mayBeUndone } = renderer.release;
  // Helm no longer keeps the revision that it started under, but that was built from the sources as they are again.
  const oldest = revisions.at(-1);
  const isFromBefore =
    container.startedAt + 5 * SECOND < Math.min(sourcesAsNowUntil, oldest?.deployedAt ?? NaN);
  if (mayBeUndone && isFromBefore && oldest?.revision !== 1 && use.via !== 'volume') return true;
  return workload.reached?.renderer === renderer && followsContent(revisions, given, live);
}

/** The tool that wrote the source gave the workload a new template in that second or later, as for a checksum. */
function sharesRun({ workload, entry, pod }: ContainerUse, { at = Infinity }: SourceVersion): boolean {
  const { template, createdAt = NaN } = workload.pods.find((each) => each.pod === pod)?.revision ?? {};
  if (!entry.renderer?.applier || workload.reached?.renderer !== entry.renderer || !template) return false;
  const earlier = workload.revisions.filter((revision) => revision.createdAt < createdAt);
  const previous = earlier.sort((a, b) => b.createdAt - a.createdAt)[0]?.template;
  // A restart by hand changes nothing that `isMadeFrom` compares.
  return createdAt >= at && !(previous && isMadeFrom(previous, workload.holder?.template ?? template));
}

/** Our own rollout came after the write that the record has seen, be it in the same second. */
function wasRolledFor({ workload, entry, pod }: ContainerUse, live: SourceVersion): boolean {
  const { phase, lastResync, references = [] } = workload.owner?.record?.status ?? {};
  const stored = references.find((each) => sourceKey(each) === sourceKey(entry.source) && !each.ignored);
  const changedAt = stored?.resourceVersion === live.resourceVersion ? changesIn(stored)?.[0]?.at : undefined;
  if (phase !== 'Current' || lastResync?.reason !== 'Deployed' || changedAt === undefined) return false;
  return (
    changedAt >= (live.at ?? Infinity) &&
    Math.min(Date.parse(lastResync.at), pod.createdAt + SECOND - 1) >= changedAt &&
    hasRestarts(pod, workload.holder?.template ?? pod) &&
    !pod.terminating &&
    compareVersions(pod.resourceVersion, live.resourceVersion) > 0
  );
}

/** Helm applies sources before workloads, so a template that came with the content, or after it, proves the order. */
function followsContent(
  history: Rendering[],
  { workload, entry, use, pod }: ContainerUse,
  live: SourceVersion,
): boolean {
  const hasContent = ({ objects }: Rendering) => {
    const content = objects.get(keyOf(entry.node))?.content;
    return (
      content !== undefined && !differingKeys(content, live.content).some((key) => consumes(use, key, false))
    );
  };
  const madePod = ({ objects }: Rendering) => {
    const template = objects.get(keyOf(workload.reached?.name ?? workload.node))?.template;
    return template !== undefined && isMadeFrom(pod, template);
  };
  const other = history.findIndex((revision) => !hasContent(revision));
  const [same, earlier] = other < 0 ? [history, []] : [history.slice(0, other), history.slice(other)];
  const first = same.at(-1);
  if (!first || (earlier.length === 0 && first.revision > 1)) return false;
  // A hook's pod starts before the release's sources are written.
  const isHook = first.objects.get(keyOf(workload.node))?.hook;
  // One more second is for the tool's clock.
  return (
    !isHook &&
    pod.createdAt + 2 * SECOND > first.deployedAt &&
    same.some(madePod) &&
    !earlier.some((revision) => !hasContent(revision) && madePod(revision))
  );
}
