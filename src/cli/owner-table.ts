import { abridged } from '../inspect/abridged.ts';
import { knownAs, type Owner, standingOf, titleOf } from '../inspect/owner.ts';
import { isTroubled, type Progress } from '../inspect/progress.ts';
import { ageOf, EXIT, section, table } from './output.ts';

/** A failure outranks a timeout: waiting longer would not have mended it. */
export function verdictOn(owners: Owner[], late: Owner[]): { code: number; complaint?: string } {
  const waited = new Set(labelsOf(late));
  const troubled = labelsOf(owners.filter(isTroubled)).filter((label) => !waited.has(label));
  if (troubled.length > 0)
    return { code: EXIT.troubled, complaint: `Failed or Blocked: ${abridged(troubled)}` };
  if (late.length === 0) return { code: EXIT.ok };
  const complaint = `timed out waiting for ${abridged([...waited])}: check that the controller runs, or raise --timeout`;
  return { code: EXIT.timedOut, complaint };
}

export function labelsOf(owners: Owner[]): string[] {
  return owners.map((owner) => titleOf(owner.id, knownAs(owner)));
}

export function rowOf(owner: Owner, progress: Progress) {
  const { lastChange, lastResync } = owner.record?.status ?? {};
  const unseen = progress.unseen(owner);
  return {
    ...owner.id,
    knownAs: knownAs(owner),
    adapter: owner.adapter,
    ...standingOf(owner),
    lastChange,
    lastResync,
    unseenWrites: unseen.length > 0 ? unseen : undefined,
  };
}

export function ownerLines(rows: ReturnType<typeof rowOf>[], namespace: string | undefined): string[] {
  if (rows.length === 0) return [`No owner is tracked${namespace ? ` in namespace ${namespace}` : ''}.`];
  const inClusters = rows.some((row) => row.knownAs);
  const cells = rows.map((row) => [
    (row.knownAs ?? row).namespace,
    `${(row.knownAs ?? row).kind}/${(row.knownAs ?? row).name}`,
    row.phase,
    row.reason,
    row.lastChange?.source,
    row.lastChange && ageOf(row.lastChange.at),
    ...(inClusters ? [row.knownAs?.cluster] : []),
  ]);
  const details = rows.flatMap((row) => [
    ...(row.phase && row.phase !== 'Current' ? [`${titleOf(row, row.knownAs)}: ${row.message}`] : []),
    ...(row.unseenWrites
      ? [
          `${titleOf(row, row.knownAs)}: The controller has not yet seen the last write to ${abridged(row.unseenWrites)}.`,
        ]
      : []),
  ]);
  return [
    ...table(
      ['NAMESPACE', 'OWNER', 'PHASE', 'REASON', 'LAST CHANGE', 'AGO', ...(inClusters ? ['CLUSTER'] : [])],
      cells,
    ),
    ...section('Details', details),
  ];
}
