// From the change to the proof. Each round looks at the cluster, does what has become possible, and waits for a change.
import { REASONS } from '../../api/reasons.ts';
import type { Auditor, Round } from '../../audit/audit.ts';
import { ChangeFeed } from '../../audit/changes.ts';
import type { Target } from '../../inspect/target.ts';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf, SetupError } from '../../runtime/errors.ts';
import { FINDINGS } from '../../verify/finding.ts';
import { SECOND } from '../../verify/last-write.ts';
import { Approvals } from './approvals.ts';
import type { Change, Contents } from './contents.ts';
import { endingAt, failed, provenBy } from './endings.ts';
import type { Journal } from './journal.ts';
import type { Ending } from './report.ts';
import { Restarts } from './restarts.ts';
import type { RotateOptions } from './rotate.ts';
import { Syncs } from './syncs.ts';
import { failureIn, mayPass } from './trouble.ts';
import { reachedBy, Waves } from './waves.ts';

/** A record can show a failure on the old content for a moment after the new has come. */
const FAILURE_CERTAIN = 2 * SECOND;
/** Something that is not known here, such as an operator, gets this long to lift the last blockers. */
const STALL_CERTAIN = 5 * SECOND;
const PROBE = { first: 3 * SECOND, longest: 30 * SECOND };
const OUTAGE_RETRY = 2 * SECOND;
const UNREAD: string[] = [FINDINGS.notRead, FINDINGS.clusterUnreachable];

export interface DeliveryContext {
  auditor: Auditor;
  targets: Target[];
  contents: Contents;
  journal: Journal;
  options: RotateOptions & { named: string[] };
  /** Something was behind before the rotation began, so the change may have been made by then. */
  wasBehind: boolean;
  signal: AbortSignal;
}

/** Tells for how long something has been so, over the rounds. */
class Lasting {
  #what: string | undefined;
  #since = 0;

  /** The milliseconds left until it has lasted for `length`. Infinity if nothing is so. */
  left(what: string | undefined, length: number, now: number): number {
    if (what !== this.#what) [this.#what, this.#since] = [what, now];
    return what === undefined ? Infinity : this.#since + length - now;
  }
}

export class Delivery {
  change: Change = { sources: new Set(), keys: [], old: [], unsearchable: [] };
  readonly #context: DeliveryContext;
  readonly #clock: Clock;
  readonly #waves: Waves;
  readonly #syncs: Syncs;
  readonly #restarts: Restarts | undefined;
  readonly #approvals: Approvals;
  readonly #changedBy: number;
  readonly #deadline: number;
  readonly #lasting = { failure: new Lasting(), stall: new Lasting(), silence: new Lasting() };
  #probes = 0;
  /** The old value that the user has given is gone from the named source. */
  #hasGivenGone = false;
  #hasSearched = false;

  constructor(context: DeliveryContext) {
    const { auditor, journal, options, signal } = context;
    const { clock } = auditor.inspector;
    [this.#context, this.#clock, this.#waves] = [context, clock, new Waves(options.noSoak ?? false)];
    this.#syncs = new Syncs({
      ...options,
      clock,
      signal,
      say: (message, marks) => journal.say('sync', message, marks),
    });
    const say = (message: string) => journal.sayOnce('deliver', message);
    this.#restarts = options.restart ? new Restarts({ now: options.now ?? false, say }) : undefined;
    this.#approvals = new Approvals(options, say);
    this.#changedBy = options.since ?? clock.now();
    this.#deadline = options.timeout > 0 ? clock.monotonic() + options.timeout : Infinity;
  }

