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

/** With `copies`, a source also stands for its copies in other clusters, where a policy rolls them out as one. */
export async function select(
  inspector: Inspector,
  targets: Target[],
  copies?: 'with copies',
): Promise<Selection> {
  const sources = targets.flatMap((target) => (target.type === 'source' ? sourceKey(target.source) : []));
  const owners = () =>
    targets.length > 0
      ? [
          ...new Set(
            targets.flatMap((target) => [
              ...ownersOf(inspector.owners, target),
              ...(copies && target.type === 'source' ? governedBy(inspector.owners, target.source) : []),
            ]),
          ),
        ]
      : inspector.ownersInNamespace;
  await inspector.sources.learn(targets.flatMap((target) => (target.type === 'source' ? target.source : [])));
  await inspector.widen(knownByRecord(inspector.owners, owners()).map(({ id }) => id.namespace));
  await Promise.all([inspector.learnSourcesOf(owners()), inspector.learnRefusals(owners())]);
  return {
    targets,
    owners,
    choosesSource: (source) =>
      targets.length > 0
        ? sources.includes(sourceKey(source))
        : [undefined, source.namespace].includes(inspector.namespace),
    includesSource: (source) =>
      sources.length === 0 || sources.length < targets.length || sources.includes(sourceKey(source)),
  };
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

/** The owners under a policy that a source triggers, or its copy in their cluster. */
export function governedBy(owners: Owner[], source: Source): Owner[] {
  return owners.filter(
    (owner) =>
      (owner.tracking?.placement ?? owner.record?.status.rollout) &&
      causesOf(owner).some((cause) => sourceKey(cause) === sourceKey(source)),
  );
}
