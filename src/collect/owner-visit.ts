// The finding on one owner, and what it has rendered. Values do not outlast the visit.
import type { Evidence, ReleaseEvidence, RunEvidence, Source, View } from '../adapter.ts';

import { sourceKey } from '../api/keys.ts';
import { intact } from '../api/resource.ts';
import { reduceObject } from '../cache/objects.ts';
import type { GraphNode } from '../graph/model.ts';
import { type Rendered, renderedBy } from '../helm/manifest.ts';
import type { Owner } from '../inspect/owner.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { Needle, needlesIn } from '../search/forms.ts';
import { isSearchable } from '../search/parts.ts';
import { type Applied, appliedOf, type Applier } from '../verify/applied.ts';
import { asFinding, type Finding, FINDINGS, unknown, worstOf } from '../verify/finding.ts';
import { SECOND, type Write } from '../verify/last-write.ts';
import { Reader, type Readers, type StoredRelease } from '../verify/reader.ts';
import { SuppliedValues } from '../verify/rendered-values.ts';
import {
  isSource,
  keyOf,
  type ObjectName,
  type RenderedObject,
  type Rendering,
  renderingOf,
} from '../verify/rendering.ts';
import { RAN_SINCE } from '../verify/runs.ts';
import { asNowUntil, type Recorded, showsRevert, timelineOfRecord } from '../verify/timeline.ts';
import { type Inspection, inspectOwner, verifyOwner } from '../verify/verifier.ts';
import type { Cluster } from './cluster.ts';
import type { Estate } from './estate.ts';
import type { FoundOwner } from './owners.ts';

/** Helm keeps 10 by default, Flux 5 and Fleet 2. */
const MOST_REVISIONS = 10;
const REVISIONS_AT_ONCE = 5;

/** An owner, as what it has rendered needs to know it. */
export interface Renderer {
  node: GraphNode;
  finding: Finding;
  release?: ReleaseHistory;
  applier?: Applier;
}

export interface ReleaseHistory {
  /** Newest first. */
  revisions: Rendering[];
  /** Where Helm's own Secrets are, and the writes to them. */
  place: { cluster: Cluster; namespace: string };
  writes: Write[];
  /** From the install until this time, its record shows the sources as they are now. */
  sourcesAsNowUntil: number;
  /** Its sources have gone back to earlier content, perhaps to that of a revision which is no longer kept. */
  mayBeUndone: boolean;
}

export interface RenderedName extends Omit<ObjectName, 'group'> {
  group?: string;
  finding?: Finding;
  former?: boolean;
  /** It is a custom resource, and has a value that has changed. */
  carriesChange?: boolean;
}

export interface Visit extends Omit<Renderer, 'node'> {
  /** Where it has deployed to, and what. */
  target?: Cluster;
  objects: RenderedName[];
  knownBy?: 'manifest' | 'inventory';
  /** Its own metadata, and whether it has deployed its spec. These count if another owner renders it. */
  applied?: Applied;
  unapplied?: string;
  /** It was written during this round, so what had been read of its objects by then may be out of date. */
  hasMoved?: boolean;
  /** The `sourceKey` of each source whose change its revisions show. */
  changedSources?: string[];
}

export function watchedFrom({ record }: Owner): number | undefined {
  return Date.parse(record?.readyChangedAt ?? '') || undefined;
}

export function recordedBy(owner: Owner | undefined): Recorded[] {
  return (
    owner?.record?.status.references.map((stored) => ({ ...stored, watchedFrom: watchedFrom(owner) })) ?? []
  );
}

