import type { Reference, Resource, SourceKind, SourceUse, View } from '../../src/adapter.ts';
import { type ProviderClass, providerClassKind } from './provider-class.ts';
import { IGNORE, MATCH, type Rule, type Rules } from './reloader.ts';
import type { Template } from './state.ts';

export interface Selection {
  namespace: string;
  template: Template;
  rules: Rules;
  /** Whether `ignore` on a source counts. */
  honoursReloader: boolean;
  view: View;
}

/** The references that the rules select, and the selected classes that sync no Secret to watch. */
export function selectReferences(selection: Selection): { references: Reference[]; unsynced: string[] } {
  const { namespace, template, view, honoursReloader } = selection;
  const mounted = (template.providerClasses ?? []).flatMap(
    (name) => view.get(providerClassKind, namespace, name) ?? [],
  );
  const classes = selectClasses(selection, mounted);
  const synced = new Set([...mounted, ...classes].flatMap(({ state }) => state.secrets));

  const candidates: Reference[] = [
    ...template.uses.flatMap((use) => fromUse(selection, use)),
    ...fromList(selection, 'Secret'),
    ...fromList(selection, 'ConfigMap'),
    ...classes.flatMap(({ state }) => state.secrets.map((name) => whole('Secret', namespace, name))),
  ];
  const references = candidates
    // The driver creates these when the first pod starts and removes them after the last, so they may be missing.
    .map((it) =>
      it.kind === 'Secret' && synced.has(it.name) ? { ...it, discovered: true, transient: true } : it,
    )
    .filter((reference) => {
      const marks = view.marks(reference);
      return marks ? !(honoursReloader && marks[IGNORE] === 'true') : !reference.discovered;
    });
  return {
    references: merge(references),
    unsynced: classes.filter(({ state }) => state.secrets.length === 0).map(({ name }) => name),
  };
}

function fromUse({ namespace, rules, view }: Selection, use: SourceUse): Reference[] {
  const { keyOptional, ...part } = use;
  const rule = rules[use.kind];
  if (rule.excluded.has(use.name)) return [];
  const reference: Reference = { ...part, namespace };
  const marks = view.marks(reference);
  if (keyOptional && marks) reference.optional = true;
  if (rule.auto || rule.listed.includes(use.name)) return [reference];
  return rule.search && marks?.[MATCH] === 'true' ? [{ ...reference, discovered: true }] : [];
}

/** A listed source counts as a whole: the application may read it through the API. */
function fromList({ namespace, rules, view }: Selection, kind: SourceKind): Reference[] {
  const { listed, excluded } = rules[kind];
  const matched = listed.hasPatterns ? view.sourceNames(kind, namespace, listed.filter) : [];
  return [
    ...[...listed.names].map((name) => ({ ...whole(kind, namespace, name), optional: true })),
    ...matched.map((name) => ({ ...whole(kind, namespace, name), optional: true, discovered: true })),
  ].filter(({ name }) => !excluded.has(name));
}

function selectClasses(selection: Selection, mounted: Resource<ProviderClass>[]): Resource<ProviderClass>[] {
  const { namespace, view, honoursReloader } = selection;
  const { auto, search, listed, excluded }: Rule = selection.rules.SecretProviderClass;
  const hasList = listed.hasPatterns || listed.names.size > 0;
  return [
    ...mounted.filter(({ name, state }) => !listed.includes(name) && (auto || (search && state.match))),
    ...(hasList ? view.find(providerClassKind, namespace).filter(({ name }) => listed.includes(name)) : []),
  ].filter(({ name, state }) => !excluded.has(name) && !(honoursReloader && state.ignore));
}

function whole(kind: SourceKind, namespace: string, name: string): Reference {
  return { kind, namespace, name, ...(kind === 'ConfigMap' && { binary: true }) };
}

/** One reference for each source and key, as strict as the strictest use. */
function merge(references: Reference[]): Reference[] {
  const merged = new Map<string, Reference>();
  for (const reference of references) {
    const { kind, namespace, name, key } = reference;
    const id = `${kind}/${name}/${key ?? ''}`;
    const other = merged.get(id) ?? reference;
    merged.set(id, {
      kind,
      namespace,
      name,
      ...(key && { key }),
      ...((reference.binary || other.binary) && { binary: true }),
      ...(reference.optional && other.optional && { optional: true }),
      ...(reference.discovered && other.discovered && { discovered: true }),
      ...(reference.transient && other.transient && { transient: true }),
    });
  }
  return [...merged.values()];
}
