import { nameOf, type Source } from '../adapter.ts';
import { resourceKey, sourceKey } from '../api/keys.ts';
import { findingsOn } from './gaps.ts';
import type { Inspector } from './inspector.ts';
import { type Followed, labelOf, type Owner, partOf, referencesOf, sourcesOf, standingOf } from './owner.ts';
import { Progress } from './progress.ts';

export type OwnerReport = ReturnType<typeof explainOwner>;

/** An owner's references and its last resync, or why it is not tracked. */
export function explainOwner(inspector: Inspector, owner: Owner) {
  const { record, tracking, untracked, disputed } = owner;
  const { target, reach } = tracking?.description ?? {};
  const { lastChange, lastResync, request } = record?.status ?? {};
  const unseen = new Progress(inspector.cache).unseen(owner);
  const row = ({ kind, namespace, name, ...part }: Source & { key?: string }, state: string) => ({
    source: { kind, namespace, name },
    key: partOf(part),
    state,
  });
  const followed = referencesOf(owner).map((entry) => ({
    ...row(entry, stateOf(entry, owner, unseen)),
    optional: entry.optional,
  }));
  const excluded = tracking?.excluded.map((entry) => row(entry, 'Excluded')) ?? [];
  const listed = new Set([...followed, ...excluded].map(({ source }) => sourceKey(source)));
  const others = sourcesOf(owner).filter((entry) => !listed.has(sourceKey(entry)));
  const otherSettings = disputed && {
    reason: 'OtherSettings',
    message: `The settings that this command has would not track it${record ? ', so its record is kept by other settings, or is left over' : ''}. ${disputed.message}`,
  };
  return {
    type: 'owner' as const,
    owner: owner.id,
    adapter: owner.adapter,
    tracked: owner.recordHidden ? undefined : record !== undefined,
    ...standingOf(owner),
    sourcesIn: owner.elsewhere,
    references: [...followed, ...excluded, ...others.map((entry) => row(entry, 'NotTracked'))] as (ReturnType<
      typeof row
    > & { optional?: boolean })[],
    undeliveredSince: request?.since,
    lastChange,
    lastResync,
    target: untracked ? undefined : target && nameOf(target),
    reach: untracked ? undefined : reach,
    alsoRedeployed: untracked ? undefined : alsoRedeployed(inspector.owners, owner),
    findings: [...findingsOn(owner), ...(otherSettings ? [otherSettings] : [])],
  };
}

function stateOf(reference: Followed, { record }: Owner, unseen: string[]): string {
  if (reference.seenVersion === undefined) return record ? 'NotInRecord' : 'NoRecord';
  if (reference.ignored) return 'Ignored';
  if (reference.passive) return 'Passive';
  if (unseen.includes(sourceKey(reference))) return 'WriteNotSeen';
  if (reference.seenVersion === '') return 'Missing';
  const cause = record?.status.request?.causes.some((source) => sourceKey(source) === sourceKey(reference));
  return reference.undelivered || cause ? 'Changed' : 'Tracked';
}

/** The other owners that this one's trigger redeploys, since they come from what it is written to. */
export function alsoRedeployed(
  owners: Owner[],
  owner: Owner,
  counts: (other: Owner) => boolean = () => true,
): string[] | undefined {
  const target = owner.tracking?.description.target;
  if (!target) return undefined;
  const key = resourceKey(target);
  return owners
    .filter((other) => other !== owner && other.related.has(key) && counts(other))
    .map(({ id }) => labelOf(id));
}
