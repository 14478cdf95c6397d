// The owners that deploy something, in the cluster that the command reads and in those that they deploy to.
import type { Description, EvidenceCluster, Reference, Source, View } from '../adapter.ts';
import { type OwnerId, ownerKey, sourceKey } from '../api/keys.ts';
import { isConsumed, isReported } from '../api/references.ts';
import { intact } from '../api/resource.ts';
import type { OwnerType } from '../cache/objects.ts';
import { LenientView } from '../inspect/lenient-view.ts';
import { type Owner, referencesOf } from '../inspect/owner.ts';
import { once } from '../runtime/remembered.ts';
import type { VerifiedOwner } from '../verify/verifier.ts';
import type { Cluster } from './cluster.ts';
import type { Estate } from './estate.ts';

export interface FoundOwner {
  id: OwnerId;
  home: Cluster;
  /** Absent if no adapter of this command knows its kind. */
  type: VerifiedOwner['type'] | undefined;
  view: View;
  references: Reference[];
  copies: NonNullable<Description['copies']>;
  /** The other cluster that holds its sources, and the namespace that it deploys to there. */
  sourcesIn?: EvidenceCluster;
  deploysTo?: string;
  /** Its version before this round read anything else. */
  listedVersion: string | undefined;
  /** Absent in another cluster, where nothing is known of records and settings. */
  owner?: Owner;
}

export function typeOf({ ownerCluster, id }: Owner): OwnerType | undefined {
  return ownerCluster.objects.ownerType(id);
}

export function runsPods(owner: Owner): boolean {
  return typeOf(owner)?.kind.isRolledOut !== undefined;
}

/** What it is built from, whether or not it is tracked. */
export function consumedBy(owner: Owner): Reference[] {
  const { description, settings } = owner.tracking ?? {};
  const own = description?.references ?? [];
  const isNew = (source: Source & { key?: string }) =>
    !own.some((each) => sourceKey(each) === sourceKey(source) && each.key === source.key);
  const declared = (settings?.sources ?? []).filter(isNew).map((source) => ({ ...source, declared: true }));
  // A record also has the sources that were found by a pattern, which an audit does not list.
  const recorded = referencesOf(owner).filter(
    (each) => !isReported(each) && (!description || each.discovered),
  );
  return [...own, ...declared, ...recorded.filter(isNew)].filter(isConsumed);
}

export class OwnerIndex {
  readonly all: FoundOwner[];
  readonly #byKey = new Map<string, FoundOwner>();
  readonly #bySource = new Map<string, Set<FoundOwner>>();

  constructor(all: FoundOwner[]) {
    this.all = all;
    for (const found of all) {
      this.#byKey.set(ownerKey(found.id), found);
      for (const source of [
        ...found.references,
        ...found.copies.flatMap(({ original, copy }) => [original, copy]),
      ])
        once(this.#bySource, sourceKey(source), () => new Set()).add(found);
    }
  }

  get(id: OwnerId): FoundOwner | undefined {
    return this.#byKey.get(ownerKey(id));
  }

  /** Those that read or copy a source of this name, in whichever cluster. */
  naming(source: Source): FoundOwner[] {
    return [...(this.#bySource.get(sourceKey(source)) ?? [])];
  }
}

export function localOwners({ inspector: { cache }, listedOwners, local }: Estate): OwnerIndex {
  const found = listedOwners
    .filter((owner) => !runsPods(owner))
    .map((owner): FoundOwner => {
      const { id, tracking, ownerCluster } = owner;
      const view = new LenientView({ objects: ownerCluster.objects, sources: cache.sources });
      const { copies = [], deploysTo } = tracking?.description ?? {};
      const [type, references, sourcesIn] = [typeOf(owner), consumedBy(owner), placeOfSources(owner, view)];
      return {
        id,
        home: local,
        type,
        view,
        references,
        copies,
        sourcesIn,
        deploysTo: deploysTo?.namespace,
        listedVersion: type?.informer.get(id.namespace, id.name)?.resourceVersion,
        owner,
      };
    });
  return new OwnerIndex(found);
}

function placeOfSources(owner: Owner, view: View): EvidenceCluster | undefined {
  const { kind, informer } = typeOf(owner) ?? {};
  const object = informer?.get(owner.id.namespace, owner.id.name);
  if (kind?.managedCluster && object && !object.broken) return kind.managedCluster(object, view);
  const { name = owner.elsewhere, kubeconfig, refusal } = owner.tracking?.description.cluster ?? {};
  if (!name) return undefined;
  return { name, kubeconfig: kubeconfig && !refusal ? { ...kubeconfig, keys: [kubeconfig.key] } : undefined };
}

/** A cluster that is deployed to may run tools of its own. */
export async function remoteOwners(estate: Estate, cluster: Cluster): Promise<OwnerIndex> {
  const kinds = estate.inspector.adapters.flatMap((adapter) =>
    adapter.owners
      .filter((kind) => !kind.isRolledOut && !kind.managedCluster)
      .map((kind) => ({ adapter, kind })),
  );
  const found = kinds.map(async ({ adapter, kind }): Promise<FoundOwner[]> => {
    try {
      const objects = await cluster.resources(kind);
      if (objects.length > 0)
        await Promise.all((adapter.related ?? []).map((each) => cluster.resources(each)));
      const type = { adapter, kind, informer: { api: await cluster.connection.locate(kind) } };
      return objects.map((object) => ({
        id: { group: kind.group, kind: kind.kind, namespace: object.namespace, name: object.name },
        ...{ home: cluster, type, view: cluster.view, copies: [], listedVersion: object.resourceVersion },
        references: kind.describe(intact(object), cluster.view).references.filter(isConsumed),
      }));
    } catch (error) {
      estate.omitFor(`${kind.kind}s on cluster ${cluster.ref?.name}`, error);
      return [];
    }
  });
  return new OwnerIndex((await Promise.all(found)).flat());
}
