import { nameOf, type OwnerKind, type Resource, type View } from '../adapter.ts';
import { resourceKey, sourceKey } from '../api/keys.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import { lags } from './member.ts';

const MOST_DEPENDENCIES = 1000;

export interface Dependencies {
  kind: OwnerKind;
  view: View;
  /** Undefined if this instance does not track it. */
  statusOf: (dependency: Resource) => ResyncStatus | undefined;
  /** Its policy has it wait for the owner, so that each would wait for the other. */
  goesLater: (dependency: Resource) => boolean;
}

/** The first of all that an owner depends on, directly or not, that has yet to confirm the same change. */
export function awaitedDependency(
  owner: Resource,
  status: ResyncStatus,
  { kind, view, statusOf, goesLater }: Dependencies,
): { awaited?: Resource; warnings: string[] } {
  const warnings: string[] = [];
  const found = new Map([[resourceKey(owner), owner]]);
  for (const dependant of found.values()) {
    for (const { namespace, name } of kind.dependsOn?.(dependant, view) ?? []) {
      if (namespace === owner.namespace && name === owner.name) {
        const through = dependant === owner ? '' : `, through ${nameOf(dependant)}`;
        return { warnings: [`It depends on itself${through}, so no order is kept. Correct dependsOn.`] };
      }
      const dependency = view.get(kind, namespace, name);
      if (!dependency)
        warnings.push(
          `It depends on ${kind.kind} ${namespace}/${name}, which is not found and is not waited for.`,
        );
      else if (found.size <= MOST_DEPENDENCIES) found.set(resourceKey(dependency), dependency);
    }
  }
  const unconfirmed = [...found.values()].filter(
    (each) => each !== owner && hasYetToConfirm(statusOf(each), status),
  );
  for (const later of unconfirmed.filter(goesLater))
    warnings.push(
      `It depends on ${nameOf(later)}, which is in a later wave and is not waited for. Correct the policy.`,
    );
  return { awaited: unconfirmed.find((each) => !goesLater(each)), warnings };
}

function pendingSources({ request, references }: ResyncStatus): Set<string> {
  return new Set(request ? [...request.causes, ...references.filter(isUndelivered)].map(sourceKey) : []);
}

function hasYetToConfirm(dependency: ResyncStatus | undefined, status: ResyncStatus): boolean {
  if (!dependency) return false;
  if (dependency.request && (status.request?.manual ?? status.request?.repair)) return true;
  const [own, theirs] = [pendingSources(status), pendingSources(dependency)];
  const versions = new Map(
    status.references.map((reference) => [sourceKey(reference), reference.resourceVersion]),
  );
  return dependency.references.some((reference) => {
    const source = sourceKey(reference);
    const version = versions.get(source);
    return own.has(source) && (theirs.has(source) || lags(reference.resourceVersion, version, version));
  });
}
