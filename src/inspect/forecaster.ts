import type { Change, Forecast, Source } from '../adapter.ts';
import { ownerKey, resourceKey, sourceKey } from '../api/keys.ts';
import { type Pace, peerOf } from '../plan/peer.ts';
import { goesApart, type Placement } from '../rollout/policy.ts';
import type { KnownSources } from './known-sources.ts';
import { type Owner, referencesOf } from './owner.ts';

/** Asks adapters what a change would lead to, with the other owners as their records show them. */
export class Forecaster {
  readonly #owners: Map<string, Owner>;
  readonly #sources: KnownSources;
  readonly #pace: Pace;
  readonly #now: number;

  constructor(owners: Owner[], sources: KnownSources, pace: Pace, now: number) {
    this.#owners = new Map(owners.map((owner) => [ownerKey(owner.id), owner]));
    this.#sources = sources;
    this.#pace = pace;
    this.#now = now;
  }

  /** Of a change to one source. Undefined if its adapter makes none. */
  of(owner: Owner, source: Source): Forecast | undefined {
    const reads = (other: Owner) => causesOf(other).some((cause) => sourceKey(cause) === sourceKey(source));
    const gets = (other: Owner) => other.elsewhere === owner.elsewhere && reads(other);
    return this.#ask(owner, [source], this.#peersWith(owner, gets, reads));
  }

  /** Of a resync that a person asks of these owners. */
  ofResync(owner: Owner, asked: ReadonlySet<string>): Forecast | undefined {
    return this.#ask(
      owner,
      [],
      this.#peersWith(owner, ({ id }) => asked.has(ownerKey(id))),
    );
  }

  /** What would block a change to any of its sources. That does not depend on who else has the change. */
  obstaclesOf(owner: Owner): Forecast[] {
    const forecasts = owner.forecast
      ? causesOf(owner).map((source) => this.#ask(owner, [source], this.#asRecorded))
      : [];
    return forecasts.flatMap((forecast) => (forecast?.blocked ? forecast : []));
  }

  readonly #asRecorded: Change['peer'] = (other, annotations) => {
    const owner = this.#owners.get(resourceKey(other));
    const choices = owner?.ownerCluster.objects.ownerType(other.type)?.adapter.annotations;
    return peerOf(owner?.record?.status, annotations, choices, this.#pace, this.#now, {
      held: owner?.tracking?.settings.hold,
    });
  };

  #ask(owner: Owner, causes: Source[], peer: Change['peer']): Forecast | undefined {
    if (owner.untracked || !owner.tracking) return undefined;
    return owner.forecast?.({
      now: this.#now,
      dueBy: this.#now + this.#pace.maxDelay,
      causes,
      settings: owner.tracking.settings.adapter,
      peer,
      isMissing: (other) => this.#sources.exists(other) === false,
    });
  }

  /** The peers as they would be, if those that `gets` accepts had just got a change. `counts` accepts the members of its rollout. */
  #peersWith(asker: Owner, gets: (other: Owner) => boolean, counts = gets): Change['peer'] {
    let getters: Owner[] | undefined;
    const countIn = (placement: Placement | undefined) => {
      if (!placement?.policy.waves[placement.wave]?.maxUpdate) return 0;
      getters ??= [...this.#owners.values()].filter(counts);
      return getters.filter((owner) => isIn(owner, placement)).length;
    };
    return (resource, annotations) => {
      const peer = this.#asRecorded(resource, annotations);
      const other = this.#owners.get(resourceKey(resource));
      if (!other || !gets(other)) return peer;
      const debounce = other.tracking?.settings.debounce ?? this.#pace.debounce;
      const dueAt = peer.missing.length > 0 ? undefined : this.#now + debounce;
      const theirs = other.tracking?.placement;
      const gatedBy = goesApart(theirs, asker.tracking?.placement, countIn(theirs)) ? 'policy' : undefined;
      return { ...peer, gatedBy, request: { memo: undefined, dueAt } };
    };
  }
}

export function isIn({ tracking }: Owner, { policy, wave }: Placement): boolean {
  return tracking?.placement?.policy === policy && tracking.placement.wave === wave;
}

/** The sources whose change triggers the owner. */
export function causesOf(owner: Owner): Source[] {
  const causes = referencesOf(owner).filter(({ passive, ignored }) => !passive && !ignored);
  return [
    ...new Map(
      causes.map(({ kind, namespace, name }) => [
        sourceKey({ kind, namespace, name }),
        { kind, namespace, name },
      ]),
    ).values(),
  ];
}
