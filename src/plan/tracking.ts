import type {
  Adapter,
  Description,
  Explanation,
  OwnerKind,
  Reference,
  ReportedSource,
  Resource,
  Source,
  SourceKind,
} from '../adapter.ts';
import { type OwnerSettings, readSettings } from '../api/annotations.ts';
import { ABSENT } from '../api/digest.ts';
import { referenceId, sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { isValid, type WrittenReference } from '../api/references.ts';
import { intact, type ReducedObject } from '../api/resource.ts';
import type { ResyncStatus, StoredReference } from '../api/resync.ts';
import { mayBeHeld } from '../api/stored-reference.ts';
import { place, type Placement, selectsClusters } from '../rollout/policy.ts';
import type { StatusSummary } from './action.ts';
import { callAdapter, explainFailure } from './adapter-calls.ts';
import { inheritedBy, type TrackingView } from './namespace.ts';
import type { Settings } from './settings.ts';

export interface TrackedReference extends Reference {
  /** Keys of a whole source that the `exclude` annotation leaves out. */
  except?: string[];
  report?: ReportedSource;
}

/** An adapter's description of an owner, after its annotations and our options have had their say. */
export interface Tracking {
  description: Description;
  settings: OwnerSettings;
  references: TrackedReference[];
  /** Left out by the `exclude` annotation. */
  excluded: Reference[];
  warnings: string[];
  /** Why the owner has no record, if it has none. */
  untracked?: Explanation;
  /** Its policy, if it has one. */
  placement?: Placement;
  /** The object other than the owner whose annotation holds it. */
  heldBy?: string;
}

const MOST_REFERENCES = 1000;
const OPTED_OUT = {
  reason: REASONS.optedOut,
  message: 'It has the annotation gitops-resync.io/enabled: "false".',
};

const NO_REFERENCES = {
  reason: REASONS.noReferences,
  message: 'It reads no Secret or ConfigMap that is tracked.',
};

export type TrackingDecision =
  | { type: 'tracked'; tracking: Tracking }
  /** It is to have no record. */
  | { type: 'untracked'; tracking?: Tracking; why: Explanation }
  /** Its sources cannot be watched from here, and a record that it has is left alone. */
  | { type: 'unwatched'; tracking: Tracking; why: Explanation }
  /** Its sources are not read, and its record says why. */
  | { type: 'stuck'; tracking?: Tracking; why: StatusSummary };

export type TrackingPolicy = Pick<Settings, 'optIn' | 'allowCrossNamespace' | 'rolloutPolicies'>;

/** Whether an owner is tracked, and by which references. The controller and the commands both ask here. */
export function judgeOwner(
  owner: ReducedObject,
  { adapter, kind }: { adapter: Adapter; kind: OwnerKind },
  view: TrackingView,
  recorded: Pick<ResyncStatus, 'references' | 'remembered'> | undefined,
  policy: TrackingPolicy,
): TrackingDecision {
  let tracking: Tracking;
  try {
    tracking = callAdapter(() => trackInNamespace(intact(owner), { adapter, kind }, view, policy));
  } catch (error) {
    const why = explainFailure(adapter.name, owner, error);
    return owner.annotations.enabled?.trim().toLowerCase() === 'false'
      ? { type: 'untracked', why: OPTED_OUT }
      : { type: 'stuck', why };
  }
  const { references, untracked, description } = tracking;
  if (references.length > MOST_REFERENCES && !description.unwatched) {
    const message = `It has ${references.length} references; exclude some, as at most ${MOST_REFERENCES} are tracked.`;
    return {
      type: 'stuck',
      tracking,
      why: { phase: 'Blocked', reason: REASONS.tooManyReferences, message, stage: 'unobserved' },
    };
  }
  const exists = (source: Source) => view.marks(source, description.cluster) !== undefined;
  const { references: followed = [], remembered = [] } = recorded ?? {};
  const vanished = vanishedReferences(owner, tracking, followed, exists).slice(0, MOST_REFERENCES);
  const excluded = new Set(tracking.excluded.map(sourceKey));
  const mayBeLost = (each: StoredReference) =>
    each.discovered && each.digest !== ABSENT && !excluded.has(sourceKey(each));
  const holdsContent =
    untracked === NO_REFERENCES &&
    !description.idle &&
    [...followed, ...remembered].some((each) => mayBeHeld(each) || mayBeLost(each));
  if (untracked && vanished.length === 0 && !holdsContent)
    return { type: 'untracked', tracking, why: untracked };
  tracking = { ...tracking, references: [...references, ...vanished] };
  return description.unwatched
    ? { type: 'unwatched', tracking, why: description.unwatched }
    : { type: 'tracked', tracking };
}

/** A Namespace's `enabled` is a default, which the adapter sees as the owner's own. Its `hold` is not one. */
function trackInNamespace(
  owner: Resource,
  { adapter, kind }: { adapter: Adapter; kind: OwnerKind },
  view: TrackingView,
  policy: TrackingPolicy,
): Tracking {
  let tracking = track(owner, kind.describe(owner, view), adapter, policy);
  const inherited = inheritedBy(owner, tracking.description.deploysTo, view);
  if (!inherited) return tracking;
  const { from, hold, enabled, warnings } = inherited;
  if (enabled !== undefined && tracking.settings.enabled === undefined) {
    const annotated = { ...owner, annotations: { enabled: String(enabled), ...owner.annotations } };
    tracking = track(annotated, kind.describe(annotated, view), adapter, policy);
    if (tracking.untracked === OPTED_OUT)
      tracking.untracked = { ...OPTED_OUT, message: OPTED_OUT.message.replace('It', from) };
  }
  tracking.warnings.push(...warnings);
  return hold ? { ...tracking, settings: { ...tracking.settings, hold }, heldBy: from } : tracking;
}

export function track(
  owner: Resource,
  description: Description,
  adapter: Adapter,
  policy: TrackingPolicy,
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
  for (const report of description.reported ?? [])
    merge(merged, { kind: report.kind as SourceKind, namespace, name: report.name, report });
  tracking.references = [...merged.values()];
  tracking.heldBy = description.heldBy;
  tracking.placement = placementOf(owner, description, policy, warnings);
  if (merged.size === 0) tracking.untracked = NO_REFERENCES;
  return tracking;
}

function placementOf(
  owner: Resource,
  { deploysTo, labels, clusterLabels, knownAs }: Description,
  { rolloutPolicies = [] }: TrackingPolicy,
  warnings: string[],
): Placement | undefined {
  if (rolloutPolicies.length === 0) return undefined;
  if (knownAs && !clusterLabels && selectsClusters(rolloutPolicies))
    warnings.push(`Cluster ${knownAs.cluster} is not in view, so no clusterSelector of a policy matches it.`);
  return place(rolloutPolicies, {
    deploysTo: deploysTo?.namespace ?? owner.namespace,
    labels: labels ?? owner.labels ?? {},
    clusterLabels,
  });
}

/** The discovered references in a record whose sources are gone, and may be about to be replaced. */
export function vanishedReferences(
  owner: Resource,
  { untracked, references, description }: Tracking,
  recorded: TrackedReference[],
  exists: (source: Source) => boolean,
): TrackedReference[] {
  if (description.idle || (untracked && untracked !== NO_REFERENCES)) return [];
  // Whoever can edit the record must not be able to make us look into another namespace.
  const namespace = description.namespace ?? owner.namespace;
  return recorded
    .filter((stored) => stored.namespace === namespace && isValid(stored))
    .filter((stored) => stored.discovered && !exists(stored))
    .filter((stored) => !references.some((reference) => referenceId(reference) === referenceId(stored)))
    .map((stored) => ({ ...stored, optional: true }));
}

function whyNotWanted(
  owner: Resource,
  { optIn }: Description,
  settings: OwnerSettings,
  optInEverywhere: boolean,
) {
  if (owner.deleting) return { reason: REASONS.deleting, message: 'It is being deleted.' };
  if (settings.enabled === false) return OPTED_OUT;
  const needsOptIn = optIn === 'required' || (optInEverywhere && optIn !== 'given');
  if (needsOptIn && !settings.enabled) {
    return {
      reason: REASONS.notOptedIn,
      message: 'It needs the annotation gitops-resync.io/enabled: "true".',
    };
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
  return { except, ...reference, binary: (reference.kind === 'ConfigMap' && reference.binary) || undefined };
}

/** Where two references consume the same content, the stricter one counts. */
function merge(references: Map<string, TrackedReference>, reference: TrackedReference): void {
  const id = referenceId(reference);
  const twin = references.get(id);
  if (!twin) return void references.set(id, reference);
  references.set(id, {
    ...reference,
    format: twin.format === reference.format ? reference.format : undefined,
    declared: twin.declared || reference.declared,
    optional: twin.optional && reference.optional,
    passive: twin.passive && reference.passive,
    discovered: twin.discovered && reference.discovered,
    transient: twin.transient && reference.transient,
  });
}
