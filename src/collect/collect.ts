// Collects the graph from the clusters: from the names that were asked about up to the provider, and down to the pods.
import type { Inspector } from '../inspect/inspector.ts';
import type { Owner } from '../inspect/owner.ts';
import { ownersOf, type Target } from '../inspect/target.ts';
import type { Connections } from './connections.ts';
import { CredentialWalk } from './credential.ts';
import { Estate, type SourceEntry } from './estate.ts';
import { type CopyIndexes, Indexes } from './indexes.ts';
import { findOtherReaders } from './other-readers.ts';
import { consumedBy, runsPods } from './owners.ts';
import { type Holders, Searches, type SearchOptions } from './searches.ts';
import { Walk, type WalkOptions } from './walk.ts';
import { findWorkloads, type FoundWorkload } from './workloads.ts';

export interface CollectOptions extends Omit<WalkOptions, 'byValue'>, SearchOptions {
  /** The keys of the named sources that are meant. Default: all. */
  keys?: string[];
  /** The other clusters to look at. Default: all. */
  clusters?: string[];
  /** Sources of one name in several clusters differ on purpose. */
  copiesDiffer?: boolean;
  /** Without names, also begin at the workloads that are not tracked. */
  everyReader?: boolean;
}

/** What the rounds of a wait take over from the last full one, since listing it grows with the cluster. */
export interface Carried {
  copies: CopyIndexes;
  holders?: Holders;
}

export interface Collected {
  estate: Estate;
  /** The named sources. */
  roots: SourceEntry[];
  workloads: FoundWorkload[];
  /** Old values in places that nothing runs on. */
  dormant: Searches['dormant'];
}

export async function collect(
  inspector: Inspector,
  connections: Connections,
  targets: Target[],
  options: CollectOptions,
  carried: Carried = { copies: new Map() },
): Promise<Collected> {
  await inspector.widen();
  const estate = new Estate(inspector, connections, options.clusters);
  const indexes = new Indexes(estate, carried.copies);
  const walk = new Walk(estate, indexes, { ...options, byValue: Boolean(options.search?.old.length) });
  const credential = new CredentialWalk(walk);
  noteBlindSpots(estate);
  // A producer writes its status after its Secret. Read the other way round, a new status would vouch for old content.
  estate.onReach = (cluster) => indexes.producers(cluster);
  await indexes.producers(estate.local);

  const sources = targets.flatMap((target) => (target.type === 'source' ? target.source : []));
  const searches = new Searches(walk, sources, options, carried);
  // It goes first, because its list of all Secrets also serves to find the marked copies.
  await searches.run();
  const roots = sources.map((source) => credential.source(estate.local, source, options.keys));
  for (const root of roots)
    estate.spawn(root.node, () => credential.namesakesOf(root, options.keys, options.copiesDiffer ?? false));
  const chosen = chosenOwners(estate, targets, options.everyReader ?? false);
  for (const found of indexes.localOwners.all.filter(({ owner }) => owner && chosen.has(owner))) {
    if (estate.leavesOut(found.sourcesIn)) continue;
    const { node } = walk.owner(found);
    estate.spawn(node, async () => {
      const cluster = await estate.reach(found.sourcesIn);
      for (const source of found.references) {
        // Without names, the pods that read an owner's sources directly are audited too.
        const entry = targets.length === 0 ? credential.source(cluster, source) : undefined;
        if (entry) estate.graph.link(entry.node, node, { type: 'reads', knownBy: 'spec' });
      }
    });
  }
  const workloads = new Set([...chosen].filter(runsPods));
  for (const owner of targets.length === 0 ? workloads : [])
    for (const source of consumedBy(owner)) credential.source(estate.local, source);
  do await estate.settled();
  while (roots[0] && (await searches.link(roots[0])));
  await credential.addParents();

  options.onProgress?.('Reading the pods');
  const claims = await findOtherReaders(estate, targets.length > 0);
  return {
    estate,
    roots,
    workloads: await findWorkloads(estate, workloads, claims),
    dormant: searches.dormant,
  };
}

/** Without names: whatever deploys from a source, and the workloads that have asked to be tracked. */
function chosenOwners(
  { inspector, listedOwners }: Estate,
  targets: Target[],
  everyReader: boolean,
): Set<Owner> {
  if (targets.length > 0)
    return new Set(
      targets.flatMap((target) => (target.type === 'object' ? ownersOf(listedOwners, target) : [])),
    );
  const isAudited = (owner: Owner) =>
    consumedBy(owner).length > 0 &&
    (everyReader || !runsPods(owner) || owner.record !== undefined || !owner.tracking?.untracked);
  return new Set(listedOwners.filter((owner) => inspector.isInNamespace(owner) && isAudited(owner)));
}

/** Why readers may be missing from the graph altogether. */
function noteBlindSpots(estate: Estate): void {
  const { cache, guessedNamespaces, withheld } = estate.inspector;
  const types = cache.ownerClusters
    .flatMap(({ objects }) => objects.ownerTypes)
    .filter(({ kind }) => !kind.isRolledOut);
  const unlisted = types.filter(({ informer }) => informer.problem).map(({ kind }) => kind.kind);
  if (unlisted.length > 0)
    estate.omit(`${unlisted.join(', ')}, which cannot be listed`, 'Grant list and watch on them.');
  if (guessedNamespaces)
    estate.omit(
      'readers and copies in the namespaces that you may not list',
      'Audit with more rights, or pass --namespaces to say that there are none.',
    );
  else if (estate.local.namespaces)
    estate.omit('the namespaces that --namespaces leaves out', undefined, false);
  if (withheld.includes('--plugin'))
    estate.omit("what the controller's plugins track", 'Pass the same --plugin.');
}
