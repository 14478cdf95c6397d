import { REASONS } from '../api/reasons.ts';
import { PHASES } from '../api/resync.ts';
import { abridged } from '../query/abridged.ts';
import { knownAs, type Owner, standingOf, titleOf } from '../query/owner.ts';
import { awaitsPickUp, isTroubled, type Progress } from '../query/progress.ts';
import { ageOf, EXIT, section, table } from './output.ts';

const SHARED: string[] = [
  REASONS.awaitingWave,
  REASONS.awaitingApproval,
  REASONS.outsideWindow,
  REASONS.rolloutHalted,
];

/** A failure outranks a timeout: waiting longer would not have mended it. */
export function verdictOn(owners: Owner[], late: Owner[]): { code: number; complaint?: string } {
  const waited = new Set(labelsOf(late));
  const troubled = labelsOf(owners.filter(isTroubled)).filter((label) => !waited.has(label));
  if (troubled.length > 0)
    return { code: EXIT.troubled, complaint: `Failed or Blocked: ${abridged(troubled)}` };
  if (late.length === 0) return { code: EXIT.ok };
  const complaint = `timed out waiting for ${abridged([...waited])}: ${causeOfWait(late)}`;
  return { code: EXIT.timedOut, complaint };
}

/** Where a record says what the controller waits for, it is not to blame. */
function causeOfWait(late: Owner[]): string {
  const held = late.filter((owner) => {
    const { reason, stage } = owner.record?.status ?? {};
    return !awaitsPickUp(owner) && (reason === REASONS.held || stage === 'gated');
  });
  const [first] = held;
  if (!first || held.length < late.length) return 'check that the controller runs, or raise --timeout';
  const { reason, message } = standingOf(first);
  return `${late.length > 1 ? 'the first' : 'it'} is ${reason === REASONS.held ? 'held' : reason}. ${message}`;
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

export type Row = ReturnType<typeof rowOf>;

/** The header, and a line for each row. */
export function ownerTable(rows: Row[]): string[] {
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
  return table(
    ['NAMESPACE', 'OWNER', 'PHASE', 'REASON', 'LAST CHANGE', 'AGO', ...(inClusters ? ['CLUSTER'] : [])],
    cells,
  );
}

/** "3 owners: 2 Current, 1 Blocked." */
export function countLine(rows: Row[]): string {
  const counts = [...PHASES, undefined].flatMap((phase) => {
    const { length } = rows.filter((row) => row.phase === phase);
    return length > 0 ? `${length} ${phase ?? 'without a record'}` : [];
  });
  return `${rows.length} ${rows.length === 1 ? 'owner' : 'owners'}: ${counts.join(', ')}.`;
}

export function ownerLines(rows: Row[], namespace: string | undefined): string[] {
  if (rows.length === 0) return [`No owner is tracked${namespace ? ` in namespace ${namespace}` : ''}.`];
  // All the owners of a wave say the same.
  const alike = new Map<string, string[]>();
  for (const row of rows.filter(({ reason }) => SHARED.includes(reason))) {
    if (!alike.has(row.message)) alike.set(row.message, []);
    alike.get(row.message)?.push(titleOf(row, row.knownAs));
  }
  const details = rows.flatMap((row) => [
    ...(row.phase && row.phase !== 'Current' && !SHARED.includes(row.reason)
      ? [`${titleOf(row, row.knownAs)}: ${row.message}`]
      : []),
    ...(row.unseenWrites
      ? [
          `${titleOf(row, row.knownAs)}: The controller has not yet seen the last write to ${abridged(row.unseenWrites)}.`,
        ]
      : []),
  ]);
  return [
    ...ownerTable(rows),
    ...section('Details', [
      ...details,
      ...[...alike].map(([message, titles]) => `${abridged(titles)}: ${message}`),
    ]),
  ];
}