  async run(): Promise<Ending> {
    const { auditor, journal, signal } = this.#context;
    const feed = new ChangeFeed(auditor.inspector);
    try {
      for (;;) {
        signal.throwIfAborted();
        feed.beginRound();
        const began = this.#clock.monotonic();
        const next = await this.#step(feed).catch((error: unknown) => {
          if (signal.aborted || error instanceof SetupError) throw error;
          journal.sayOnce('deliver', `Trying again, as the cluster cannot be read: ${messageOf(error)}.`);
          return OUTAGE_RETRY;
        });
        if (typeof next === 'object') return next;
        const [took, left] = [this.#clock.monotonic() - began, this.#deadline - this.#clock.monotonic()];
        if (left <= 0) return endingAt('timeout', journal.round, this.#state());
        if (this.#syncs.isBusy) await this.#awaitSyncs(Math.min(left, Math.max(2 * SECOND, 4 * took)));
        else await feed.changed(took, Math.max(0, Math.min(next, left)), signal);
      }
    } finally {
      feed.close();
    }
  }

  /** Rounds would only compete with the syncs, so there are few until those have ended. */
  async #awaitSyncs(limit: number): Promise<void> {
    const idle = new AbortController();
    void this.#syncs.idle().then(() => idle.abort());
    await this.#clock.sleep(limit, AbortSignal.any([idle.signal, this.#context.signal]));
  }

