import type { Adapter } from '../adapter.ts';
import { ownerKey } from '../api/keys.ts';
import type { Cache } from '../cache/cache.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Clock } from '../runtime/clock.ts';
import { SetupError } from '../runtime/errors.ts';
import { Changes } from './changes.ts';
import { Focus } from './focus.ts';
import { Forecaster } from './forecaster.ts';
import { KnownSources } from './known-sources.ts';
import { OwnerGraph, readBy } from './owner-graph.ts';
import { knownAs, labelOf, type Owner, sourcesOf, titleOf } from './owner.ts';
import { listOwners, type Rules } from './owners.ts';
import { NOT_INSTALLED, type Presence } from './presence.ts';
import { Progress } from './progress.ts';
import { Refusals } from './refusals.ts';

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
  readPresence: () => Promise<Presence>;
  withheld: string[];
  /** The namespaces to begin with. Default: all that may be read. */
  focus?: string[];
  /** List the sources of those namespaces, instead of asking for each by name. */
  listsSources: boolean;
  signal?: AbortSignal;
}

/** The controller's caches, filled for one command. */
export class Inspector {
  readonly cache: Cache;
  /** Those that are on, and those in `rules.switchedOff`. */
  readonly adapters: Adapter[];
  /** The controller's flags that this command lacks, such as `--plugin`. */
  readonly withheld: string[];
  readonly sources: KnownSources;
  readonly rules: Rules;
  readonly namespace: string | undefined;
  /** What makes the answer less than complete. */
  readonly notes: string[];
  /** What a query has failed to read by itself, for another reason than a lack of rights. */
  readonly missed = new Set<string>();
  readonly guessedNamespaces: boolean;
  #presence: Presence;
  readonly #readPresence: () => Promise<Presence>;
  readonly clock: Clock;
  readonly #signal: AbortSignal;
  readonly #changes: Changes;
  readonly #focus: Focus;
  readonly #refusals = new Refusals();
  #problemNotes: string[] = [];
  #askedForRefusalsAt = -Infinity;
  #owners: Owner[] | undefined;
  #graph: { owners: Owner[]; of: OwnerGraph } | undefined;
  #forecaster: { owners: Owner[]; of: Forecaster } | undefined;

  constructor(options: InspectorOptions) {
    const { cache, rules, namespace, notes, guessedNamespaces, presence } = options;
    this.adapters = options.adapters;
    this.withheld = options.withheld;
    this.#signal = options.signal ?? new AbortController().signal;
    this.#presence = presence;
    this.#readPresence = options.readPresence;
    this.guessedNamespaces = guessedNamespaces;
    this.cache = cache;
    this.clock = cache.sourceOptions.clock;
    this.rules = rules;
    this.namespace = namespace;
    this.notes = notes;
    this.#changes = new Changes(this.clock, this.#signal);
    const forget = () => {
      this.#owners = undefined;
      this.#changes.announce();
    };
    this.#focus = new Focus(cache, options);
    this.sources = new KnownSources(cache, forget, async (namespaces) => {
      this.#focus.addSources(namespaces);
      await this.#settle();
    });
    cache.subscribe({ onChange: forget, onHealth: forget, onResource: forget, onRecord: forget });
  }

  /** Of the cluster that the command reads. */
  get client(): KubeClient {
    return this.cache.sourceOptions.client;
  }

