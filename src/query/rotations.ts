// A rotation's steps, from the write to the last deploy.
import { ownerKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { timestamp } from '../api/resync.ts';
import type { HistoryRow } from './history.ts';
import { endOf, type Group, groupRows, isRequest, type Links, startOf } from './rotation-groups.ts';

const SUCCESSES: string[] = ['Deployed', 'Applied', 'Unchanged', REASONS.dryRun];
/** A change that waited at a gate until the next one came has not failed. */
const DROPPED: string[] = [
  REASONS.superseded,
  REASONS.undone,
  REASONS.awaitingApproval,
  REASONS.rolloutHalted,
];

export interface Step {
  at: string;
  /** `noticed` stands for `written` where the time of the write is not known. */
  step:
    | 'written'
    | 'noticed'
    | 'synced'
    | 'rendered'
    | 'asked'
    | 'approved'
    | 'canary'
    | 'deployed'
    | 'failed'
    | 'halted'
    | 'dropped'
    | 'waiting';
  rows: HistoryRow[];
}

export interface Rotation {
  at: string;
  /** Absent for a resync that was asked for. */
  source?: string;
  state: 'deployed' | 'under way' | 'failed' | 'halted' | 'dropped';
  /** When the last owner was done. */
  endedAt?: string;
  steps: Step[];
  entries: HistoryRow[];
}

/** `rows` and the result are oldest first. */
export function rotationsOf(rows: HistoryRow[], links: Links): Rotation[] {
  return groupRows(rows, links)
    .map((group) => rotationOf(group, links))
    .sort((a, b) => startOf(a) - startOf(b));
}

function rotationOf(group: Group, links: Links): Rotation {
  const entries = group.toSorted((a, b) => startOf(a) - startOf(b));
  const requests = entries.filter(isRequest);
  const steps = new Map<string, Step>();
  const add = (step: Step['step'], detail: unknown, row: HistoryRow, time: number, takes = Math.min) => {
    const known = steps.get(`${step} ${JSON.stringify(detail)}`) ?? { at: timestamp(time), step, rows: [] };
    known.at = timestamp(takes(startOf(known), time));
    known.rows.push(row);
    steps.set(`${step} ${JSON.stringify(detail)}`, known);
  };
  const [{ source, at }] = group;
  const failed = new Set(
    entries.filter(({ cause }) => cause === 'Failure').map(({ owner }) => ownerKey(owner)),
  );
  for (const row of entries) {
    if (row.cause === 'Approval') add('approved', row.by, row, startOf(row));
    else if (row.cause === 'Failure') add('failed', row.outcome, row, startOf(row));
    else if (row.cause === 'Halt') add('halted', row.by, row, startOf(row));
    else {
      add(originOf(row, source, links), row.source, row, startOf(row));
      const ending = endingOf(row, links);
      if (ending !== 'failed' || !failed.has(ownerKey(row.owner)))
        add(ending, row.outcome, row, endOf(row), Math.max);
    }
  }
  // What still waits has no time of its own, and comes last.
  const order = (step: Step) => (step.step === 'waiting' ? Number.MAX_SAFE_INTEGER : startOf(step));
  const sorted = [...steps.values()].sort((a, b) => order(a) - order(b));
  const isOver = requests.length > 0 && !requests.some(({ open }) => open);
  const endedAt = isOver
    ? timestamp(requests.reduce((last, row) => Math.max(last, endOf(row)), 0))
    : undefined;
  return { at, source, state: stateOf(sorted), endedAt, steps: sorted, entries };
}

function originOf(row: HistoryRow, first: string | undefined, links: Links): Step['step'] {
  if (!row.source) return 'asked';
  if (row.noticed) return 'noticed';
  if (links.hasProducer(row.source)) return 'synced';
  return row.source !== first && links.above(row.source).size > 0 ? 'rendered' : 'written';
}

function endingOf({ open, outcome, owner }: HistoryRow, links: Links): Step['step'] {
  if (open) return 'waiting';
  if (SUCCESSES.includes(outcome)) return links.isCanary(owner) ? 'canary' : 'deployed';
  return DROPPED.includes(outcome) ? 'dropped' : 'failed';
}

function stateOf(steps: Step[]): Rotation['state'] {
  const has = (...names: Step['step'][]) => steps.some(({ step }) => names.includes(step));
  const isStuck = steps.some(
    ({ rows, step }) =>
      ['waiting', 'dropped'].includes(step) &&
      rows.some(({ outcome }) => outcome.includes(REASONS.rolloutHalted)),
  );
  if (isStuck || (has('halted') && has('dropped'))) return 'halted';
  if (has('failed')) return 'failed';
  if (has('waiting')) return 'under way';
  return has('dropped') ? 'dropped' : 'deployed';
}