  #state() {
    const { options, journal } = this.#context;
    const { old, unsearchable } = this.change;
    const isRotated = old.length + unsearchable.length > 0 || this.#hasGivenGone;
    return {
      change: this.change,
      isRotated,
      wasBehind: this.#context.wasBehind,
      options,
      source: journal.source,
    };
  }

  async #round(quick: boolean): Promise<Round> {
    const { auditor, targets, contents, journal, options } = this.#context;
    const { old, keys } = this.change;
    const oldValues = [...old, ...(options.oldValues ?? [])];
    this.#hasSearched ||= !quick && oldValues.length > 0;
    const round = await auditor.round(targets, {
      ...{
        quick,
        changedBy: this.#changedBy,
        proven: new Set(this.#syncs.proven),
        sawChange: old.length > 0,
      },
      // What the first search found has any value of the source, be it the user name. It must not be restarted for that.
      oldValues: this.#hasSearched ? oldValues : undefined,
      searchKeys: keys.length > 0 ? keys : undefined,
    });
    const before = this.change.sources;
    this.change = await contents.compare(round);
    const isChanged = round.rootFacts.every(({ changed, wasRewritten }) => changed ?? wasRewritten);
    this.#hasGivenGone =
      options.oldValues !== undefined && isChanged && !(await contents.isHeld(round, options.oldValues));
    journal.show(round, this.change);
    // Those that synced before the write may have missed it.
    if (this.#probes > 0 && [...this.change.sources].some((id) => !before.has(id))) {
      const hasChanged = (id: string) =>
        round.estate.graph.edgesFrom(id).some(({ to }) => this.change.sources.has(to));
      this.#syncs.repeat(
        round,
        [...round.estate.producers.keys()].filter((id) => !hasChanged(id)),
      );
      this.#probes = 0;
    }
    return round;
  }

  /** Gives the ending, or else the milliseconds after which another round is due without a change. */
  async #step(feed: ChangeFeed): Promise<Ending | number> {
    const wasSyncing = this.#syncs.isBusy;
    const round = await this.#round(true);
    feed.follow(round.estate);
    const broken = this.#syncs.failure ?? this.#restarts?.failure;
    if (broken) return failed(broken, this.#state());
    // It has read the Secrets before some of the syncs ended.
    if (wasSyncing) return 0;
    if (
      round.estate.hasFailedReads ||
      round.conclusion.blockers.some(({ reason }) => UNREAD.includes(reason))
    )
      return this.#actDespiteGaps(round);
    return this.#act(round);
  }

  /** One cluster that cannot be read delays no other. Nothing is concluded without it. */
  async #actDespiteGaps(round: Round): Promise<number> {
    const next = await this.#act(round);
    return typeof next === 'number' ? Math.min(next, OUTAGE_RETRY) : OUTAGE_RETRY;
  }

  async #act(round: Round): Promise<Ending | number> {
    const now = this.#clock.monotonic();
    const state = this.#state();

    const hasBegun = state.isRotated || state.wasBehind || this.change.sources.size > 0;
    const pending = new Set(this.#syncs.pending(round));
    const isSettled = (id: string) =>
      !pending.has(id) && (round.findings.get(id)?.verdict ?? 'Current') === 'Current';
    const isNew = (id: string) =>
      hasBegun && [...round.estate.graph.above([id])].every((each) => each === id || isSettled(each));
    this.#waves.update(round, isNew, now);

    const failure = await failureIn(
      round,
      isNew,
      state.wasBehind ? -Infinity : this.#context.journal.startedAt - SECOND,
    );
    const untilFailed = this.#lasting.failure.left(failure, FAILURE_CERTAIN, now);
    if (failure) return untilFailed <= 0 ? failed(failure, state) : untilFailed;

    this.#syncs.advance(round, (id) => this.#waves.allows(reachedBy(id, round, this.#waves.placements)));
    if (this.#syncs.isBusy) return 0;
    if (!hasBegun || (!state.isRotated && !state.wasBehind && pending.size === 0))
      return this.#probe(round, now);
    await this.#approvals.advance(round, this.#context.signal);
    const untilRestart = (await this.#restarts?.advance(round, this.#waves, isNew)) ?? Infinity;
    const next = Math.min(
      untilRestart,
      this.#waves.soakEndsAt - now,
      pending.size > 0 ? 2 * SECOND : Infinity,
    );
    return this.#conclude(round, pending, next);
  }

  /** Nothing has changed yet. The first producers are asked again now and then, since the write may be still to come. */
  #probe(round: Round, now: number): number {
    const { journal, options } = this.#context;
    const hint = options.oldValues
      ? ''
      : ' If it had changed before this command began, no search is possible without --old-value.';
    journal.sayOnce('sync', `Nothing has changed yet, so the write is waited for.${hint}`);
    const pause = Math.min(PROBE.first * 2 ** this.#probes, PROBE.longest);
    const left = this.#lasting.silence.left(String(this.#probes), pause, now);
    this.#probes ||= 1;
    if (left > 0) return left;
    this.#probes++;
    this.#syncs.repeat(round, [...this.#syncs.proven].slice(0, 1));
    return 0;
  }

  async #conclude(quick: Round, syncs: Set<string>, next: number): Promise<Ending | number> {
    const { journal } = this.#context;
    const isReady = (round: Round) => [...round.judged.values()].every(({ pods }) => pods.notReady === 0);
    const isOpen = ({ reason }: { reason: string }) => reason !== FINDINGS.notFollowed;
    const isHalted = (round: Round) =>
      [...round.estate.owners.values()].some(({ record }) => record?.status.reason === REASONS.rolloutHalted);
    let round = quick;
    if (syncs.size === 0 && isReady(round) && !isHalted(round) && !round.conclusion.blockers.some(isOpen)) {
      journal.sayOnce('prove', 'Everything that is linked has the new content. Searching for the old value.');
      round = await this.#round(false);
      if (round.conclusion.verdict === 'Current' && isReady(round)) return provenBy(round, this.#state());
    }
    const restarts = [...round.judged].filter(
      ([id, judged]) => judged.next === 'restart' && this.#restarts?.mayRestart(id),
    );
    const outlook = {
      // What waits for an earlier wave is no progress by itself.
      pending: new Set([
        ...restarts.map(([id]) => id),
        ...[...syncs].filter((id) => this.#waves.allows(reachedBy(id, round, this.#waves.placements))),
      ]),
      deadline: this.#clock.now() + this.#deadline - this.#clock.monotonic(),
    };
    const { blockers } = round.conclusion;
    const passing = await Promise.all(blockers.map((blocker) => mayPass(blocker, round, outlook)));
    const isStalled =
      !passing.includes(true) && blockers.length > 0 && isReady(round) && this.#waves.soakEndsAt === Infinity;
    const signature = isStalled
      ? blockers
          .map(({ node, reason }) => `${node} ${reason}`)
          .sort()
          .join()
      : undefined;
    const left = this.#lasting.stall.left(signature, STALL_CERTAIN, this.#clock.monotonic());
    if (left > 0) return Math.min(next, left, round === quick ? Infinity : STALL_CERTAIN);
    // The user is to hear of all that is left, also of what only the search finds.
    return endingAt('stall', round === quick ? await this.#round(false) : round, this.#state());
  }
}