  /** Every owner that was read, in any namespace. Each change in the cluster makes new objects: across an `await`, compare keys. */
  get owners(): Owner[] {
    return (this.#owners ??= listOwners(this, this.rules, this.#refusals));
  }

  /** The same owners, as of now. */
  latest(owners: Owner[]): Owner[] {
    const keys = new Set(owners.map(({ id }) => ownerKey(id)));
    return this.owners.filter(({ id }) => keys.has(ownerKey(id)));
  }

  /** Of `owners`, as of now. */
  get graph(): OwnerGraph {
    const { owners } = this;
    if (this.#graph?.owners !== owners) this.#graph = { owners, of: new OwnerGraph(owners, this.sources) };
    return this.#graph.of;
  }

  get forecaster(): Forecaster {
    const { owners } = this;
    if (this.#forecaster?.owners !== owners)
      this.#forecaster = {
        owners,
        of: new Forecaster(owners, this.sources, this.rules, this.clock.now()),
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

  get ownersInNamespace(): Owner[] {
    return this.owners.filter((owner) => this.isInNamespace(owner));
  }

  /** So is one that deploys to the namespace, or reads a source in it, from a namespace of the tool's. */
  isInNamespace(owner: Owner): boolean {
    const { namespace } = this;
    if (!namespace || [owner.id.namespace, knownAs(owner)?.namespace].includes(namespace)) return true;
    return !owner.elsewhere && sourcesOf(owner).some((source) => source.namespace === namespace);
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

  /** Looks at the Lease again, as after a wait. */
  async refreshPresence(): Promise<void> {
    const before = this.#presence;
    this.#presence = await this.#readPresence().catch((): Presence => ({ state: 'Unknown' }));
    if (this.#presence.state === before.state) return;
    const others = this.notes.filter((note) => note !== before.note);
    this.notes.splice(0, Infinity, ...others, ...(this.#presence.note ? [this.#presence.note] : []));
  }

  /** Lists what is in focus, and goes on watching. What cannot be listed becomes a note. */
  async fill(): Promise<void> {
    void this.cache.run(this.#signal, { hurried: true });
    await this.#settle();
    if (this.#focus.followOwners()) await this.#settle();
  }

  /** Reads the owners and records of these namespaces too, or of all. */
  async widen(namespaces?: string[]): Promise<void> {
    if (this.#focus.addOwners(namespaces)) await this.#settle();
  }

  /** Reads the records of every namespace, without their owners. */
  async widenRecords(): Promise<void> {
    if (this.#focus.addAllRecords()) await this.#settle();
  }

  /** Reads what a full description of these owners needs of their sources, which is never their content. */
  async learnSourcesOf(owners: Owner[]): Promise<void> {
    const local = owners.filter((owner) => !owner.tracking?.description.cluster);
    await Promise.all([
      this.sources.list(local.flatMap(({ searches = [] }) => [...searches])),
      this.sources.learn(local.flatMap(readBy)),
    ]);
    this.#noteProblems();
  }

  async #settle(): Promise<void> {
    const started = this.clock.monotonic();
    await this.#changes.until(() => this.cache.settled, { timeout: 0, shortest: 0 });
    const patience = started + HICCUP - this.clock.monotonic();
    if (patience > 0)
      await this.#changes.until(() => this.failedLists.length === 0, { timeout: patience, shortest: 0 });
    this.#noteProblems();
  }

  #noteProblems(): void {
    const problems = this.cache.problems();
    const forbidden = problems
      .filter((problem) => FORBIDDEN.test(problem))
      .map((problem) => problem.split(':')[0]);
    const kinds = [...new Set([...this.sources.refusedKinds, ...forbidden])].join(', ');
    const notes = [
      ...(kinds
        ? [
            `The answer may be incomplete: it needs list and watch on ${kinds} in every namespace that is read.`,
          ]
        : []),
      ...problems.filter((problem) => !FORBIDDEN.test(problem)).map((problem) => `Cannot list ${problem}.`),
    ];
    const others = this.notes.filter((note) => !this.#problemNotes.includes(note));
    this.notes.splice(0, Infinity, ...others, ...notes);
    this.#problemNotes = notes;
  }

  /** Finds out whether the server refuses the records of those owners that have none, or whose records lag. */
  async learnRefusals(owners: Owner[]): Promise<void> {
    if (!this.installed || this.clock.monotonic() < this.#askedForRefusalsAt + REFUSALS_POLL) return;
    const progress = new Progress(this.sources);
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
  async waitUntil(
    done: () => boolean | Promise<boolean>,
    timeout: number,
    pause?: number,
    signal?: AbortSignal,
  ): Promise<boolean> {
    const isDone = await this.#changes.until(done, { timeout, pause, shortest: SHORTEST_PAUSE, signal });
    // A watch that fails may be why the time ran out.
    if (!isDone) this.#noteProblems();
    return isDone;
  }
}
