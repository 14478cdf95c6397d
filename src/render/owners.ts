import { REASONS } from '../api/reasons.ts';
import { PHASES } from '../api/resync.ts';
import { abridged } from '../runtime/abridged.ts';
import { titleOf } from '../inspect/owner.ts';
import type { OwnerRow } from '../query/rows.ts';
import { ageOf, section, table } from './text.ts';

const SHARED: string[] = [
  REASONS.awaitingWave,
  REASONS.awaitingApproval,
  REASONS.outsideWindow,
  REASONS.rolloutHalted,
];

/** The header, and a line for each row. */
export function ownerTable(rows: OwnerRow[]): string[] {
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
export function countLine(rows: OwnerRow[]): string {
  const counts = [...PHASES, undefined].flatMap((phase) => {
    const { length } = rows.filter((row) => row.phase === phase);
    return length > 0 ? `${length} ${phase ?? 'without a record'}` : [];
  });
  return `${rows.length} ${rows.length === 1 ? 'owner' : 'owners'}: ${counts.join(', ')}.`;
}

export function ownerLines(rows: OwnerRow[]): string[] {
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
