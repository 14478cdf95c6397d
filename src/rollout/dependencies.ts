import { nameOf, type OwnerKind, type Resource, type View } from '../adapter.ts';
import { resourceKey, sourceKey } from '../api/keys.ts';
import type { ResyncStatus, StoredReference } from '../api/resync.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import { lags } from './member.ts';

const MOST_DEPENDENCIES = 1000;
const MOST_REMEMBERED = 100_000;

type Graph = Pick<Dependencies, 'kind' | 'view'>;

export interface Dependencies {
  kind: OwnerKind;
  /** What is read through `view` wakes the owner when it changes. What is read through `quietView` does not. */
  view: View;
  quietView: View;
  cycles: CycleFinder;
  /** Undefined if this instance does not track it. */
  statusOf: (dependency: Resource) => ResyncStatus | undefined;
  /** Its policy has it wait for the owner, so that each would wait for the other. Absent if none can. */
  goesLater?: (dependency: Resource) => boolean;
}

function directDependencies(owner: Resource, { kind, view }: Graph): Resource[] {
  return (kind.dependsOn?.(owner, view) ?? []).flatMap(
    ({ namespace, name }) => view.get(kind, namespace, name) ?? [],
  );
}

/** Remembers the owners below which there is no cycle, so that a long chain is walked once and not by each link. */
export class CycleFinder {
  readonly #acyclic = new Map<string, string>();

  /** Any change of what an owner depends on voids all that is known. */
  check(owner: Resource, dependencies: Resource[]): void {
    const known = this.#acyclic.get(resourceKey(owner));
    const isVoid = known !== undefined && known !== dependencies.map(resourceKey).join();
    if (isVoid || this.#acyclic.size > MOST_REMEMBERED) this.#acyclic.clear();
  }

  /** The owner that depends on `start` at the end of a cycle from it, if there is one. */
  find(start: Resource, graph: Graph): Resource | undefined {
    const frameOf = (owner: Resource) => ({ owner, below: directDependencies(owner, graph), next: 0 });
    const path = [frameOf(start)];
    const visited = new Set([resourceKey(start)]);
    for (let frame = path.at(-1); frame; frame = path.at(-1)) {
      const dependency = frame.below[frame.next++];
      if (!dependency) {
        const keys = frame.below.map(resourceKey);
        if (keys.every((key) => this.#acyclic.has(key)))
          this.#acyclic.set(resourceKey(frame.owner), keys.join());
        path.pop();
        continue;
      }
      const key = resourceKey(dependency);
      if (key === resourceKey(start)) return frame.owner;
      if (!this.#acyclic.has(key) && !visited.has(key)) path.push(frameOf(dependency));
      visited.add(key);
    }
    return undefined;
  }
}

/** The first dependency that has yet to confirm the same change. The warnings are about those not waited for. */
export function awaitedDependency(
  owner: Resource,
  status: ResyncStatus,
  dependencies: Dependencies,
): { awaited?: Resource; warnings: string[] } {
  const { kind, quietView, cycles } = dependencies;
  const { unconfirmed, warnings } = nearestUnconfirmed(owner, status, dependencies);
  const last = cycles.find(owner, { kind, view: quietView });
  if (last) {
    const through = last === owner ? '' : `, through ${nameOf(last)}`;
    return { warnings: [`It depends on itself${through}, so no order is kept. Correct dependsOn.`] };
  }
  for (const dependency of unconfirmed) {
    const later = laterThanOwner(dependency, dependencies);
    if (!later) return { awaited: dependency, warnings };
    const through = later === dependency ? '' : `, through ${nameOf(dependency)}`;
    warnings.push(
      `It depends on ${nameOf(later)}${through}, which is in a later wave and is not waited for. Correct the policy.`,
    );
  }
  return { warnings };
}

/** One that has yet to confirm waits for those below it, so the walk goes on only through the others. */
function nearestUnconfirmed(owner: Resource, status: ResyncStatus, dependencies: Dependencies) {
  const { kind, view, cycles, statusOf } = dependencies;
  const warnings: string[] = [];
  const unconfirmed: Resource[] = [];
  const found = new Set([resourceKey(owner)]);
  const open = [owner];
  for (const dependant of open) {
    const below: Resource[] = [];
    for (const { namespace, name } of kind.dependsOn?.(dependant, view) ?? []) {
      const dependency = view.get(kind, namespace, name);
      if (dependency) below.push(dependency);
      else
        warnings.push(
          `It depends on ${kind.kind} ${namespace}/${name}, which is not found and is not waited for.`,
        );
    }
    cycles.check(dependant, below);
    for (const dependency of below) {
      if (found.has(resourceKey(dependency)) || found.size > MOST_DEPENDENCIES) continue;
      found.add(resourceKey(dependency));
      const theirs = statusOf(dependency);
      if (hasYetToConfirm(theirs, status)) unconfirmed.push(dependency);
      else if (!hasConfirmedAll(theirs, status)) open.push(dependency);
    }
  }
  return { unconfirmed, warnings };
}

/** The dependency, or one that it waits for, if that goes only after the owner. */
function laterThanOwner(
  dependency: Resource,
  { kind, quietView, goesLater }: Dependencies,
): Resource | undefined {
  if (!goesLater) return undefined;
  const found = new Map([[resourceKey(dependency), dependency]]);
  for (const each of found.values()) {
    if (goesLater(each)) return each;
    if (found.size > MOST_DEPENDENCIES) break;
    for (const below of directDependencies(each, { kind, view: quietView }))
      found.set(resourceKey(below), below);
  }
  return undefined;
}

/** It has been delivered the very change that the owner waits with, and so has waited for those below it. */
function hasConfirmedAll(dependency: ResyncStatus | undefined, status: ResyncStatus): boolean {
  if (!dependency?.lastResync || dependency.request) return false;
  if (status.request?.manual ?? status.request?.repair)
    return dependency.lastResync.at >= status.request.since;
  const own = status.references.filter(isUndelivered);
  const isShared = ({ digest }: StoredReference) =>
    dependency.references.some((theirs) => theirs.digest === digest);
  return own.length > 0 && own.every(isShared);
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
