import type { HistoryRow } from '../query/history.ts';
import { titleOf } from '../inspect/owner.ts';
import { table } from './text.ts';

const ASKED_BY: Record<string, string> = {
  Trigger: '(trigger)',
  Repair: '(repair)',
  Approval: '(approval)',
  Failure: '(failure)',
  Halt: '(halt)',
};

export function historyLines(rows: HistoryRow[], withOwners: boolean): string[] {
  const titles = [
    'TIME',
    'SOURCE',
    'KEYS',
    'WRITTEN BY',
    ...(withOwners ? ['OWNER'] : []),
    'OUTCOME',
    'TOOK',
    'REVISION',
  ];
  return table(
    titles,
    rows.map(
      ({ at, cause, source, keys = [], moreKeys, manager, owner, knownAs, outcome, seconds, revision }) => [
        at.replace(/\.\d+/, ''),
        source ?? ASKED_BY[cause],
        [...keys, ...(moreKeys ? [`+${moreKeys}`] : [])].join(),
        manager,
        ...(withOwners ? [titleOf(owner, knownAs)] : []),
        outcome,
        seconds === undefined ? undefined : `${seconds}s`,
        revision,
      ],
    ),
  );
}
