import type { Source } from '../../adapter.ts';
import { sourceKey } from '../../api/keys.ts';
import { causesOf } from '../../inspect/forecaster.ts';
import { deploysToExcluded, findingsOn } from '../gaps.ts';
import { historyOf, LATEST } from '../history.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import {
  type Followed,
  knownAs,
  type Owner,
  partOf,
  referencesOf,
  sourcesOf,
  summaryOf,
} from '../../inspect/owner.ts';
import { Progress } from '../../inspect/progress.ts';
import { lastSharedTrigger, reachOf } from './reach.ts';

export type OwnerReport = ReturnType<typeof explainOwner>;

/** An owner's references and its last resync, or why it is not tracked. */
export function explainOwner(inspector: Inspector, owner: Owner) {
  const { record, tracking, disputed } = owner;
  const reaches = causesOf(owner).map((source) => ({ source, ...reachOf(inspector, owner, source) }));
  const { target, reach, alsoRedeployed, warning } = reaches[0] ?? reachOf(inspector, owner);
  const { lastChange, lastResync, request } = record?.status ?? {};
  const unseen = new Progress(inspector.sources).unseen(owner);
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
    knownAs: knownAs(owner),
    adapter: owner.adapter,
    tracked: owner.recordHidden ? undefined : record !== undefined,
    ...summaryOf(owner),
    sourcesIn: owner.elsewhere,
    policy: tracking?.placement && {
      name: tracking.placement.policy.name,
      wave: tracking.placement.wave + 1,
    },
    references: [...followed, ...excluded, ...others.map((entry) => row(entry, 'NotTracked'))] as (ReturnType<
      typeof row
    > & { optional?: boolean })[],
    undeliveredSince: request?.since,
    lastChange,
    lastResync,
    verification: record?.status.verification,
    history: historyOf(owner).slice(0, LATEST),
    lastSharedTrigger: lastSharedTrigger(inspector, owner),
    target,
    reach,
    alsoRedeployed,
    forecasts: reaches.flatMap(({ source, forecast }) => (forecast ? { source, ...forecast } : [])),
    findings: [
      ...findingsOn(owner),
      ...(warning ? [warning] : []),
      ...deploysToExcluded(owner, inspector.rules),
      ...(otherSettings ? [otherSettings] : []),
    ],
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
