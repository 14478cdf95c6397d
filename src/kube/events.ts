import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { type Api, pathOf } from './api.ts';
import { type Client, FIELD_MANAGER } from './client.ts';
import { messageOf } from './errors.ts';

const EVENTS: Api = { apiVersion: 'v1', plural: 'events', namespaced: true };
const MOST_WAITING = 5000;
const LONGEST_MESSAGE = 1000;

export interface Subject {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string;
}

/** Writes Events in the background. They are a courtesy: one that cannot be written is dropped. */
export class EventWriter {
  readonly #client: Client;
  readonly #log: Logger;
  readonly #turn: (since: number) => Promise<void>;
  readonly #queue = new PQueue({ concurrency: 2 });

  /** `turn` resolves when no more urgent work is waiting, or an Event from `since` has waited enough. */
  constructor(client: Client, log: Logger, turn: (since: number) => Promise<void>) {
    this.#client = client;
    this.#log = log;
    this.#turn = turn;
  }

  emit(subject: Subject, type: 'Normal' | 'Warning', reason: string, message: string): void {
    if (this.#queue.size >= MOST_WAITING) return;
    const since = performance.now();
    const now = new Date().toISOString();
    // Kubernetes keeps the Events of cluster-scoped objects in "default".
    const namespace = subject.namespace || 'default';
    const event = {
      metadata: { generateName: `${subject.name.slice(0, 50).replace(/[^a-z0-9]+/g, '-')}-`, namespace },
      involvedObject: subject,
      type,
      reason,
      message: message.slice(0, LONGEST_MESSAGE),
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
