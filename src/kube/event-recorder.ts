import type { CoreV1Event, V1ObjectReference } from '@kubernetes/client-node';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import type { Clock } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import { escapeUnsafe } from '../runtime/escape.ts';
import { FIELD_MANAGER, type KubeClient } from './client.ts';
import { EVENTS, pathOf } from './resources.ts';
import type { Wire } from './wire.ts';

const MOST_WAITING = 5000;
/** With fewer, Events pile up in memory whenever the server is slow. */
const WRITES_AT_ONCE = 8;
const LONGEST_MESSAGE = 1000;

export type InvolvedObject = Required<
  Pick<V1ObjectReference, 'apiVersion' | 'kind' | 'namespace' | 'name' | 'uid'>
>;

/** Writes Events in the background. They are a courtesy: one that cannot be written is dropped. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #turn: (since: number) => Promise<void>;
  readonly #queue = new PQueue({ concurrency: WRITES_AT_ONCE });

  /** `turn` resolves when no more urgent work is waiting, or an Event from `since` has waited enough. */
  constructor(client: KubeClient, clock: Clock, log: Logger, turn: (since: number) => Promise<void>) {
    this.#client = client;
    this.#clock = clock;
    this.#log = log;
    this.#turn = turn;
  }

  emit(
    subject: InvolvedObject,
    type: 'Normal' | 'Warning',
    reason: string,
    message: string,
    related?: V1ObjectReference,
  ): void {
    if (this.#queue.size >= MOST_WAITING) return;
    const since = this.#clock.monotonic();
    const now = new Date(this.#clock.now()).toISOString();
    // Kubernetes keeps the Events of cluster-scoped objects in "default".
    const namespace = subject.namespace || 'default';
    const event: Wire<CoreV1Event> = {
      metadata: { generateName: `${subject.name.slice(0, 50).replace(/[^a-z0-9]+/g, '-')}-`, namespace },
      involvedObject: subject,
      related,
      type,
      reason,
      message: escapeUnsafe(message).slice(0, LONGEST_MESSAGE),
      source: { component: FIELD_MANAGER },
      reportingComponent: FIELD_MANAGER,
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    this.#queue
      .add(() => this.#turn(since).then(() => this.#client.create(pathOf(EVENTS, namespace), event)))
      .catch((error: unknown) => this.#log.warn({ reason, error: messageOf(error) }, 'event dropped'));
  }

  flush(): Promise<void> {
    return this.#queue.onIdle();
  }
}
