import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import type { EvidenceCluster } from '../adapter.ts';
import { parseOwnerKey } from '../api/keys.ts';
import type { Cache } from '../cache/cache.ts';
import type { Observer } from '../cache/observer.ts';
import type { Checked } from '../plan/verification.ts';
import { backoff } from '../runtime/backoff.ts';
import type { Clock } from '../runtime/clock.ts';
import { withDeadline } from '../runtime/deadline.ts';
import { NotSynced } from '../runtime/errors.ts';
import { CannotTell, FINDINGS } from '../verify/finding.ts';
import { Reader, type ReaderOptions } from '../verify/reader.ts';
import { verifyOwner } from '../verify/verifier.ts';

/** A release can unpack to tens of megabytes. */
const LOOKS_AT_ONCE = 2;
const DEADLINE = 20_000;
const YIELD = { step: 100, longest: 30_000 };
const RETRY = { longest: 300_000 };

export interface VerifierOptions {
  cache: Cache;
  observer: Observer;
  clock: Clock;
  /** Reconciles are waiting, and go first. */
  isBusy: () => boolean;
  onChecked: (owner: string) => void;
  onError: (owner: string, error: unknown, failures: number) => void;
}

interface Entry {
  /** Looks that failed, or whose answer no longer fitted when it came. */
  attempts: number;
  /** It is queued, or being looked at. */
  busy: boolean;
  checked?: Checked;
  /** Of the last look, which may ask for a longer wait. */
  error?: unknown;
}

/** Looks at what owners have deployed, behind all reconciles. It writes nothing: its answers go to the plan. */
export class Verifier {
  readonly #options: VerifierOptions;
  readonly #queue = new PQueue({ concurrency: LOOKS_AT_ONCE });
  readonly #entries = new Map<string, Entry>();
  readonly #stopping = new AbortController();

  constructor(options: VerifierOptions) {
    this.#options = options;
    setMaxListeners(0, this.#stopping.signal);
  }

  checked(owner: string): Checked | undefined {
    return this.#entries.get(owner)?.checked;
  }

  /** Takes in whether the owner's plan, which was given `seen`, wants a look. */
  want(owner: string, due: boolean, seen: Checked | undefined): void {
    const entry = this.#entries.get(owner) ?? { attempts: 0, busy: false };
    if (entry.checked !== seen) return;
    if (!due) return void this.#entries.delete(owner);
    if (entry.busy) return;
    this.#entries.set(owner, Object.assign(entry, { busy: true, checked: undefined }));
    void this.#schedule(owner, entry);
  }

  stop(): void {
    this.#stopping.abort();
    this.#queue.clear();
  }

  async #schedule(owner: string, entry: Entry): Promise<void> {
    const { clock, onChecked, onError } = this.#options;
    const { signal } = this.#stopping;
    if (entry.attempts > 0) await clock.sleep(backoff(clock, entry.attempts, RETRY, entry.error), signal);
    entry.attempts++;
    if (signal.aborted) return;
    await this.#queue.add(async () => {
      await this.#yield();
      if (signal.aborted || this.#entries.get(owner) !== entry) return;
      try {
        entry.checked = await withDeadline(clock, DEADLINE, (deadline) => this.#check(owner, deadline));
      } catch (error) {
        entry.error = error;
        if (!(error instanceof NotSynced) && !signal.aborted) onError(owner, error, entry.attempts);
      }
      entry.busy = false;
      onChecked(owner);
    });
  }

  async #yield(): Promise<void> {
    const { clock, isBusy } = this.#options;
    const until = clock.monotonic() + YIELD.longest;
    while (isBusy() && clock.monotonic() < until && !this.#stopping.signal.aborted)
      await clock.sleep(YIELD.step);
  }

  async #check(key: string, signal: AbortSignal): Promise<Checked | undefined> {
    const { cache, observer, clock } = this.#options;
    const id = parseOwnerKey(key);
    const place = cache.placeOf(id);
    if (!place) return undefined;
    const { ownerCluster, type } = place;
    const local = new Reader({ ...cache.sourceOptions, signal });
    const home = ownerCluster.remote
      ? new Reader({ client: ownerCluster.client, cluster: '', signal })
      : local;
    const of = (cluster: EvidenceCluster | undefined) =>
      Promise.resolve(cluster ? new Reader({ ...this.#accessTo(cluster, key), signal }) : local);
    const subject = {
      id,
      type,
      view: observer.viewFor(ownerCluster, undefined),
      declared: [],
      status: ownerCluster.records.get(id)?.status,
    };
    const look = await verifyOwner(subject, { readers: { home, of }, clock, limits: 'controller' });
    const { verdict, reason, message, remedy } = look.finding;
    const versions = look.versions ?? new Map<string, string>();
    return {
      verdict,
      reason,
      message,
      remedy,
      versions,
      of: look.description?.deployed,
      revision: look.release?.revision.toString(),
    };
  }

  /** Only a cluster that is watched for the owner's sources. Any other kubeconfig is a tenant's, and could aim us anywhere. */
  #accessTo({ name }: EvidenceCluster, owner: string): ReaderOptions {
    const { pool } = this.#options.observer;
    if (pool.clusterOf(owner) !== name) {
      const message = `Its release is in cluster ${name}, which the controller does not connect to.`;
      throw new CannotTell(FINDINGS.clusterUnreachable, message, 'Run "gitops-resync audit".');
    }
    const client = pool.get(name)?.client;
    if (!client) throw new NotSynced();
    return { client, cluster: name };
  }
}
