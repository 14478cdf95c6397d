import type { Adapter } from '../adapter.ts';
import { RESYNCS } from '../api/resync.ts';
import type { Cache } from '../cache/cache.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { type ApiResource, CONFIG_MAPS, METADATA_LIST, pathOf } from '../kube/resources.ts';
import type { Clock } from '../runtime/clock.ts';
import { SetupError } from '../runtime/errors.ts';
import { Forecaster } from './forecaster.ts';
import { knownAs, labelOf, type Owner, sourcesOf, titleOf } from './owner.ts';
import { listOwners, type Rules } from './owners.ts';
import { NOT_INSTALLED, type Presence } from './presence.ts';
import { Progress } from './progress.ts';
import { Refusals } from './refusals.ts';

/** The longest time between two looks, for what no watch shows. */
const WAIT_POLL = 1000;
/** Events come in bursts, and one look serves a whole burst. */
const SHORTEST_PAUSE = 50;
/** A kind that has just been installed answers 429 for a moment. */
const HICCUP = 5000;
const REFUSALS_POLL = 2000;
const EVENTS_NOTE =
  'A record that the server refuses shows only in an Event, and Events cannot be listed here.';
const FORBIDDEN = /forbidden|answered 403/i;

export interface InspectorOptions {
  cache: Cache;
  adapters: Adapter[];
  rules: Rules;
  /** The one that was asked about; undefined for all. */
  namespace: string | undefined;
  notes: string[];
  /** The person may not list every namespace, and has not said which ones matter. */
  guessedNamespaces: boolean;
  presence: Presence;
  withheld: string[];
  signal?: AbortSignal;
}

/** The controller's caches, filled for one command. */
export class Inspector {
  readonly cache: Cache;
  /** Those that are on, and those in `rules.switchedOff`. */
  readonly adapters: Adapter[];
  /** The controller's flags that this command lacks, such as `--plugin`. */
  readonly withheld: string[];
  readonly rules: Rules;
  readonly namespace: string | undefined;
  /** What makes the answer less than complete. */
  readonly notes: string[];
  readonly guessedNamespaces: boolean;
  readonly #presence: Presence;
  readonly clock: Clock;
  readonly #signal: AbortSignal;
  readonly #waiters = new Set<() => void>();
  readonly #refusals = new Refusals();
  #askedForRefusalsAt = -Infinity;
  #owners: Owner[] | undefined;
  #forecaster: { owners: Owner[]; of: Forecaster } | undefined;

