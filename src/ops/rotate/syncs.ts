// Which producer is asked to sync, and when.
import PQueue from 'p-queue';
import { describeCommand, type Resource } from '../../adapter.ts';
import { ownerKey, resourceKey } from '../../api/keys.ts';
import type { Round } from '../../audit/audit.ts';
import type { FoundProducer } from '../../collect/producers.ts';
import { idOf, titleOfNode } from '../../graph/model.ts';
import { abridged } from '../../runtime/abridged.ts';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf } from '../../runtime/errors.ts';
import { once } from '../../runtime/remembered.ts';
import { FINDINGS } from '../../verify/finding.ts';
import { SECOND } from '../../verify/last-write.ts';
import { awaitSync, requestSync } from './force-sync.ts';

/** Each sync is a request to the provider, which has a rate limit. */
export const SYNCS_AT_ONCE = 10;
/** A sync in the second of a write shows nothing, so one may have to be repeated. */
const MOST_SYNCS = 3;
const BEHIND: string[] = [FINDINGS.behindInput, FINDINGS.behindSibling];

export interface SyncOptions {
  clock: Clock;
  /** The `ownerKey` of each producer that was named. */
  named: string[];
  /** When a rotation began that this one carries on. */
  since?: number;
  signal: AbortSignal;
  say: (message: string, marks?: { routine: true }) => void;
}

export function titleOfProducer({ id, cluster }: FoundProducer): string {
  return titleOfNode({ ...id, cluster: cluster.ref });
}

/** What a request for its sync is written to. */
export function handleOf(producer: FoundProducer, { estate }: Round): FoundProducer {
  const { parent } = producer.production;
  const place = parent && { ...parent, ...parent.type, cluster: producer.cluster.ref };
  return (place && estate.producers.get(idOf(place))) ?? producer;
}

/** A sync of it makes a new credential, so it is asked only if the user has named it or the one source that it writes. */
export function isMeant(id: string, producer: FoundProducer, round: Round, named: string[]): boolean {
  const { parent } = producer.production;
  if (producer.cluster.ref) return false;
  if (parent) return named.includes(resourceKey(parent));
  if (named.length > 0) return named.includes(ownerKey(producer.id));
  return round.roots.some(({ node }) => round.estate.graph.edgesTo(node.id).some(({ from }) => from === id));
}

/** Whether `rotate` may ask it to sync at all. */
export function isForceable(id: string, round: Round, named: string[]): boolean {
  const producer = round.estate.producers.get(id);
  const { unforceable, generates, provisions } = producer?.production ?? {};
  if (!producer?.kind.force || unforceable || provisions) return false;
  return !generates || isMeant(id, producer, round, named);
}

interface State {
  count: number;
  running: boolean;
  /** By the monotonic clock. */
  endedAt: number;
  /** Its next sync is wanted whatever the audit says of it. */
  wanted: boolean;
}

export class Syncs {
  /** Those that have been seen to sync since the provider changed. */
  readonly proven = new Set<string>();
  /** A sentence on the first sync that failed. */
  failure: string | undefined;
  readonly #options: SyncOptions;
  readonly #queue = new PQueue({ concurrency: SYNCS_AT_ONCE });
  readonly #states = new Map<string, State>();

  constructor(options: SyncOptions) {
    this.#options = options;
  }

  get isBusy(): boolean {
    return this.#queue.size + this.#queue.pending > 0;
  }

  idle(): Promise<void> {
    return this.#queue.onIdle();
  }

  /** The producers that have a sync to come, be it in a later wave. */
  pending(round: Round): string[] {
    return [...round.estate.producers.keys()].filter(
      (id) => this.#stateOf(id, round).running || this.#isDue(id, round),
    );
  }

