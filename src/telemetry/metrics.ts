import { Counter, Gauge, Histogram, Registry } from 'prom-client';

export const METRICS_CONTENT_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;
const PREFIX = 'gitops_resync_';
const SECONDS = [0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const RECONCILE_SECONDS = [0.001, 0.01, 0.05, 0.25, 1, 5, 15, 60, 120];

/** The state of the controller at the moment of a scrape. */
export interface GaugeValues {
  leader: boolean;
  queueDepth: number;
  /** Only the leader counts owners, so that a sum over replicas is right. */
  owners: { adapter: string; phase: string; count: number }[];
  unwatched: { adapter: string; count: number }[];
  stoppedRollouts: { policy: string; reason: string; count: number }[];
  oldestUndeliveredSeconds: number;
  clusters: { name: string; healthy: boolean }[];
}

/** No label holds an owner's or a source's name, so the number of series does not grow with them. */
export class Metrics {
  readonly #registry = new Registry();

  readonly triggers = this.#counter('triggers_total', 'Triggers written or refused.', ['adapter', 'outcome']);
  readonly resyncs = this.#counter('resyncs_total', 'Resyncs by how they ended.', ['adapter', 'outcome']);
  readonly apiRequests = this.#counter(
    'api_requests_total',
    'Requests to API servers; code 0 is no answer.',
    ['verb', 'code'],
  );
  readonly notifications = this.#counter('notifications_total', 'Notifications by what became of them.', [
    'outcome',
  ]);
  readonly toTrigger = this.#histogram(
    'change_to_trigger_seconds',
    'Time from seeing a change to its trigger.',
  );
  readonly toConfirmation = this.#histogram(
    'change_to_confirmation_seconds',
    'Time from seeing a change to the tool confirming it.',
  );
  readonly reconcileDuration = this.#histogram(
    'reconcile_duration_seconds',
    'Time that one reconcile takes.',
    RECONCILE_SECONDS,
  );
  readonly reconcileErrors = this.#counter(
    'reconcile_errors_total',
    'Reconciles that failed, and are retried.',
    ['adapter'],
  );
  readonly relists = this.#counter(
    'relists_total',
    'Lists that took the place of a watch that could not go on.',
    ['reason'],
  );

  readonly #owners = this.#gauge('owners', 'Tracked owners.', ['adapter', 'phase']);
  readonly #unwatched = this.#gauge(
    'unwatched_owners',
    'Owners whose sources are in a cluster that nobody watches.',
    ['adapter'],
  );
  readonly #stopped = this.#gauge('stopped_rollouts', 'Rollouts that wait for a person.', [
    'policy',
    'reason',
  ]);
  readonly #oldest = this.#gauge(
    'oldest_undelivered_change_seconds',
    'Age of the oldest change that is not confirmed, and waits for no wave or window.',
  );
  readonly #queueDepth = this.#gauge('queue_depth', 'Owners that wait for a worker.');
  readonly #watchHealthy = this.#gauge('watch_healthy', 'Whether every watch of a cluster is connected.', [
    'cluster',
  ]);
  readonly #leader = this.#gauge('leader', 'Whether this replica is the one that acts.');
  readonly #memory = new Gauge({
    name: 'process_resident_memory_bytes',
    help: 'Resident memory.',
    registers: [this.#registry],
  });

  /** A series that appears with its first event would hide that event from `increase()`. */
  startAtZero(adapter: string): void {
    for (const outcome of ['written', 'refused']) this.triggers.inc({ adapter, outcome }, 0);
    for (const outcome of ['deployed', 'unchanged', 'applied', 'failed', 'blocked'])
      this.resyncs.inc({ adapter, outcome }, 0);
    for (const histogram of [this.toTrigger, this.toConfirmation, this.reconcileDuration])
      histogram.zero({ adapter });
    this.reconcileErrors.inc({ adapter }, 0);
  }

  render(gauges: GaugeValues): Promise<string> {
    for (const gauge of [this.#owners, this.#unwatched, this.#stopped, this.#watchHealthy]) gauge.reset();
    for (const { adapter, phase, count } of gauges.owners) this.#owners.inc({ adapter, phase }, count);
    for (const { adapter, count } of gauges.unwatched) this.#unwatched.inc({ adapter }, count);
    for (const { policy, reason, count } of gauges.stoppedRollouts)
      this.#stopped.set({ policy, reason }, count);
    for (const { name, healthy } of gauges.clusters)
      this.#watchHealthy.set({ cluster: name }, Number(healthy));
    this.#oldest.set(gauges.oldestUndeliveredSeconds);
    this.#queueDepth.set(gauges.queueDepth);
    this.#leader.set(Number(gauges.leader));
    this.#memory.set(process.memoryUsage.rss());
    return this.#registry.metrics();
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: PREFIX + name, help, labelNames, registers: [this.#registry] });
  }

  #gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    return new Gauge({ name: PREFIX + name, help, labelNames, registers: [this.#registry] });
  }

  #histogram(name: string, help: string, buckets = SECONDS): Histogram {
    const registers = [this.#registry];
    return new Histogram({ name: PREFIX + name, help, labelNames: ['adapter'], buckets, registers });
  }
}
