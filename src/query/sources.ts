// The sources that something reads, by the age of their content. Of all Secrets, only certificates are read whole.
import { X509Certificate } from 'node:crypto';
import type { Copier, KubeObject, Source, SourceKind } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { type StoredReference, timestamp } from '../api/resync.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { CopyIndex } from '../collect/copies.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { labelOf } from '../inspect/owner.ts';
import { isNamespaceMissing } from '../inspect/presence.ts';
import { hasCode } from '../kube/errors.ts';
import { listAll } from '../kube/informer/pager.ts';
import { createdAt } from '../kube/managed-fields.ts';
import { pathOf, SECRETS } from '../kube/resources.ts';
import { abridged } from '../runtime/abridged.ts';
import { SetupError } from '../runtime/errors.ts';
import { once } from '../runtime/remembered.ts';
import { type Outcome, unlessIncomplete } from './outcome.ts';
import { noteOmissions, type Provenance, readProvenance } from './provenance.ts';
import { type Age, ageOfContent, dataWrittenAt, type SourceTimes } from './source-ages.ts';
import { readersIn } from './source-readers.ts';

const KINDS = ['Secret', 'ConfigMap'] as const;
/** Kubernetes puts it into every namespace and every pod. */
const ROOT_CA = 'kube-root-ca.crt';

export interface SourceRow extends Source {
  /** When its content last changed. */
  changedAt: string;
  ageSeconds: number;
  bound?: Age['bound'];
  knownBy: Age['knownBy'];
  producers: { producer: string; lastSync?: string; failing?: string }[];
  readers: string[];
  /** Its marked copies, and the other sources that its provider key feeds. */
  copies: string[];
  /** Of the first certificate in `tls.crt`. */
  expiresAt?: string;
}

export interface SourcesReport {
  sources: SourceRow[];
}

type Listed = Source & SourceTimes & { mayBeCopied: boolean };

/** `olderThan` is in milliseconds. */
export async function sources(
  inspector: Inspector,
  olderThan?: number,
): Promise<{ report: SourcesReport; notes: string[]; outcome: Outcome }> {
  const copiers = inspector.adapters.flatMap((adapter) => adapter.copiers ?? []);
  const places = inspector.namespace
    ? [inspector.namespace]
    : (inspector.cache.sourceOptions.namespaces ?? ['']);
  const [provenance, listing, expiries, anyMayBeCopied] = await Promise.all([
    readProvenance(inspector),
    listSources(inspector, places, copiers),
    expiriesIn(inspector, places),
    inspector.namespace && copiesUnmarked(inspector, copiers),
  ]);
  const { listed } = listing;
  if (listed.length === 0 && (await isNamespaceMissing(inspector)))
    throw new SetupError(`namespace ${inspector.namespace} does not exist: check -n`);
  const [readers, { copies }] = await Promise.all([
    readersIn(provenance, [...new Set(listed.map(({ namespace }) => namespace))]),
    inspector.namespace && listed.some(({ mayBeCopied }) => mayBeCopied || anyMayBeCopied)
      ? listSources(inspector, inspector.cache.sourceOptions.namespaces ?? [''], copiers)
      : listing,
  ]);
  noteOmissions(provenance.estate);
  const recorded = recordedBy(inspector);
  const copiedByOwners = copiesByOwners(inspector);
  const now = inspector.client.serverTime() ?? inspector.clock.now();
  const rows = listed.flatMap(({ kind, namespace, name, ...times }): SourceRow | [] => {
    const source = { kind, namespace, name };
    const marked = copies[kind]
      .around(source)
      .filter(({ original }) => sourceKey(original) === sourceKey(source));
    if (
      name === ROOT_CA ||
      !(readers.has(sourceKey(source)) || copiedByOwners.has(sourceKey(source)) || marked.length > 0)
    )
      return [];
    const { since, ...how } = ageOfContent(times, recorded.get(sourceKey(source)) ?? []);
    return {
      ...{
        ...source,
        changedAt: timestamp(since),
        ageSeconds: Math.max(0, Math.floor((now - since) / 1000)),
        ...how,
      },
      producers: producersOf(provenance, source),
      readers: [...(readers.get(sourceKey(source)) ?? [])].sort(),
      copies: [
        ...new Set([...marked.map(({ copy }) => copy), ...provenance.siblingsOf(source)].map(sourceKey)),
        ...(copiedByOwners.get(sourceKey(source)) ?? []),
      ].sort(),
      expiresAt: expiries.get(sourceKey(source)),
    };
  });
  const chosen = rows
    .filter(({ ageSeconds }) => olderThan === undefined || ageSeconds * 1000 > olderThan)
    .sort((a, b) => a.changedAt.localeCompare(b.changedAt) || sourceKey(a).localeCompare(sourceKey(b)));
  return {
    report: { sources: chosen },
    notes: [...inspector.notes, ...notesOnClusters(inspector)],
    outcome: unlessIncomplete(inspector, outcomeOf(olderThan === undefined ? [] : chosen, provenance)),
  };
}

