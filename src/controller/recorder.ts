import type { Logger } from 'pino';
import { type Explanation, nameOf, type Resource } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import type { ResyncStatus, StoredRequest } from '../api/resync.ts';
import type { EventRecorder } from '../kube/event-recorder.ts';
import { causeOf } from '../plan/gates.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Metrics } from '../telemetry/metrics.ts';

const MOST_WARNINGS = 5;

/** A resync has ended, failed or become blocked. */
export interface Outcome extends Explanation {
  adapter: string;
  owner: { apiVersion: string; kind: string; namespace: string; name: string };
  phase: 'Current' | 'Failed' | 'Blocked';
  /** The sources that changed, as `Kind namespace/name`. */
  sources: string[];
  at: string;
}

export interface RecorderOptions {
  clock: Clock;
  log: Logger;
  metrics: Metrics;
  /** None in a dry run. */
  events?: EventRecorder;
  onOutcome?(outcome: Outcome): void;
}

/** Tells the log, the owner's Events, the metrics and the notifier what happened to one owner. */
export class Recorder {
  readonly #audience: RecorderOptions;
  readonly #adapter: string;
  readonly #owner: Resource;

  constructor(audience: RecorderOptions, adapter: string, owner: Resource) {
    this.#audience = audience;
    this.#adapter = adapter;
    this.#owner = owner;
  }

  baselined(status: ResyncStatus): void {
    this.#log('debug', 'baselined', { references: status.references.length });
  }

  wouldTrigger(request: StoredRequest, target: Resource, summary: string): void {
    this.#log('info', 'would trigger', {
      target: nameOf(target),
      action: summary,
      sources: sourcesOf(request),
    });
  }

  triggered(request: StoredRequest, target: Resource, summary: string, followUp: boolean): void {
    const { metrics } = this.#audience;
    const fields = {
      target: nameOf(target),
      action: summary,
      sources: sourcesOf(request),
      token: request.token,
    };
    this.#log('info', followUp ? 'followed up' : 'triggered', fields);
    this.#event('Normal', 'Triggered', `${causeOf(request)}. ${summary}.`);
    if (followUp) return;
    metrics.triggers.inc({ adapter: this.#adapter, outcome: 'written' });
    if (!request.startedAt)
      metrics.toTrigger.observe({ adapter: this.#adapter }, ageOf(request, this.#audience.clock.now()));
  }

  refused(): void {
    this.#audience.metrics.triggers.inc({ adapter: this.#adapter, outcome: 'refused' });
  }

  covered(request: StoredRequest): void {
    this.#log('info', 'covered by a redeploy under way', { sources: sourcesOf(request) });
    this.#event('Normal', 'Covered', `${causeOf(request)}. A redeploy that is under way delivers it.`);
  }

  finished(request: StoredRequest, status: ResyncStatus, recovered: boolean): void {
    this.#log('info', 'resynced', { reason: status.reason, sources: sourcesOf(request) });
    this.#audience.metrics.toConfirmation.observe(
      { adapter: this.#adapter },
      ageOf(request, this.#audience.clock.now()),
    );
    if (recovered) this.#event('Normal', 'Recovered', status.message);
    this.#outcome('Current', status, request);
  }

  troubled(phase: 'Failed' | 'Blocked', status: ResyncStatus): void {
    this.#log('warn', phase.toLowerCase(), { reason: status.reason, detail: status.message });
    this.#event('Warning', status.reason, status.message);
    this.#outcome(phase, status, status.request);
  }

  warn(reason: string, messages: string[]): void {
    for (const message of messages.slice(0, MOST_WARNINGS)) {
      this.#log('warn', 'owner needs attention', { reason, detail: message });
      this.#event('Warning', reason, message);
    }
  }

  #outcome(
    phase: Outcome['phase'],
    { reason, message }: ResyncStatus,
    request: StoredRequest | undefined,
  ): void {
    const adapter = this.#adapter;
    const { apiVersion, type, namespace, name } = this.#owner;
    this.#audience.metrics.resyncs.inc({
      adapter,
      outcome: (phase === 'Current' ? reason : phase).toLowerCase(),
    });
    const owner = { apiVersion, kind: type.kind, namespace, name };
    const sources = request ? sourcesOf(request) : [];
    this.#audience.onOutcome?.({
      adapter,
      owner,
      phase,
      reason,
      message,
      sources,
      at: new Date(this.#audience.clock.now()).toISOString(),
    });
  }

  #log(level: 'debug' | 'info' | 'warn', message: string, fields: object): void {
    this.#audience.log[level]({ adapter: this.#adapter, owner: nameOf(this.#owner), ...fields }, message);
  }

  #event(type: 'Normal' | 'Warning', reason: string, message: string): void {
    const { apiVersion, namespace, name, uid } = this.#owner;
    this.#audience.events?.emit(
      { apiVersion, kind: this.#owner.type.kind, namespace, name, uid },
      type,
      reason,
      message,
    );
  }
}

function sourcesOf(request: StoredRequest): string[] {
  return request.causes.map(sourceKey);
}

function ageOf(request: StoredRequest, now: number): number {
  return Math.max(0, now - Date.parse(request.since)) / 1000;
}
