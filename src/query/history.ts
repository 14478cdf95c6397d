import type { Source } from '../adapter.ts';
import { parseEntry } from '../api/history.ts';
import { ownerKey, sourceKey } from '../api/keys.ts';
import { idOf } from '../graph/model.ts';
import { readChain } from '../inspect/chain.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { placeOfSource } from '../inspect/owner-graph.ts';
import { knownAs, type Owner } from '../inspect/owner.ts';
import { select } from '../inspect/selection.ts';
import { ownersOf, type Target } from '../inspect/target.ts';
import { once } from '../runtime/remembered.ts';
import { type Provenance, readProvenance } from './provenance.ts';
import { endOf, isRequest, type Links, startOf } from './rotation-groups.ts';
import { type Rotation, rotationsOf } from './rotations.ts';

/** How many entries of the history `why` shows. */
export const LATEST = 3;

export type HistoryRow = ReturnType<typeof historyOf>[number];

export interface HistoryReport {
  /** The rows of what was asked about. */
  entries: HistoryRow[];
  /** The rotations that those are part of, each with its rows down the whole chain. */
  rotations: Rotation[];
}

/** With `since`, in milliseconds, a rotation counts if anything happened in it from then on. */
export async function history(
  inspector: Inspector,
  targets: Target[],
  since = -Infinity,
): Promise<{ report: HistoryReport; notes: string[] }> {
  const provenance = await readProvenance(inspector);
  const siblings = targets
    .flatMap((target) => (target.type === 'source' ? provenance.siblingsOf(target.source) : []))
    .map((source) => ({ type: 'source' as const, source }));
  await inspector.widen(siblings.map(({ source }) => source.namespace));
  await readChain(inspector, await select(inspector, [...targets, ...siblings]));

  const { owners } = inspector;
  const isAskedAbout = askedAbout(owners, inspector.ownersInNamespace, targets);
  // An approval's entry is closed together with the request, and yet happened at its own time.
  const isLate = (row: HistoryRow) =>
    isRequest(row) ? row.open || endOf(row) >= since : startOf(row) >= since;
  const rows = oldestFirst(owners.flatMap((owner) => historyOf(owner).reverse()));
  const rotations = rotationsOf(rows, linksOf(inspector, provenance)).filter(
    ({ entries }) => entries.some(isAskedAbout) && entries.some(isLate),
  );
  const entries = rows.filter((row) => isAskedAbout(row) && isLate(row));
  return { report: { entries, rotations }, notes: inspector.notes };
}

/** Newest first. An entry that is still open has the record's phase and reason as its outcome. */
export function historyOf(owner: Owner) {
  const { history: lines = [], phase, reason } = owner.record?.status ?? {};
  return lines
    .flatMap((line) => parseEntry(line) ?? [])
    .map(({ at, outcome, ...entry }) => ({
      ...{ at, owner: owner.id, knownAs: knownAs(owner), ...entry },
      outcome: outcome ?? `${phase} (${reason})`,
      open: outcome === undefined,
    }));
}

/** Oldest first. A source stands for its own changes, also in the records of owners that no longer read it. */
export function changesOf(owners: Owner[], source: Source): HistoryRow[] {
  const isIt = (row: HistoryRow) => row.source === sourceKey(source);
  return oldestFirst(owners.flatMap((owner) => historyOf(owner).filter(isIt).reverse()));
}

function oldestFirst(rows: HistoryRow[]): HistoryRow[] {
  return rows.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

function askedAbout(all: Owner[], inNamespace: Owner[], targets: Target[]): (row: HistoryRow) => boolean {
  const named = targets.flatMap((target) => (target.type === 'object' ? ownersOf(all, target) : []));
  const whole = new Set((targets.length === 0 ? inNamespace : named).map(({ id }) => ownerKey(id)));
  const sources = targets.flatMap((target) => (target.type === 'source' ? sourceKey(target.source) : []));
  return ({ owner, source = '' }) => whole.has(ownerKey(owner)) || sources.includes(source);
}

function linksOf({ graph: { graph }, owners }: Inspector, provenance: Provenance): Links {
  const sourceOf = (key: string) => {
    const [kind, namespace = '', name = ''] = key.split(/[ /]/);
    return { kind, namespace, name } as Source;
  };
  const [above, siblings] = [new Map<string, Set<string>>(), new Map<string, Set<string>>()];
  const renderersOf = (source: string) => {
    const ids = graph.above([idOf(placeOfSource(sourceOf(source)))], ({ type }) => type === 'renders');
    const nodes = [...ids].flatMap((id) => graph.nodes.get(id) ?? []);
    return new Set(nodes.filter(({ role }) => role === 'owner').map(ownerKey));
  };
  const canaries = new Set(
    owners
      .filter(({ tracking }) => tracking?.placement?.wave === 0 && tracking.placement.policy.waves.length > 1)
      .map(({ id }) => ownerKey(id)),
  );
  return {
    above: (source) => once(above, source, () => renderersOf(source)),
    areSiblings: (a, b) =>
      once(siblings, a, () => new Set(provenance.siblingsOf(sourceOf(a)).map(sourceKey))).has(b),
    hasProducer: (source) => provenance.producers.writersOf(sourceOf(source)).length > 0,
    isCanary: (owner) => canaries.has(ownerKey(owner)),
  };
}
