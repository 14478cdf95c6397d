// What is known of each named source itself: when it changed, and when its provider was last asked.
import { sourceKey } from '../api/keys.ts';
import type { Estate, SourceEntry } from '../collect/estate.ts';
import { SetupError } from '../runtime/errors.ts';
import { LONGEST_PAST } from '../verify/past.ts';
import { SECOND } from '../verify/last-write.ts';
import { changedKeys, type SourceVersion } from '../verify/source-version.ts';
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

async function lastChangeOf(
  entry: SourceEntry,
  readings: Readings,
  { inspector }: Estate,
  keys: string[] | undefined,
): Promise<Pick<RootFacts, 'writtenAt' | 'changed' | 'wasRewritten'>> {
  const live = await entry.cluster.source(entry.source).catch(() => undefined);
  if (!live) return {};
  const isMeant = (changed: string[]) => changed.some((key) => keys?.includes(key) ?? true);
  const written = { writtenAt: live.dataWrittenAt, wasRewritten: live.dataWrittenAt !== live.createdAt };
  const ends = readings
    .timelinesOf(entry, live)
    .flatMap(({ periods }) => periods.find(({ changed }) => isMeant(changed))?.before ?? []);
  if (ends.length > 0) return { ...written, writtenAt: Math.max(...ends) - SECOND, changed: true };

  const { past } = entry.cluster.connection;
  let version: SourceVersion = live;
  for (
    let step = 0;
    step < MOST_VERSIONS && (version.at ?? Infinity) > inspector.clock.now() - LONGEST_PAST;
    step++
  ) {
    const previous = await past.previous(entry.source, version).catch(() => undefined);
    if (!previous) break;
    const changed = changedKeys(previous, version, { binary: true });
    // The removal of a key leaves no time.
    const isDated =
      changed.some((key) => version.content.has(key)) && (version.at ?? 0) >= (previous.at ?? 0);
    if (isMeant(changed))
      return { wasRewritten: true, changed: true, writtenAt: isDated ? version.at : undefined };
    version = previous;
  }
  const { dataWrittenAt: writtenAt, createdAt } = version;
  return { writtenAt, wasRewritten: writtenAt !== createdAt, changed: entry.hasChanged };
}