/** With `confirm`, Stale needs a second look that agrees. */
export async function visitOwner(estate: Estate, found: FoundOwner, confirm: boolean): Promise<Visit> {
  const { id, type, owner } = found;
  if (!type) {
    const message = 'No adapter of this command knows its kind.';
    return { finding: unknown(FINDINGS.notRead, message, "Pass the controller's --config."), objects: [] };
  }
  if (type.informer.api && !owner) found.home.dependOn(type.informer.api, id.namespace);
  const reach = (cluster: FoundOwner['sourcesIn']) =>
    estate.reach(cluster && cluster.name === found.sourcesIn?.name ? found.sourcesIn : cluster, found.home);
  const readers: Readers = {
    home: homeOf(estate, found),
    of: async (cluster) => (await reach(cluster)).reader,
  };
  const inspection = await (confirm ? verifyOwner : inspectOwner)(
    {
      ...{ id, type, view: await viewOf(found, readers) },
      declared: found.references.filter(({ declared }) => declared),
      status: owner?.record?.status,
      watchedFrom: owner && watchedFrom(owner),
    },
    { readers, clock: estate.inspector.clock, limits: 'command' },
  );
  const { object, evidence, release } = inspection;
  const finding = (await ranAfterWrites(found, inspection).catch(() => false))
    ? RAN_SINCE
    : inspection.finding;
  const visit = {
    finding,
    objects: [],
    applied: object && appliedOf(object),
    hasMoved: object?.metadata.resourceVersion !== found.listedVersion,
  };
  try {
    if (!hasRendered(evidence, release)) return visit;
    const target = await reach(evidence.type === 'run' ? evidence.objectsIn : evidence.releaseIn);
    const places = { found, target, sources: await reach(found.sourcesIn) };
    const more =
      evidence.type === 'run'
        ? await visitRun(evidence, places)
        : await visitRelease(evidence, release as StoredRelease, places);
    return { ...visit, ...more, target, finding: worstOf([finding, more.finding ?? finding]) ?? finding };
  } catch (error) {
    return { ...visit, finding: worstOf([finding, asFinding(error)]) ?? finding };
  }
}

/** Where times do not tell: the tool was idle at the moment of the last write to a source, and has succeeded since. */
async function ranAfterWrites(
  found: FoundOwner,
  { finding, evidence, description, versions }: Inspection,
): Promise<boolean> {
  const { id, type, home, view, sourcesIn, owner } = found;
  const { api } = type?.informer ?? {};
  const hasRun =
    evidence?.type === 'run' && evidence.startedAt !== undefined && description?.deployed !== undefined;
  if (
    finding.reason !== FINDINGS.noEvidence ||
    !hasRun ||
    !type ||
    !api ||
    sourcesIn ||
    owner?.ownerCluster.remote
  )
    return false;
  const written = [...(versions?.values() ?? [])];
  const last = written.includes('') ? undefined : written.sort(compareVersions).at(-1);
  const then = last && (await home.connection.past.objectAt(api, id.namespace, id.name, last));
  const deployed =
    then &&
    type.kind.describe(intact(reduceObject(type.kind, api.apiVersion, then, undefined, 0)), view).deployed;
  return Boolean(deployed) && deployed !== description.deployed;
}

function hasRendered(
  evidence: Evidence | undefined,
  release: unknown,
): evidence is RunEvidence | ReleaseEvidence {
  return evidence?.type === 'run' || (evidence?.type === 'helm-release' && release !== undefined);
}

function homeOf({ lacked }: Estate, { owner, home }: FoundOwner): Reader {
  if (!owner?.ownerCluster.remote) return home.reader;
  const onForbidden = (permission: string) => lacked.add(permission);
  return new Reader({ client: owner.ownerCluster.client, cluster: 'that holds the owner', onForbidden });
}

/** An audit lists no sources, and an adapter may tell by a copy's marks whether its tool reads that copy. */
async function viewOf({ view, copies, sourcesIn }: FoundOwner, readers: Readers): Promise<View> {
  if (copies.length === 0) return view;
  const marks = new Map<string, Applied['marks']>();
  for (const { copy } of copies) {
    const object = await (await readers.of(sourcesIn)).source(copy);
    if (object) marks.set(sourceKey(copy), appliedOf(object).marks);
  }
  return {
    get: (...args) => view.get(...args),
    find: (...args) => view.find(...args),
    sourceNames: (...args) => view.sourceNames(...args),
    marks: (source) => marks.get(sourceKey(source)),
  };
}

interface Places {
  found: FoundOwner;
  sources: Cluster;
  target: Cluster;
}

async function visitRun(evidence: RunEvidence, { found, sources }: Places): Promise<Partial<Visit>> {
  const { objects, unapplied, skips = {} } = evidence;
  const versions = await Promise.all(found.references.map((source) => sources.source(source)));
  const times = versions.flatMap((version) => (version ? (version.at ?? Infinity) + SECOND : []));
  const sourcesStableFrom = times.length > 0 ? Math.max(...times) : Infinity;
  return { objects, unapplied, knownBy: 'inventory', applier: { skips, sourcesStableFrom } };
}

