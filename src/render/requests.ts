// What `trigger` and `approve` print.
import type { Approved } from '../ops/approve.ts';
import type { TriggerReport } from '../ops/trigger.ts';
import { ownerLines } from './owners.ts';
import { section } from './text.ts';

export function triggerLines({ owners, dryRun }: TriggerReport, onlyStale: boolean): string[] {
  if (owners.length === 0)
    return [`Nothing to do: no owner here is ${onlyStale ? 'stale and at rest' : 'still at its baseline'}.`];
  return [
    `${dryRun ? 'Would ask' : 'Asked'} for a resync of:`,
    ...ownerLines(owners),
    ...section('That redeploys', [...new Set(owners.flatMap(({ reach }) => reach ?? []))]),
  ];
}

export function approvalLines({ report: { approved, dryRun }, rows }: Approved): string[] {
  if (approved.length === 0) return ['Nothing to do: no change waits here under a policy.'];
  return [
    dryRun ? 'Would approve the change of:' : 'Approved the change of:',
    ...ownerLines(approved.toSorted((a, b) => (a.wave ?? 0) - (b.wave ?? 0))),
    ...section('Now', rows.length > 0 ? ownerLines(rows) : []),
  ];
}
