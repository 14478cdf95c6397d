// Is what runs built from the sources as they are now? It only reads.
import PQueue from 'p-queue';
import type { Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { FINDINGS, unknown } from '../verify/finding.ts';
import { isSourceKind } from '../verify/rendering.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { Owner } from '../inspect/owner.ts';
import { ownersOf, type Target } from '../inspect/target.ts';
import { addReader, Chain, type Link, placeKey, type SourceLink } from './chain.ts';
import { type Access, Clusters } from './clusters.ts';
import { asFinding, auditOwner, consumedBy, differsFrom, runsPods } from './owners.ts';
import { auditWorkloads } from './workloads.ts';

const OWNERS_AT_ONCE = 8;

export interface Root {
  /** The named source, and those of its name or made from it in other places. */
  sources: SourceLink[];
  /** Those of the others whose content is not that of the named one. */
  differing: SourceLink[];
  /** Undefined if it may not be read. */
  exists?: boolean;
}

export interface Audit {
  links: Link[];
  roots: Root[];
  /** Permissions, as in "get on secrets in namespace shop". */
  lacked: string[];
}

export interface AuditOptions {
  access: Access;
  /** Nothing has been waited for since the inspector listed the cluster. */
  justListed?: boolean;
  onProgress?: (what: 'owners' | 'namespaces', done: number, all: number) => void;
}

export async function audit(
  inspector: Inspector,
  targets: Target[],
  { access, justListed, onProgress }: AuditOptions,
): Promise<Audit> {
  // From a name, each link of the chain is read after the one that writes it, and no cache may undo that order.
  const clusters = new Clusters(inspector.cache, access, justListed && targets.length === 0);
  try {
    const walk = new OwnerWalk(inspector, clusters, (done, all) => onProgress?.('owners', done, all));
    const chosen = chosenOwners(inspector, targets);
    for (const owner of chosen.filter((each) => !runsPods(each))) walk.visit(owner, targets.length === 0);
    const roots = targets.flatMap((target) => (target.type === 'source' ? walk.start(target.source) : []));
    await walk.done();
    const { chain } = walk;
    // Pods are listed last, so that none is missed that started before a release was deployed.
    const workloads = await auditWorkloads({
      ...{ inspector, clusters, chain },
      chosen: new Set(chosen.filter(runsPods)),
      onProgress: (done, all) => onProgress?.('namespaces', done, all),
    });
    for (const source of chain.sources.values())
      if (source.readers.length > 0) source.renderer?.link.renders.push(source);
    return { links: [...walk.links, ...workloads], roots, lacked: [...clusters.lacked] };
  } finally {
    clusters.close();
  }
}

/** Without names: whatever deploys from a source, and the workloads that have asked to be tracked. */
function chosenOwners(inspector: Inspector, targets: Target[]): Owner[] {
  if (targets.length > 0)
    return targets.flatMap((target) => (target.type === 'object' ? ownersOf(inspector.owners, target) : []));
  return inspector.ownersInNamespace.filter(
    (owner) =>
      consumedBy(owner).length > 0 &&
      (!runsPods(owner) || owner.record !== undefined || !owner.tracking?.untracked),
  );
}

/** Follows sources to the owners that read them, and on through what those render. */
class OwnerWalk {
  readonly chain = new Chain();
  readonly links: Link[] = [];
  readonly #inspector: Inspector;
  readonly #clusters: Clusters;
  readonly #onProgress: (done: number, all: number) => void;
  readonly #queue = new PQueue({ concurrency: OWNERS_AT_ONCE });
  readonly #visits = new Map<Owner, ReturnType<typeof auditOwner>>();
  readonly #linking: Promise<unknown>[] = [];
  /** By `sourceKey`, whichever cluster the source is in. */
  readonly #readers = new Map<string, Set<Owner>>();

  constructor(inspector: Inspector, clusters: Clusters, onProgress: (done: number, all: number) => void) {
    [this.#inspector, this.#clusters, this.#onProgress] = [inspector, clusters, onProgress];
    for (const owner of inspector.owners.filter((each) => !runsPods(each))) {
      const copies = owner.tracking?.description.copies ?? [];
      for (const source of [...consumedBy(owner), ...copies.map(({ original }) => original)])
        this.#readers.set(
          sourceKey(source),
          (this.#readers.get(sourceKey(source)) ?? new Set<Owner>()).add(owner),
        );
    }
  }

  async done(): Promise<void> {
    while (this.#linking.length > 0) await Promise.all(this.#linking.splice(0));
  }

  /** With `withSources`, the pods that read its sources directly are audited too. */
  visit(owner: Owner, withSources: boolean): void {
    this.#then(owner, ({ sourcesIn, link }) => {
      if (withSources && link.finding.reason !== FINDINGS.clusterUnreachable)
        for (const source of consumedBy(owner)) this.chain.source(sourcesIn, source);
    });
  }

  start(source: Source): Root {
    const named = Object.assign(this.chain.source(undefined, source), { named: true });
    const root: Root = { sources: [named], differing: [] };
    this.#linking.push(
      this.#clusters.local.source(source).then(
        (object) => (root.exists = object !== undefined),
        () => undefined,
      ),
    );
    for (const owner of this.#readers.get(sourceKey(source)) ?? []) {
      this.#then(owner, async ({ link, sourcesIn }) => {
        const copy = owner.tracking?.description.copies?.find(
          ({ original }) => sourceKey(original) === sourceKey(source),
        )?.copy;
        const read = Object.assign(this.chain.source(sourcesIn, copy ?? source), { named: true });
        addReader(read, link);
        if (!root.sources.includes(read)) root.sources.push(read);
        if (read === named || link.finding.verdict !== 'Current') return;
        try {
          if (!(await differsFrom(source, read, this.#clusters))) return;
          if (!root.differing.includes(read)) root.differing.push(read);
          if (copy)
            link.finding = unknown(
              FINDINGS.copyBehind,
              `Its copy of ${sourceKey(source)} has other content.`,
              'Wait for its tool to copy it again.',
            );
        } catch (error) {
          if (copy) link.finding = asFinding(error);
        }
      });
    }
    return root;
  }

  #then(owner: Owner, use: (visit: Awaited<ReturnType<typeof auditOwner>>) => unknown): void {
    const visit = this.#visits.get(owner) ?? this.#queue.add(() => this.#audit(owner));
    this.#visits.set(owner, visit);
    this.#linking.push(visit.then(use));
  }

  async #audit(owner: Owner): ReturnType<typeof auditOwner> {
    const { rendered, ...visit } = await auditOwner(owner, {
      inspector: this.#inspector,
      clusters: this.#clusters,
      chain: this.chain,
    });
    this.#onProgress(this.links.push(visit.link), this.#visits.size);
    for (const object of rendered.filter(({ kind }) => isSourceKind(kind))) {
      const source = this.chain.sources.get(placeKey(object));
      for (const reader of (source && this.#readers.get(sourceKey(source))) ?? []) {
        const placeOf = (other: Owner) => other.tracking?.description.cluster?.name ?? other.elsewhere;
        if (source && placeOf(reader) === source.cluster?.name)
          this.#then(reader, ({ link }) => addReader(source, link));
      }
    }
    return { ...visit, rendered: [] };
  }
}
