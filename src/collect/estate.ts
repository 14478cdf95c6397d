// What one round has found so far: the graph, the findings, and what could not be looked at.
import type { EvidenceCluster, Source } from '../adapter.ts';
import { Graph } from '../graph/graph.ts';
import type { GraphNode } from '../graph/model.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { Owner } from '../inspect/owner.ts';
import { once } from '../runtime/remembered.ts';
import { asFinding, type Finding, worstOf } from '../verify/finding.ts';
import type { ObjectName } from '../verify/rendering.ts';
import { Cluster } from './cluster.ts';
import { aliasesOf, type Connections, refOf } from './connections.ts';
import type { FoundProducer } from './producers.ts';
import type { Renderer } from './owner-visit.ts';

/** How `--clusters` names the one that the command reads. */
export const LOCAL = 'local';

/** Something that was not looked at. Unless the user has left it out, it forbids an all-clear. */
export interface Omission {
  what: string;
  remedy?: string;
  blocking: boolean;
}

export interface SourceEntry {
  node: GraphNode;
  cluster: Cluster;
  source: Source;
  renderer?: Renderer;
  /** It was asked about, or holds the same credential as one that was. */
  holdsCredential?: boolean;
  /** A release's revisions show that its content has changed. */
  hasChanged?: boolean;
}

/** An object that something in the graph has rendered, or that holds a value. */
export interface ReachedObject {
  cluster: Cluster;
  name: ObjectName;
  renderer?: Renderer;
  /** Only earlier revisions of its release have it. */
  former?: boolean;
  /** The old value is searched for, in its pods too. */
  isSearched?: boolean;
}

export class Estate {
  readonly inspector: Inspector;
  /** The inspector's owners when the round began. It makes new ones at every change in the cluster. */
  readonly listedOwners: Owner[];
  readonly local: Cluster;
  readonly graph = new Graph();
  readonly omissions = new Map<string, Omission>();
  /** Permissions, as in "get on secrets in namespace shop". */
  readonly lacked = new Set<string>();
  /** All by the node's ID. `objects` are not in the graph until a workload is found for them. */
  readonly sources = new Map<string, SourceEntry>();
  readonly producers = new Map<string, FoundProducer>();
  readonly owners = new Map<string, Owner>();
  readonly objects = new Map<string, ReachedObject>();
  /** Those that have been reached. */
  readonly clusters = new Set<Cluster>();
  /** What must be read in another cluster before anything else is. */
  onReach: ((cluster: Cluster) => Promise<unknown>) | undefined;
  readonly #findings = new Map<string, Finding[]>();
  readonly #connections: Connections;
  readonly #only: string[] | undefined;
  readonly #remote = new Map<string, Promise<Cluster>>();
  readonly #tasks: Promise<unknown>[] = [];
  #hasFailedList = false;

  constructor(inspector: Inspector, connections: Connections, only?: string[]) {
    [this.inspector, this.#connections, this.#only] = [inspector, connections, only];
    this.listedOwners = inspector.owners;
    const { namespaces } = inspector.cache.sourceOptions;
    this.local = new Cluster(connections.local, (permission) => this.lacked.add(permission), namespaces);
    this.clusters.add(this.local);
  }

  get findings(): Map<string, Finding> {
    return new Map([...this.#findings].map(([id, all]) => [id, worstOf(all) as Finding]));
  }

  /** A request has failed for another cause than a lack of rights, so another try may see more. */
  get hasFailedReads(): boolean {
    return this.#hasFailedList || [...this.#findings.values()].flat().some(({ isPassing }) => isPassing);
  }

  report(node: Pick<GraphNode, 'id'>, finding: Finding | undefined): void {
    if (finding) once(this.#findings, node.id, () => []).push(finding);
  }

  omit(what: string, remedy?: string, blocking = true): void {
    this.omissions.set(what, { what, remedy, blocking });
  }

  /** Names what a failed read has left out. */
  omitFor(what: string, error: unknown, blocking = true): void {
    const { message, remedy, isPassing = false } = asFinding(error);
    this.#hasFailedList ||= isPassing;
    this.omit(`${what} (${message.charAt(0).toLowerCase()}${message.slice(1, -1)})`, remedy, blocking);
  }

  /** Whether `--clusters` leaves it out. That is noted. */
  leavesOut(cluster: EvidenceCluster | undefined): boolean {
    if (!cluster || !this.#only || aliasesOf(cluster.name).some((name) => this.#only?.includes(name)))
      return false;
    this.omit('the clusters that --clusters leaves out', undefined, false);
    return true;
  }

  /** `home` holds its kubeconfig, and is meant where there is no other. Throws `CannotTell`. */
  reach(cluster: EvidenceCluster | undefined, home = this.local): Promise<Cluster> {
    if (!cluster?.name) return Promise.resolve(home);
    const ref = refOf(cluster, home.ref);
    return once(this.#remote, ref.id, async () => {
      const connection = await this.#connections.open(cluster, ref, home.reader);
      const reached = new Cluster(connection, (permission) => this.lacked.add(permission));
      await this.onReach?.(reached);
      this.clusters.add(reached);
      return reached;
    });
  }

  addSource(cluster: Cluster, { kind, namespace, name }: Source): SourceEntry {
    const node = this.graph.add({ cluster: cluster.ref, group: '', kind, namespace, name }, 'source');
    return once(this.sources, node.id, () => ({ node, cluster, source: { kind, namespace, name } }));
  }

  /** Runs a step beside the others. If it fails, that is the finding of its node. */
  spawn(node: GraphNode, step: () => Promise<unknown>): void {
    this.#tasks.push(step().catch((error: unknown) => this.report(node, asFinding(error))));
  }

  /** Waits for the steps, and for those that they start. */
  async settled(): Promise<void> {
    while (this.#tasks.length > 0) await Promise.all(this.#tasks.splice(0));
  }
}