  constructor(options: InspectorOptions) {
    const { cache, rules, namespace, notes, guessedNamespaces, presence } = options;
    this.adapters = options.adapters;
    this.withheld = options.withheld;
    this.#signal = options.signal ?? new AbortController().signal;
    this.#presence = presence;
    this.guessedNamespaces = guessedNamespaces;
    this.cache = cache;
    this.clock = cache.sourceOptions.clock;
    this.rules = rules;
    this.namespace = namespace;
    this.notes = notes;
    const forget = () => {
      this.#owners = undefined;
      for (const wake of this.#waiters) wake();
    };
    cache.subscribe({ onChange: forget, onHealth: forget, onResource: forget, onRecord: forget });
  }

  /** Of the cluster that the command reads. */
  get client(): KubeClient {
    return this.cache.sourceOptions.client;
  }

  /** Every owner that was read, in any namespace, as of now. */
  get owners(): Owner[] {
    return (this.#owners ??= listOwners(this.cache, this.rules, this.#refusals));
  }

  get forecaster(): Forecaster {
    const { owners } = this;
    if (this.#forecaster?.owners !== owners)
      this.#forecaster = {
        owners,
        of: new Forecaster(owners, this.cache.sources, this.rules, this.clock.now()),
      };
    return this.#forecaster.of;
  }

  /** Gives the function that turns an owner's label into the one that people know it by. */
  get titles(): (label: string) => string {
    const titles = new Map(
      this.owners.map((owner) => [labelOf(owner.id), titleOf(owner.id, knownAs(owner))]),
    );
    return (label) => titles.get(label) ?? label;
  }

  /** Those in the namespace, and those that deploy to it or read a source in it from a namespace of the tool's. */
  get ownersInNamespace(): Owner[] {
    const { namespace } = this;
    const reads = (owner: Owner) =>
      !owner.elsewhere && sourcesOf(owner).some((source) => source.namespace === namespace);
    return this.owners.filter(
      (owner) =>
        !namespace || [owner.id.namespace, knownAs(owner)?.namespace].includes(namespace) || reads(owner),
    );
  }

  /** The kinds that cannot be listed for another reason than a lack of rights. */
  get failedLists(): string[] {
    const failures = this.cache.problems().filter((problem) => !FORBIDDEN.test(problem));
    return [...new Set(failures.map((problem) => problem.split(':')[0] ?? ''))];
  }

  get installed(): boolean {
    return this.cache.ownerClusters.some(({ records: { informer } }) => informer.api);
  }

  get presence(): Presence {
    return this.installed ? this.#presence : { state: 'NotInstalled', note: NOT_INSTALLED };
  }

  /** Lists everything, and goes on watching. What cannot be listed becomes a note. */
  async fill(): Promise<void> {
    void this.cache.run(this.#signal);
    await this.#until(() => this.cache.settled, { timeout: 0, shortest: 0 });
    await this.#until(() => this.failedLists.length === 0, { timeout: HICCUP, shortest: 0 });

    const problems = this.cache.problems();
    const forbidden = problems
      .filter((problem) => FORBIDDEN.test(problem))
      .map((problem) => problem.split(':')[0]);
    if (forbidden.length > 0) {
      const kinds = [...new Set(forbidden)].join(', ');
      this.notes.push(
        `The answer may be incomplete: it needs list and watch on ${kinds} in every namespace that is read.`,
      );
    }
    this.notes.push(
      ...problems.filter((problem) => !FORBIDDEN.test(problem)).map((problem) => `Cannot list ${problem}.`),
    );
  }

  /** Finds out whether the server refuses the records of those owners that have none, or whose records lag. */
  async learnRefusals(owners: Owner[]): Promise<void> {
    if (!this.installed || this.clock.monotonic() < this.#askedForRefusalsAt + REFUSALS_POLL) return;
    const progress = new Progress(this.cache);
    const unrecorded = ({ record, untracked, recordHidden }: Owner) => !record && !untracked && !recordHidden;
    const suspects = owners.filter((owner) => unrecorded(owner) || progress.unseen(owner).length > 0);
    if (suspects.length === 0) return;
    const complete = await this.#refusals.learn(suspects, this.clock.now());
    if (!complete && suspects.some(unrecorded) && !this.notes.includes(EVENTS_NOTE))
      this.notes.push(EVENTS_NOTE);
    this.#askedForRefusalsAt = this.clock.monotonic();
    this.#owners = undefined;
  }

  /** For a command whose exit code would lie without the records. */
  requireRecords(): void {
    const { namespaces = [''] } = this.cache.sourceOptions;
    for (const { records, remote } of this.cache.ownerClusters) {
      const { informer } = records;
      const wanted = this.namespace && !remote ? [this.namespace] : namespaces;
      if (remote ? informer.isSynced() : wanted.some((name) => informer.isSynced(name))) continue;
      throw new SetupError(
        `cannot read the records (${informer.problem}): grant list and watch on resyncs.gitops-resync.io, or choose a namespace with -n`,
      );
    }
  }

  requireInstall(): void {
    if (!this.installed)
      throw new SetupError('the Resync CRD is not installed: install the controller first');
  }

  /**
   * Asks `done` after each change in the cache, and at least every `pause`. False if the time ran out first. A
   * timeout of 0 is none. It throws the reason of `signal`, or of the inspector's own, once that is aborted.
   */
  waitUntil(
    done: () => boolean | Promise<boolean>,
    timeout: number,
    pause = WAIT_POLL,
    signal?: AbortSignal,
  ): Promise<boolean> {
    return this.#until(done, { timeout, pause, shortest: SHORTEST_PAUSE, signal });
  }

  async #until(
    done: () => boolean | Promise<boolean>,
    pace: { timeout: number; shortest: number; pause?: number; signal?: AbortSignal },
  ): Promise<boolean> {
    const { timeout, shortest, pause = WAIT_POLL } = pace;
    const signal = AbortSignal.any([this.#signal, ...(pace.signal ? [pace.signal] : [])]);
    const deadline = timeout > 0 ? this.clock.monotonic() + timeout : Infinity;
    let changed = new AbortController();
    const wake = () => changed.abort();
    this.#waiters.add(wake);
    signal.addEventListener('abort', wake);
    try {
      for (; ; changed = new AbortController()) {
        signal.throwIfAborted();
        if (await done()) return true;
        const left = deadline - this.clock.monotonic();
        if (left <= 0) return false;
        await Promise.all([
          this.clock.sleep(Math.min(pause, left), changed.signal),
          this.clock.sleep(Math.min(shortest, left), signal),
        ]);
      }
    } finally {
      this.#waiters.delete(wake);
      signal.removeEventListener('abort', wake);
    }
  }
}

/** False for a person whose rights are a Role in `namespace`. */
export async function mayListEverywhere(client: KubeClient, namespace: string): Promise<boolean> {
  const mayList = (api: ApiResource, where = '') =>
    client.list(pathOf(api, where), { query: { limit: '1' }, accept: METADATA_LIST }).then(
      () => true,
      (error: unknown) => !hasCode(error, 403),
    );
  if (await mayList(RESYNCS)) return true;
  // Before the install, no role mentions records.
  return !(await mayList(RESYNCS, namespace)) && mayList(CONFIG_MAPS);
}