  /** The provider may have changed only after the last syncs. Those of these producers are repeated. */
  repeat(round: Round, ids: Iterable<string>): void {
    for (const id of ids) {
      const { generates } = round.estate.producers.get(id)?.production ?? {};
      if (generates || !this.#states.get(id)?.count) continue;
      this.#states.delete(id);
      this.proven.delete(id);
    }
  }

  /** Starts the syncs that are due, and whose turn has come. */
  advance(round: Round, mayGo: (id: string) => boolean): void {
    const { graph, producers } = round.estate;
    const pending = new Set(this.pending(round));
    const requests = new Map<FoundProducer, { token: string; answer: Promise<Resource> }>();
    const isSettled = (id: string) =>
      !pending.has(id) && (round.findings.get(id)?.verdict ?? 'Current') === 'Current';
    const isReady = (id: string) => {
      const below = graph.below([id]);
      // What it feeds in turn cannot come before it, unless that is a push of something that has changed.
      const isBefore = (other: string) =>
        other !== id &&
        (!below.has(other) || (pending.has(other) && producers.get(other)?.production.pushes));
      const inputs = [
        ...graph.above([id], ({ type, from }) => type !== 'renders' || !producers.has(from)),
      ].filter(isBefore);
      return (
        this.#hasRested(id) &&
        mayGo(id) &&
        (producers.get(id)?.production.pushes ? inputs.filter((each) => !below.has(each)) : inputs).every(
          isSettled,
        )
      );
    };
    const ready = [...pending].filter((id) => !this.#stateOf(id, round).running && isReady(id));
    // A parent has all of its children sync, so each of them is followed.
    const handles = new Set(ready.map((id) => handleOf(producers.get(id) as FoundProducer, round)));
    const titles = [...handles].map(titleOfProducer).sort();
    if (titles.length > 0) this.#options.say(`Asking ${abridged(titles, 3)} to sync.`);
    for (const [id, producer] of producers) {
      const handle = handleOf(producer, round);
      if (
        !handles.has(handle) ||
        this.#stateOf(id, round).running ||
        !isForceable(id, round, this.#options.named)
      )
        continue;
      this.#start(
        id,
        producer,
        round,
        () => once(requests, handle, () => this.#request(handle)),
        handle === producer,
      );
    }
  }

  #stateOf(id: string, round: Round): State {
    return once(this.#states, id, () => {
      const { credentialKeys, production } = round.estate.producers.get(id) as FoundProducer;
      // An earlier run of this rotation has made the new credential already.
      const hasGenerated = (production.syncedAt ?? -Infinity) + SECOND > (this.#options.since ?? Infinity);
      const wanted = production.generates ? !hasGenerated : credentialKeys.size > 0;
      return { count: 0, running: false, endedAt: -Infinity, wanted };
    });
  }

  #isDue(id: string, round: Round): boolean {
    const { count, wanted } = this.#stateOf(id, round);
    if (!isForceable(id, round, this.#options.named)) return false;
    if (round.estate.producers.get(id)?.production.generates) return wanted;
    return wanted || (count < MOST_SYNCS && BEHIND.includes(round.findings.get(id)?.reason ?? ''));
  }

  #hasRested(id: string): boolean {
    return this.#options.clock.monotonic() >= (this.#states.get(id)?.endedAt ?? -Infinity) + 2 * SECOND;
  }

  #request(handle: FoundProducer) {
    const { clock, signal } = this.#options;
    const token = clock.uuid();
    return { token, answer: requestSync(handle, token, clock, signal) };
  }

  #start(
    id: string,
    producer: FoundProducer,
    round: Round,
    request: () => { token: string; answer: Promise<Resource> },
    isOwn: boolean,
  ): void {
    const { clock, signal, say } = this.#options;
    const [state, title] = [this.#stateOf(id, round), titleOfProducer(producer)];
    Object.assign(state, { running: true, wanted: false, count: state.count + 1 });
    void this.#queue.add(async () => {
      try {
        if (this.failure !== undefined || signal.aborted) return;
        const { token, answer } = request();
        const asked = await answer;
        if (
          (await awaitSync(producer, isOwn ? asked : producer.resource, token, clock, signal)) === 'failed'
        ) {
          this.failure ??= `The sync of ${title} failed. See: ${describeCommand(producer.resource)}`;
          return;
        }
        this.proven.add(id);
        say(`${title} has ${producer.production.pushes ? 'pushed' : 'synced'}.`, { routine: true });
      } catch (error) {
        if (!signal.aborted) this.failure ??= `${title} could not be asked to sync: ${messageOf(error)}.`;
      } finally {
        Object.assign(state, { running: false, endedAt: clock.monotonic() });
      }
    });
  }
}
