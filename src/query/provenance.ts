// Where sources come from: their producers, and the other sources that the same provider keys feed.
import type { Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { Connections } from '../collect/connections.ts';
import { Estate } from '../collect/estate.ts';
import { listProducers, type ProducerIndex } from '../collect/producers.ts';
import type { Inspector } from '../inspect/inspector.ts';

const known = new WeakMap<Inspector, Promise<Provenance>>();

export class Provenance {
  /** For further lists of the cluster that the command reads. */
  readonly estate: Estate;
  readonly producers: ProducerIndex;

  constructor(estate: Estate, producers: ProducerIndex) {
    this.estate = estate;
    this.producers = producers;
  }

  /** The other sources that a provider key of this one feeds. */
  siblingsOf(source: Source): Source[] {
    const siblings = this.producers
      .writersOf(source)
      .flatMap(({ production }) => production.syncs ?? [])
      .flatMap((key) => this.producers.sharing(key, 'syncs'))
      .flatMap(({ producer }) => producer.production.writes);
    const distinct = new Map(siblings.map((sibling) => [sourceKey(sibling), sibling]));
    distinct.delete(sourceKey(source));
    return [...distinct.values()];
  }
}

/** Has the inspector tell of what could not be listed. A failure, unlike a lack of rights, changes the exit code too. */
export function noteOmissions({ omissions, lacked, inspector }: Estate): void {
  for (const { what, blocking } of omissions.values()) {
    const note = `The answer leaves out ${what}.`;
    if (!inspector.notes.includes(note)) inspector.notes.push(note);
    if (blocking && lacked.size === 0) inspector.missed.add(what);
  }
}

/** Lists the producers of the cluster that the command reads, once for each inspector. */
export function readProvenance(inspector: Inspector): Promise<Provenance> {
  const read = async () => {
    const connect = () => {
      throw new Error('this command reads one cluster');
    };
    const estate = new Estate(inspector, new Connections(inspector, { contexts: new Map(), connect }));
    const producers = await listProducers(estate, estate.local);
    noteOmissions(estate);
    return new Provenance(estate, producers);
  };
  const provenance = known.get(inspector) ?? read();
  known.set(inspector, provenance);
  return provenance;
}
