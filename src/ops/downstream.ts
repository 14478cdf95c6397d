import PQueue from 'p-queue';
import { ownerKey, sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import { readEvidence } from '../inspect/chain.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { rendersHere } from '../inspect/owner-graph.ts';
import { localSourcesOf, type Owner, runsPods } from '../inspect/owner.ts';
import type { Progress } from '../inspect/progress.ts';

const READS_AT_ONCE = 16;

/** What a wait has found below the owners that it was asked about. */
export class Downstream {
  readonly #inspector: Inspector;
  readonly #progress: Progress;
  /** The rendered sources, each with the version that it was last waited for in. */
  readonly #sources = new Map<string, string>();
  /** The rendered owners, and whether each has yet to deploy the spec that it was given. */
  readonly #nested = new Map<string, { unapplied: boolean }>();

  constructor(inspector: Inspector, progress: Progress) {
    this.#inspector = inspector;
    this.#progress = progress;
  }

  owners(): Owner[] {
    const follows = (owner: Owner) =>
      localSourcesOf(owner).some((source) => this.#sources.has(sourceKey(source)));
    return this.#inspector.owners.filter((owner) => this.#nested.has(ownerKey(owner.id)) || follows(owner));
  }

  /** No record shows the work of a rendered owner whose spec has changed, so its tool's own status decides. */
  late(): Owner[] {
    return this.#nestedOwners().filter(
      ({ id, health }) =>
        health === 'progressing' || (health !== 'unhealthy' && this.#nested.get(ownerKey(id))?.unapplied),
    );
  }

  failing(): Owner[] {
    return this.#nestedOwners().filter(({ health }) => health === 'unhealthy');
  }

  /** Reads again the rendered owners that had yet to deploy their spec. */
  async refresh(): Promise<void> {
    await this.#read(this.#nestedOwners().filter(({ id }) => this.#nested.get(ownerKey(id))?.unapplied));
  }

  /** Takes in what these settled owners have rendered. False if that is nothing new. */
  async extend(settled: Owner[]): Promise<boolean> {
    const renderers = new Set(settled.filter(rendersHere).map(({ id }) => ownerKey(id)));
    if (renderers.size === 0) return false;
    const [owners, sources] = await Promise.all([
      this.#extendOwners(settled),
      this.#extendSources(renderers),
    ]);
    return owners || sources;
  }

  /** An owner that is still at its baseline has passed nothing on. */
  async #extendOwners(settled: Owner[]): Promise<boolean> {
    const deployers = new Set(
      settled
        .filter(({ id, record }) => record?.status.lastResync ?? this.#nested.has(ownerKey(id)))
        .map(({ id }) => ownerKey(id)),
    );
    const { owners, graph } = this.#inspector;
    const fresh = owners.filter(
      (owner) =>
        !runsPods(owner) &&
        !this.#nested.has(ownerKey(owner.id)) &&
        graph.renderersAt(owner.id).some(({ id }) => deployers.has(ownerKey(id))),
    );
    // The watch of their kind may lag behind that of the records.
    await this.#read(fresh);
    return fresh.length > 0;
  }

  async #extendSources(renderers: Set<string>): Promise<boolean> {
    const { sources, owners } = this.#inspector;
    const references = owners.flatMap(localSourcesOf).filter((source) => !isReported(source));
    const followed = [...new Map(references.map((source) => [sourceKey(source), source])).values()];
    await sources.learn(followed);
    const { graph } = this.#inspector;
    const isRendered = (...object: Parameters<typeof graph.renderersOf>) =>
      graph.renderersOf(...object).some(({ id }) => renderers.has(ownerKey(id)));
    // The watch of sources may lag too, and one that was missing may have just been rendered.
    const candidates = followed.filter(
      (source) => sources.exists(source) === false || isRendered(source, sources.metadata(source)?.marks),
    );
    const newer = new Map<string, string>();
    const look = async (source: (typeof candidates)[number]) => {
      const { resourceVersion, marks } = (await sources.latest(source)) ?? {};
      if (
        resourceVersion &&
        isRendered(source, marks) &&
        this.#sources.get(sourceKey(source)) !== resourceVersion
      )
        newer.set(sourceKey(source), resourceVersion);
    };
    await new PQueue({ concurrency: READS_AT_ONCE }).addAll(candidates.map((source) => () => look(source)));
    for (const [source, version] of newer) this.#sources.set(source, version);
    this.#progress.expect(newer);
    return newer.size > 0;
  }

  #nestedOwners(): Owner[] {
    return this.#nested.size === 0
      ? []
      : this.#inspector.owners.filter(({ id }) => this.#nested.has(ownerKey(id)));
  }

  async #read(owners: Owner[]): Promise<void> {
    const read = async (owner: Owner) => {
      const evidence = await readEvidence(this.#inspector, owner);
      this.#nested.set(ownerKey(owner.id), {
        unapplied: evidence?.type === 'run' && Boolean(evidence.unapplied),
      });
    };
    await new PQueue({ concurrency: READS_AT_ONCE }).addAll(owners.map((owner) => () => read(owner)));
  }
}
