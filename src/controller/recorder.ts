import type { Logger } from 'pino';
import { type Explanation, nameOf, type Resource, type Write } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { type StoredRequest, timestamp } from '../api/resync.ts';
import { RESYNC_KIND, RESYNCS } from '../api/resync-names.ts';
import type { EventRecorder } from '../kube/event-recorder.ts';
import type { Report } from '../plan/action.ts';
import { causeOf } from '../plan/changes/request.ts';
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
  adapterOf(owner: Resource): string;
  onOutcome?(outcome: Outcome): void;
}

/** Tells the log, the owner's Events, the metrics and the notifier what happened to the owners of one cluster. */
export class Recorder {
  readonly #options: RecorderOptions;

  constructor(options: RecorderOptions) {
    this.#options = options;
  }

  report(owner: Resource, ...reports: Report[]): void {
    for (const report of reports) this.#report(owner, { adapter: this.#options.adapterOf(owner) }, report);
  }

  #report(owner: Resource, labels: { adapter: string }, report: Report): void {
    const { clock, metrics } = this.#options;
    switch (report.type) {
      case 'baselined':
        return this.#log(owner, 'debug', 'baselined', { references: report.status.references.length });
      case 'would-trigger':
        return this.#log(owner, 'info', 'would trigger', triggerFields(report.request, report.write));
      case 'triggered': {
        const { request, write } = report;
        const fields = { ...triggerFields(request, write), token: request.token };
        this.#log(owner, 'info', write.followUp ? 'followed up' : 'triggered', fields);
        for (const subject of report.shared ? [owner, write.target] : [owner])
          this.#event(subject, 'Normal', REASONS.triggered, `${causeOf(request)}. ${write.summary}.`);
        if (write.followUp) return;
        metrics.triggers.inc({ outcome: 'written', ...labels });
        if (!request.startedAt) metrics.toTrigger.observe(labels, ageOf(request, clock.now()));
        return;
      }
      case 'refused':
        return metrics.triggers.inc({ ...labels, outcome: 'refused' });
      case 'rekeyed':
        return this.#log(owner, 'info', 'baselined again under another digest key', {
          changed: report.changed,
        });
      case 'record-refused': {
        const { message, recordVersion, again } = report;
        const reason = REASONS.recordRefused;
        // The version tells a command whether the record has been written since.
        this.#event(owner, 'Warning', reason, message, {
          apiVersion: RESYNCS.apiVersion,
          kind: RESYNC_KIND.kind,
          resourceVersion: recordVersion,
        });
        if (again) return;
        this.#log(owner, 'warn', 'blocked', { reason, detail: message });
        return this.#outcome(owner, 'Blocked', { reason, message });
      }
      case 'approved':
        this.#log(owner, 'info', 'approved', { sources: sourcesOf(report.request) });
        return this.#event(
          owner,
          'Normal',
          REASONS.approved,
          `${causeOf(report.request)}. That was approved.`,
        );
      case 'covered':
        this.#log(owner, 'info', 'covered by a redeploy under way', { sources: sourcesOf(report.request) });
        return this.#event(
          owner,
          'Normal',
          REASONS.covered,
          `${causeOf(report.request)}. A redeploy that is under way delivers it.`,
        );
      case 'finished': {
        const { request, status } = report;
        this.#log(owner, 'info', 'resynced', { reason: status.reason, sources: sourcesOf(request) });
        metrics.toConfirmation.observe(labels, ageOf(request, clock.now()));
        if (report.recovered) this.#event(owner, 'Normal', REASONS.recovered, status.message);
        return this.#outcome(owner, 'Current', status, request);
      }
      case 'troubled': {
        const { phase, status, stack } = report;
        this.#log(owner, 'warn', phase.toLowerCase(), {
          reason: status.reason,
          detail: status.message,
          stack,
        });
        this.#event(owner, 'Warning', status.reason, status.message);
        return this.#outcome(owner, phase, status, status.request, report.announced);
      }
      case 'warning':
        for (const message of report.messages.slice(0, MOST_WARNINGS)) {
          this.#log(owner, 'warn', 'owner needs attention', { reason: report.reason, detail: message });
          this.#event(owner, 'Warning', report.reason, message);
        }
    }
  }

  #outcome(
    owner: Resource,
    phase: Outcome['phase'],
    { reason, message }: Explanation,
    request?: StoredRequest,
    announced = false,
  ): void {
    const { clock, metrics } = this.#options;
    const adapter = this.#options.adapterOf(owner);
    const { apiVersion, type, namespace, name } = owner;
    metrics.resyncs.inc({ adapter, outcome: (phase === 'Current' ? reason : phase).toLowerCase() });
    if (announced) return;
    this.#options.onOutcome?.({
      adapter,
      owner: { apiVersion, kind: type.kind, namespace, name },
      phase,
      reason,
      message,
      sources: request ? sourcesOf(request) : [],
      at: timestamp(clock.now()),
    });
  }

  #log(owner: Resource, level: 'debug' | 'info' | 'warn', message: string, fields: object): void {
    this.#options.log[level](
      { adapter: this.#options.adapterOf(owner), owner: nameOf(owner), ...fields },
      message,
    );
  }

  #event(
    owner: Resource,
    type: 'Normal' | 'Warning',
    reason: string,
    message: string,
    related?: object,
  ): void {
    const { apiVersion, namespace, name, uid } = owner;
    this.#options.events?.emit(
      { apiVersion, kind: owner.type.kind, namespace, name, uid },
      type,
      reason,
      message,
      related,
    );
  }
}

function triggerFields(request: StoredRequest, { target, summary }: Write) {
  return { target: nameOf(target), action: summary, sources: sourcesOf(request) };
}

function sourcesOf(request: StoredRequest): string[] {
  return request.causes.map(sourceKey);
}

function ageOf(request: StoredRequest, now: number): number {
  return Math.max(0, now - Date.parse(request.since)) / 1000;
}