/** Whether a tool is installed whose originals bear no mark. */
async function copiesUnmarked({ cache }: Inspector, copiers: Copier[]): Promise<boolean> {
  const { discovery } = cache.ownerClusters.find(({ remote }) => !remote) ?? {};
  const served = await Promise.all(
    copiers.flatMap(({ runsWith }) => (runsWith && discovery?.locate(runsWith)) ?? []),
  );
  return served.some(Boolean);
}

function notesOnClusters({ ownersInNamespace }: Inspector): string[] {
  const others = [...new Set(ownersInNamespace.flatMap(({ elsewhere }) => elsewhere ?? []))];
  return others.length > 0
    ? [`The sources in ${abridged(others)} are not listed: run this there, with --context.`]
    : [];
}

function outcomeOf(tooOld: Source[], { estate }: Provenance): Outcome {
  if (tooOld.length > 0)
    return { result: 'troubled', complaint: `older than --older-than: ${abridged(tooOld.map(sourceKey))}` };
  if (![...estate.omissions.values()].some(({ blocking }) => blocking)) return { result: 'ok' };
  return { result: 'unknown', complaint: 'sources may be missing, since some readers could not be listed' };
}

async function listSources({ client }: Inspector, places: string[], copiers: Copier[]) {
  const listed: Listed[] = [];
  const copies = { Secret: new CopyIndex('Secret', copiers), ConfigMap: new CopyIndex('ConfigMap', copiers) };
  // An original that allows copies has a mark under the same prefix as they do.
  const prefixes = copiers.flatMap(({ marks }) => marks.map((mark) => mark.replace(/\/.*/, '/')));
  const visit = (kind: SourceKind, object: KubeObject) => {
    const { namespace = '', name, resourceVersion, labels, annotations } = object.metadata;
    const marks = Object.keys({ ...labels, ...annotations });
    const mayBeCopied = prefixes.some((prefix) => marks.some((mark) => mark.startsWith(prefix)));
    const times = { createdAt: createdAt(object.metadata) ?? 0, writtenAt: dataWrittenAt(object.metadata) };
    listed.push({ kind, namespace, name, resourceVersion, ...times, mayBeCopied });
    copies[kind].add(object);
  };
  const lists = KINDS.flatMap((kind) =>
    places.map((place) => {
      const fieldSelector = kind === 'Secret' ? 'type!=helm.sh/release.v1' : undefined;
      const path = pathOf(SOURCE_APIS[kind], place);
      return listAll({ client, path, metadataOnly: true, bulk: true, fieldSelector }, (object) =>
        visit(kind, object),
      );
    }),
  );
  await Promise.all(lists).catch((error: unknown) => {
    if (!hasCode(error, 403)) throw error;
    throw new SetupError(
      `cannot list the sources (${error.message}): grant list on secrets and configmaps, or choose a namespace with -n`,
    );
  });
  return { listed, copies };
}

/** By `sourceKey`. A certificate that does not parse has none, and its parser's message is never shown. */
async function expiriesIn({ client }: Inspector, places: string[]): Promise<Map<string, string>> {
  const expiries = new Map<string, string>();
  const visit = ({
    metadata: { namespace = '', name },
    data,
  }: KubeObject & { data?: Record<string, string> }) => {
    try {
      const { validTo } = new X509Certificate(Buffer.from(data?.['tls.crt'] ?? '', 'base64'));
      expiries.set(sourceKey({ kind: 'Secret', namespace, name }), timestamp(Date.parse(validTo)));
    } catch {
      // It is listed without an expiry.
    }
  };
  const fieldSelector = 'type=kubernetes.io/tls';
  const lists = places.map((place) =>
    listAll({ client, path: pathOf(SECRETS, place), bulk: true, fieldSelector }, visit),
  );
  await Promise.all(lists).catch((error: unknown) => {
    // The list of the metadata fails for the same reason, and says so.
    if (!hasCode(error, 403)) throw error;
  });
  return expiries;
}

function recordedBy({ owners }: Inspector): Map<string, StoredReference[]> {
  const recorded = new Map<string, StoredReference[]>();
  for (const { record } of owners.filter(({ elsewhere }) => !elsewhere))
    for (const reference of record?.status.references ?? [])
      once(recorded, sourceKey(reference), () => []).push(reference);
  return recorded;
}

/** By the original's `sourceKey`, the copies that a deploy tool makes of it. */
function copiesByOwners({ owners }: Inspector): Map<string, Set<string>> {
  const copies = new Map<string, Set<string>>();
  for (const { tracking, elsewhere } of owners) {
    for (const { original, copy } of tracking?.description.copies ?? [])
      once(copies, sourceKey(original), () => new Set<string>()).add(
        sourceKey(copy) + (elsewhere ? ` in ${elsewhere}` : ''),
      );
  }
  return copies;
}

function producersOf({ producers }: Provenance, source: Source): SourceRow['producers'] {
  return producers.writersOf(source).map(({ id, production: { syncedAt, failing } }) => ({
    producer: labelOf(id),
    lastSync: syncedAt === undefined ? undefined : timestamp(syncedAt),
    failing: failing?.reason,
  }));
}