async function visitRelease(
  name: ReleaseEvidence,
  newest: StoredRelease,
  places: Places,
): Promise<Partial<Visit>> {
  const { objects, unreadable } = renderedBy(newest);
  const supplied = new SuppliedValues(newest, objects);
  for (const source of places.found.references.filter(({ declared }) => declared))
    for (const bytes of await places.sources.values(source)) supplied.addLookedUp(bytes);
  const known = new Map<string, RenderedObject | undefined>();
  const [revisions, writes] = [[renderingOf(newest, objects, known)], [newest.stored]];
  for await (const earlier of earlierRevisions(places.target.reader, name, newest.revision)) {
    supplied.addEarlier(earlier);
    revisions.push(renderingOf(earlier, renderedBy(earlier).objects, known));
    writes.push(earlier.stored);
  }
  const partly = unknown(
    FINDINGS.releaseUnreadable,
    'Part of its manifest cannot be read, so not all that it renders is followed.',
  );
  return {
    finding:
      supplied.judgeManifest(revisions.at(-1)?.revision === 1) ?? (unreadable > 0 ? partly : undefined),
    objects: await judgeRendered(objects, revisions, supplied, places.target),
    knownBy: 'manifest',
    release: {
      revisions,
      writes,
      place: { cluster: places.target, namespace: name.namespace },
      ...(await pastOfSources(newest, places)),
    },
    changedSources: await sourcesHolding(supplied.successors, places),
  };
}

/** Newest first, up to the first that Helm no longer keeps. A few are asked for at a time, to spare round trips. */
async function* earlierRevisions(
  reader: Reader,
  name: ReleaseEvidence,
  newest: number,
): AsyncGenerator<StoredRelease> {
  const wanted = Array.from(
    { length: Math.min(newest, MOST_REVISIONS) - 1 },
    (_, index) => newest - 1 - index,
  );
  while (wanted.length > 0) {
    for (const release of await Promise.all(
      wanted.splice(0, REVISIONS_AT_ONCE).map((each) => reader.release(name, each)),
    )) {
      if (!release) return;
      yield release;
    }
  }
}

function isCustom({ group }: ObjectName): boolean {
  return group.includes('.') && !group.endsWith('.k8s.io');
}

function judgeRendered(
  objects: Rendered[],
  revisions: Rendering[],
  supplied: SuppliedValues,
  target: Cluster,
) {
  const latest = new Map(objects.map((object) => [keyOf(object), object]));
  const earlier = supplied.successors.length > 0 ? revisions.flatMap((each) => [...each.objects]) : [];
  const all = new Map<string, ObjectName>([...earlier, ...latest]);
  const carriers = new Set(supplied.carriers(objects.filter(isCustom)));
  return Promise.all(
    [...all].map(async ([key, { group, kind, namespace, name }]): Promise<RenderedName> => {
      const [object, rendered] = [structuredClone({ group, kind, namespace, name }), latest.get(key)];
      if (!isSource(object))
        return { ...object, former: !rendered, carriesChange: rendered && carriers.has(rendered) };
      const finding = await target.reader
        .source(object)
        .then((live) => live && supplied.judgeLive(object, live, rendered), asFinding);
      return { ...object, finding, former: !rendered };
    }),
  );
}

async function pastOfSources({ firstDeployedAt }: StoredRelease, { found, sources }: Places) {
  const recorded = recordedBy(found.owner);
  const timelines = await Promise.all(
    recorded.map(async (stored) =>
      timelineOfRecord(stored, await sources.source(stored).catch(() => undefined)),
    ),
  );
  const spans = timelines.map((timeline) =>
    timeline ? asNowUntil(timeline, firstDeployedAt + SECOND) : -Infinity,
  );
  return {
    sourcesAsNowUntil: spans.length >= Math.max(found.references.length, 1) ? Math.min(...spans) : -Infinity,
    mayBeUndone: recorded.some(showsRevert),
  };
}

async function sourcesHolding(values: Buffer[], { found, sources }: Places): Promise<string[]> {
  const needles = values.filter(isSearchable).map((value) => new Needle(value));
  const holds = async (source: Source) => {
    const data = needles.length > 0 ? await sources.values(source).catch(() => []) : [];
    return data.some((bytes) => needlesIn(bytes, needles).size > 0) ? sourceKey(source) : [];
  };
  return (await Promise.all(found.references.map(holds))).flat();
}
