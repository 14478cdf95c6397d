// What is known of each named source itself: when it changed, and when its provider was last asked.
import { sourceKey } from '../api/keys.ts';
import type { Estate, SourceEntry } from '../collect/estate.ts';
import { SetupError } from '../runtime/errors.ts';
import { LONGEST_PAST } from '../verify/past.ts';
import { SECOND } from '../verify/last-write.ts';
import { changedKeys, shortHash, type SourceVersion } from '../verify/source-version.ts';
import type { RootFacts } from './conclusion.ts';
import type { Readings } from './readings.ts';

const MOST_VERSIONS = 8;

export async function factsOf(
  estate: Estate,
  root: SourceEntry,
  readings: Readings,
  keys: string[] | undefined,
): Promise<RootFacts> {
  const { graph, sources, producers } = estate;
  const { node, cluster, source } = root;
  const isCredential = (id: string) =>
    sources.get(id)?.holdsCredential ?? graph.nodes.get(id)?.role !== 'owner';
  const above = graph.above([node.id], ({ from, type }) => type !== 'renders' && isCredential(from));
  const members = graph.below(above);
  const live = await cluster.source(source).catch(() => null);
  if (live === undefined && members.size === 1)
    throw new SetupError(`${sourceKey(source)} does not exist, and nothing reads it: check the name and -n`);
  const missing = keys?.find((key) => live && !live.content.has(key));
  if (missing) throw new SetupError(`${sourceKey(source)} has no key "${missing}": check --key`);

  // With none here, those of its name in the other clusters stand for it.
  const namesakes = graph
    .edgesFrom(node.id)
    .flatMap(({ knownBy, to }) => (knownBy === 'name' && sources.get(to)) || []);
  const changes = await Promise.all(
    (live ? [root] : namesakes).map((entry) => lastChangeOf(entry, readings, estate, keys)),
  );
  const asked = [...members]
    .flatMap((id) => producers.get(id) ?? [])
    .filter(({ credentialKeys }) => credentialKeys.size > 0);
  return {
    id: node.id,
    members: [...members],
    ...changes.sort((a, b) => (a.writtenAt ?? 0) - (b.writtenAt ?? 0))[0],
    providerAskedAt:
      asked.length > 0
        ? Math.min(...asked.map(({ production }) => production.syncedAt ?? -Infinity))
        : undefined,
  };
}

type LastChange = Omit<RootFacts, 'id' | 'members' | 'providerAskedAt'>;

async function lastChangeOf(
  entry: SourceEntry,
  readings: Readings,
  estate: Estate,
  keys: string[] | undefined,
): Promise<LastChange> {
  const live = await entry.cluster.source(entry.source).catch(() => undefined);
  if (!live) return {};
  const isMeant = (changed: string[]) => changed.some((key) => keys?.includes(key) ?? true);
  const seen = lastChangeIn(await recentVersions(entry, live, estate), isMeant);
  const timelines = readings.timelinesOf(entry, live).map(({ periods }) => {
    const last = periods.findIndex(({ changed }) => isMeant(changed));
    return {
      before: periods[last]?.before,
      wentBack: last >= 0 && periods.slice(last).some(({ changed }) => !isMeant(changed)),
    };
  });
  const isProduced = estate.graph.edgesTo(entry.node.id).some(({ type }) => type === 'writes');
  const ends = timelines.flatMap(({ before }) => before ?? []);
  return {
    ...seen,
    writtenAt:
      seen.changed && seen.writtenAt
        ? seen.writtenAt
        : ends.length > 0
          ? Math.max(...ends) - SECOND
          : seen.writtenAt,
    changed: seen.changed ?? (ends.length > 0 || entry.hasChanged),
    // A producer dates each of its writes, and the past has shown those that it covers.
    mayBeWrittenUntil: isProduced || seen.changed ? undefined : readings.boundsOf(entry, live).before,
    wentBack: seen.wentBack || timelines.some(({ wentBack }) => wentBack),
  };
}

/** Newest first, as far as the API server still has them. */
async function recentVersions({ cluster, source }: SourceEntry, live: SourceVersion, { inspector }: Estate) {
  const versions = [live];
  for (const version of versions) {
    const isRecent = (version.at ?? Infinity) > inspector.clock.now() - LONGEST_PAST;
    // The content before the last change, and the one before that, tell all that is asked here.
    const contents = new Set(versions.map(({ content }) => JSON.stringify([...content])));
    if (!isRecent || versions.length > MOST_VERSIONS || contents.size > 2) break;
    const previous = await cluster.connection.past.previous(source, version).catch(() => undefined);
    if (previous) versions.push(previous);
  }
  return versions;
}

function lastChangeIn(versions: SourceVersion[], isMeant: (keys: string[]) => boolean): LastChange {
  const live = versions[0] as SourceVersion;
  const differing = versions.map((version) => changedKeys(version, live, { binary: true }));
  const index = differing.findIndex(isMeant);
  const [version = live, previous] = index < 0 ? [versions.at(-1)] : [versions[index - 1], versions[index]];
  if (!previous)
    return { writtenAt: version.dataWrittenAt, wasRewritten: version.dataWrittenAt !== version.createdAt };
  const changed = differing[index] ?? [];
  // The removal of a key leaves no time.
  const isDated = changed.some((key) => version.content.has(key)) && (version.at ?? 0) >= (previous.at ?? 0);
  const replaced = changed
    .filter((key) => isMeant([key]) && live.content.has(key))
    .map((key) => previous.content.get(key));
  return {
    ...{ changed: true, wasRewritten: true, writtenAt: isDated ? version.at : undefined },
    wentBack: differing.slice(index).some((keys) => !isMeant(keys)),
    keptIn: changed.find(
      (key) =>
        live.content.has(key) &&
        live.content.get(key) !== shortHash('') &&
        replaced.includes(live.content.get(key)),
    ),
  };
}
