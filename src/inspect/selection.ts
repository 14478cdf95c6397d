import { type LabelSelector, selects, type Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { SetupError } from '../runtime/errors.ts';
import { abridged } from '../runtime/abridged.ts';
import { causesOf } from './forecaster.ts';
import type { Inspector } from './inspector.ts';
import { type Owner, referencesOf } from './owner.ts';
import { isTroubled, isUnderWay } from './progress.ts';
import { labelOfTarget, type Named, ownersOf, resolve, type Target } from './target.ts';

/** What a command's arguments and `-n` choose. */
export interface Selection {
  targets: Target[];
  /** As of now. */
  owners(): Owner[];
  /** The `sourceKey`s of the named sources, and of those that roll out with them. */
  sources(): string[];
  /** False for the other sources of the owners that were chosen by a source's name. */
  includesSource: (source: Source) => boolean;
  /** Whether a source is named, or is in the namespace when nothing is. */
  choosesSource: (source: Source) => boolean;
}

/** What the names stand for. */
export async function resolveAll(inspector: Inspector, names: Named[]): Promise<Target[]> {
  return (await Promise.all(names.map((named) => resolve(inspector, named)))).flat();
}

/** For a command that writes, where each name must stand for one object. */
export async function resolveExactly(inspector: Inspector, names: Named[]): Promise<Target[]> {
  const targets = await resolveAll(inspector, names);
  if (targets.length === names.length) return targets;
  const labels = abridged(targets.map(labelOfTarget));
  throw new SetupError(`a name fits several objects (${labels}): choose one with -n`);
}

/**
 * With `copies`, a source also stands for what a policy rolls out as one with it: its copies in other clusters, its
 * marked copies, and the other sources of its provider key.
 */
export async function select(
  inspector: Inspector,
  targets: Target[],
  copies?: 'with copies',
): Promise<Selection> {
  const named = targets.flatMap((target) => (target.type === 'source' ? sourceKey(target.source) : []));
  const sources = perVersion(inspector, (all) => (copies ? withSiblings(all, named) : new Set(named)));
  const owners = perVersion(inspector, (all) => {
    if (targets.length === 0) return inspector.ownersInNamespace;
    const members = copies ? governedBy(all, (source) => sources().has(sourceKey(source))) : [];
    return [...new Set([...targets.flatMap((target) => ownersOf(all, target)), ...members])];
  });
  await inspector.sources.learn(targets.flatMap((target) => (target.type === 'source' ? target.source : [])));
  // A rollout can span namespaces, and its records tell which.
  const isGoverned = ({ tracking, record }: Owner) => tracking?.placement ?? record?.status.rollout;
  if (owners().some(isGoverned) || (owners().length === 0 && inspector.rules.rolloutPolicies?.length))
    await Promise.all([inspector.widenRecords(), inspector.learnSourcesOf(owners())]);
  await inspector.widen(knownByRecord(inspector.owners, owners()).map(({ id }) => id.namespace));
  await Promise.all([inspector.learnSourcesOf(owners()), inspector.learnRefusals(owners())]);
  return {
    targets,
    owners,
    sources: () => [...sources()],
    choosesSource: (source) =>
      targets.length > 0
        ? named.includes(sourceKey(source))
        : [undefined, source.namespace].includes(inspector.namespace),
    includesSource: (source) =>
      named.length === 0 || named.length < targets.length || sources().has(sourceKey(source)),
  };
}

/** Works its answer out again only when an owner has changed. */
function perVersion<T>(inspector: Inspector, derive: (owners: Owner[]) => T): () => T {
  let last: { owners: Owner[]; answer: T } | undefined;
  return () => {
    const { owners } = inspector;
    if (last?.owners !== owners) last = { owners, answer: derive(owners) };
    return last.answer;
  };
}

/** The records name the credentials that each changed source is part of. That of a marked copy is its original. */
function withSiblings(owners: Owner[], named: string[]): Set<string> {
  const entries = named.length > 0 ? owners.flatMap(({ record }) => record?.status.rollout?.turns ?? []) : [];
  const own = entries.filter(({ source }) => named.includes(source));
  const shared = new Set([...named, ...own.flatMap(({ credentials = [] }) => credentials)]);
  const siblings = entries.filter(({ source, credentials = [] }) =>
    [source, ...credentials].some((each) => shared.has(each)),
  );
  return new Set([...named, ...siblings.map(({ source }) => source)]);
}

/** The owners that are known by their records alone, and are chosen or may be in a rollout with one that is. */
function knownByRecord(all: Owner[], chosen: Owner[]): Owner[] {
  const policyOf = ({ record }: Owner) => record?.status.rollout?.policy;
  const policies = new Set(chosen.flatMap((owner) => policyOf(owner) ?? []));
  const named = new Set(chosen.flatMap(referencesOf).map(sourceKey));
  const fellows = all.filter(
    (owner) =>
      policies.has(policyOf(owner) ?? '') &&
      (isUnderWay(owner) ||
        isTroubled(owner) ||
        referencesOf(owner).some((source) => named.has(sourceKey(source)))),
  );
  return [...chosen, ...fellows].filter(({ adapter, tracking }) => adapter && !tracking);
}

/** Only the owners with these labels. For those that a tool generates, they are what a policy would see. */
export function narrow(selection: Selection, selector: LabelSelector | undefined): Selection {
  if (!selector) return selection;
  const owners = () => selection.owners().filter(({ labels = {} }) => selects(selector, labels));
  return { ...selection, owners, choosesSource: () => false };
}

/** The owners under a policy that one of these sources triggers, or its copy in their cluster. */
export function governedBy(owners: Owner[], isMeant: (source: Source) => boolean): Owner[] {
  return owners.filter(
    (owner) => (owner.tracking?.placement ?? owner.record?.status.rollout) && causesOf(owner).some(isMeant),
  );
}

export function isAmong(sources: Source[]): (source: Source) => boolean {
  const keys = new Set(sources.map(sourceKey));
  return (source) => keys.has(sourceKey(source));
}
