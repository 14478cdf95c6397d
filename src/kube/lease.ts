import type { V1Lease, V1ObjectMeta } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import { retry, retryAfterOf } from '../runtime/backoff.ts';
import type { Clock } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import type { KubeClient } from './client.ts';
import { hasCode } from './errors.ts';
import { LEASES, pathOf } from './resources.ts';
import type { Wire } from './wire.ts';

const LEASE_SECONDS = 15;
/** The leader stops writing this long after it sent its last good renewal: 5 s before anyone can take over. */
const WRITE_WINDOW = 10_000;
const RENEW_INTERVAL = 2000;
/** Short enough that a hand-over has time for one failed request. */
const POLL_INTERVAL = 500;
const RETRY_INTERVAL = 1000;
const RELEASE_ATTEMPTS = 3;
const CALL = { timeout: 3000, noWait: true };

type Marks = Pick<V1ObjectMeta, 'labels' | 'annotations'>;
type LeaseObject = Wire<V1Lease & { metadata: V1ObjectMeta }>;

export interface LeaseOptions {
  client: KubeClient;
  clock: Clock;
  log: Logger;
  namespace: string;
  name: string;
  identity: string;
  /** Kept on the Lease by whoever holds it. */
  metadata?: Marks;
}

/**
 * Leader election. Clocks are never compared: a Lease has expired when this process has seen it
 * unchanged for its whole duration, by its own monotonic clock.
 */
export class Lease {
  readonly #options: LeaseOptions;
  #seen: { lease: LeaseObject; at: number } | undefined;
  #renewedAt = -Infinity;
  #problem: string | undefined;

  constructor(options: LeaseOptions) {
    this.#options = options;
  }

  /** Whether it is safe to write at this moment. */
  get held(): boolean {
    return this.#options.clock.monotonic() - this.#renewedAt < WRITE_WINDOW;
  }

  /** Why the Lease cannot be read or written, if it cannot. */
  get problem(): string | undefined {
    return this.#problem;
  }

  /** Campaigns and renews until aborted, and reports each gain and loss of the Lease. */
  async run(signal: AbortSignal, onChange: (held: boolean) => void): Promise<void> {
    let held = false;
    const report = () => {
      if (held === this.held || signal.aborted) return;
      held = this.held;
      onChange(held);
    };
    while (!signal.aborted) {
      // First, so that a process that was frozen learns of the gap even if it can renew.
      report();
      try {
        await this.#attempt();
        this.#problem = undefined;
      } catch (error) {
        if (!hasCode(error, 409)) this.#fail(messageOf(error));
      }
      report();
      const poll = this.#problem === undefined ? POLL_INTERVAL : RETRY_INTERVAL;
      await this.#options.clock.sleep(held ? RENEW_INTERVAL : poll, signal);
    }
  }

  /** Lets a standby take over at once. Call it after `run` has ended. */
  async release(): Promise<void> {
    const { client, clock, identity } = this.#options;
    if (!this.held) return;
    this.#renewedAt = -Infinity;
    const shouldRetry = (error: unknown, failures: number) => {
      this.#fail(messageOf(error));
      // Giving up costs the standby the whole duration of the Lease, but a long wait would too.
      return failures < RELEASE_ATTEMPTS && retryAfterOf(error) <= CALL.timeout;
    };
    await retry(clock, { longest: RETRY_INTERVAL, shouldRetry }, async () => {
      const lease = await client.find<LeaseObject>(this.#path, CALL);
      if (lease?.spec?.holderIdentity !== identity) return;
      await client.update(this.#path, { ...lease, spec: { ...lease.spec, holderIdentity: '' } }, CALL);
    }).catch(() => undefined);
  }

  get #path(): string {
    return pathOf(LEASES, this.#options.namespace, this.#options.name);
  }

  #fail(problem: string): void {
    if (problem !== this.#problem) this.#options.log.warn({ error: problem }, 'lease request failed');
    this.#problem = problem;
  }

  async #attempt(): Promise<void> {
    const { client, namespace, name, identity, metadata: ours } = this.#options;
    const lease = await client.find<LeaseObject>(this.#path, CALL);
    if (lease && lease.metadata.resourceVersion !== this.#seen?.lease.metadata.resourceVersion) {
      this.#seen = { lease, at: this.#options.clock.monotonic() };
    }
    if (this.#heldByAnother()) {
      this.#renewedAt = -Infinity;
      return;
    }
    const sentAt = this.#options.clock.monotonic();
    const spec = claim(lease, identity, this.#options.clock.now());
    const metadata = {
      ...lease?.metadata,
      name,
      labels: { ...lease?.metadata.labels, ...ours?.labels },
      annotations: { ...lease?.metadata.annotations, ...ours?.annotations },
    };
    const written = lease
      ? await client.update<LeaseObject>(this.#path, { ...lease, metadata, spec }, CALL)
      : await client.create<LeaseObject>(pathOf(LEASES, namespace), { metadata, spec }, CALL);
    this.#seen = { lease: written, at: sentAt };
    this.#renewedAt = sentAt;
  }

  /** Goes by the last Lease seen, since deleting it does not stop its holder. */
  #heldByAnother(): boolean {
    const spec = this.#seen?.lease.spec;
    if (!this.#seen || !spec?.holderIdentity || spec.holderIdentity === this.#options.identity) return false;
    return (
      this.#options.clock.monotonic() - this.#seen.at < (spec.leaseDurationSeconds ?? LEASE_SECONDS) * 1000
    );
  }
}

function claim(lease: LeaseObject | undefined, identity: string, time: number): LeaseObject['spec'] {
  // The API takes microseconds.
  const now = new Date(time).toISOString().replace('Z', '000Z');
  const renewed = { ...lease?.spec, leaseDurationSeconds: LEASE_SECONDS, renewTime: now };
  if (lease?.spec?.holderIdentity === identity) return renewed;
  const leaseTransitions = lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0;
  return { ...renewed, holderIdentity: identity, acquireTime: now, leaseTransitions };
}
