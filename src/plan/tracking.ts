import type { Adapter, Description, Explanation, Reference, Resource, Source } from '../adapter.ts';
import { readSettings, type Settings } from '../api/annotations.ts';
import { referenceId, sourceKey } from '../api/keys.ts';
import { isValid, type WrittenReference } from '../api/references.ts';
import type { Policy } from './policy.ts';

export interface TrackedReference extends Reference {
  /** Keys of a whole source that the `exclude` annotation leaves out. */
  except?: string[];
}

/** An adapter's description of an owner, after its annotations and our options have had their say. */
export interface Tracking {
  description: Description;
  settings: Settings;
  references: TrackedReference[];
  /** Left out by the `exclude` annotation. */
  excluded: Reference[];
  warnings: string[];
  /** Why the owner has no record, if it has none. */
  untracked?: Explanation;
}

export function track(
  owner: Resource,
  description: Description,
  adapter: Adapter,
  policy: Pick<Policy, 'optIn' | 'allowCrossNamespace'>,
): Tracking {
  const namespace = description.namespace ?? owner.namespace;
  const settings = readSettings(description.annotations ?? owner.annotations, namespace, adapter.annotations);
  const warnings = [
    ...settings.warnings,
    ...(settings.enabled === false ? [] : (description.warnings ?? [])),
  ];
  const tracking: Tracking = { description, settings, references: [], excluded: [], warnings };
  tracking.untracked = whyNotWanted(owner, description, settings, policy.optIn);
  if (tracking.untracked) return tracking;

  const declared = settings.sources.map((source) => ({ ...source, binary: true, declared: true }));
  const merged = new Map<string, TrackedReference>();
  for (const reference of [...description.references, ...declared]) {
    const refusal = whyRefused(reference, namespace, policy.allowCrossNamespace);
    const kept = applyExclusions(reference, settings.exclude);
    if (refusal) warnings.push(refusal);
    else if (kept) merge(merged, kept);
    else tracking.excluded.push(reference);
  }
  tracking.references = [...merged.values()];
  if (merged.size === 0) {
    tracking.untracked = {
      reason: 'NoReferences',
      message: 'It reads no Secret or ConfigMap that is tracked.',
    };
  }
  return tracking;
}

/** The discovered references in a record whose sources are gone, and may be about to be replaced. */
export function vanishedReferences(
  owner: Resource,
  { untracked, references, description }: Tracking,
  recorded: TrackedReference[],
  exists: (source: Source) => boolean,
): TrackedReference[] {
  if (untracked && untracked.reason !== 'NoReferences') return [];
  // Whoever can edit the record must not be able to make us look into another namespace.
  const namespace = description.namespace ?? owner.namespace;
  return recorded
    .filter((stored) => stored.namespace === namespace && isValid(stored))
    .filter((stored) => stored.discovered && !exists(stored))
    .filter((stored) => !references.some((reference) => referenceId(reference) === referenceId(stored)))
    .map((stored) => ({ ...stored, optional: true }));
}

function whyNotWanted(owner: Resource, { optIn }: Description, settings: Settings, optInEverywhere: boolean) {
  if (owner.deleting) return { reason: 'Deleting', message: 'It is being deleted.' };
  if (settings.enabled === false) {
    return { reason: 'OptedOut', message: 'It has the annotation gitops-resync.io/enabled: "false".' };
  }
  const needsOptIn = optIn === 'required' || (optInEverywhere && optIn !== 'given');
  if (needsOptIn && !settings.enabled) {
    return { reason: 'NotOptedIn', message: 'It needs the annotation gitops-resync.io/enabled: "true".' };
  }
  return undefined;
}

function whyRefused(
  reference: Reference,
  namespace: string,
  allowCrossNamespace: boolean,
): string | undefined {
  if (!isValid(reference))
    return `"${sourceKey(reference).slice(0, 120)}" is not a valid name and is ignored.`;
  // Only an administrator can write a cluster-scoped owner, which has no namespace to stay in.
  if (reference.declared && namespace && reference.namespace !== namespace && !allowCrossNamespace) {
    return `${sourceKey(reference)} is in another namespace and is ignored; that needs --allow-cross-namespace.`;
  }
  return undefined;
}

function applyExclusions(reference: Reference, exclude: WrittenReference[]): TrackedReference | undefined {
  const keys = exclude.filter((entry) => sourceKey(entry) === sourceKey(reference)).map((entry) => entry.key);
  if (keys.includes(undefined) || keys.includes(reference.key)) return undefined;
  const except = reference.key === undefined && keys.length > 0 ? (keys as string[]).sort() : undefined;
  // Only a ConfigMap has binaryData.
  return { ...reference, except, binary: (reference.kind === 'ConfigMap' && reference.binary) || undefined };
}

/** Where two references consume the same content, the stricter one counts. */
function merge(references: Map<string, TrackedReference>, reference: TrackedReference): void {
  const id = referenceId(reference);
  const twin = references.get(id) ?? reference;
  references.set(id, {
    ...reference,
    optional: twin.optional && reference.optional,
    passive: twin.passive && reference.passive,
    discovered: twin.discovered && reference.discovered,
  });
}
