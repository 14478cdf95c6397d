// The chain from sources to their readers, to what those render, and on to the readers of that.
import type { EvidenceCluster, KnownAs, Source } from '../adapter.ts';
import type { Finding } from '../verify/finding.ts';
import type { ReleaseName } from '../verify/reader.ts';
import { keyOf, type Rendering } from '../verify/rendering.ts';
import type { Owner } from '../inspect/owner.ts';

export interface Placed {
  /** Absent for the one that the command reads. */
  cluster?: EvidenceCluster;
  kind: string;
  namespace: string;
  name: string;
}

export function placeKey(placed: Placed): string {
  return `${placed.cluster?.name ?? ''}|${keyOf(placed)}`;
}

/** An owner or a workload, with its verdict. */
export interface Link extends Placed {
  finding: Finding;
  knownAs?: KnownAs;
  /** Absent for a workload that no adapter knows. */
  owner?: Owner;
  /** The sources that it renders and that something reads, and the workloads that it renders and that read none of them. */
  renders: (SourceLink | Link)[];
}

export interface SourceLink extends Source {
  cluster?: EvidenceCluster;
  /** It was asked about, or is a copy of one that was. */
  named?: boolean;
  readers: Link[];
  renderer?: Renderer;
}

/** An owner, as what it has rendered needs to know it. */
export interface Renderer {
  link: Link;
  release?: ReleaseName & { rendering: Rendering };
}

export class Chain {
  readonly sources = new Map<string, SourceLink>();
  /** Of the workloads, by `placeKey`. */
  readonly workloads = new Map<string, Placed & { renderer?: Renderer }>();

  source(cluster: EvidenceCluster | undefined, { kind, namespace, name }: Source): SourceLink {
    const fresh = { cluster, kind, namespace, name, readers: [] };
    const link = this.sources.get(placeKey(fresh)) ?? fresh;
    this.sources.set(placeKey(link), link);
    return link;
  }
}

export function addReader(source: SourceLink, reader: Link): void {
  // A reader adds its sources one after another, so a repeat is the last entry.
  if (source.readers.at(-1) !== reader) source.readers.push(reader);
}
