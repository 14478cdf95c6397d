import { titleOf } from '../inspect/owner.ts';
import type { HistoryRow } from '../query/history.ts';
import type { Rotation, Step } from '../query/rotations.ts';
import { abridged } from '../runtime/abridged.ts';
import { spanOf, table } from './text.ts';

const MOST_OWNERS = 3;

export function rotationLines(rotations: Rotation[]): string[] {
  return rotations
    .flatMap((rotation) => [
      '',
      headingOf(rotation),
      ...table(
        ['TIME', 'STEP', 'WHAT'],
        rotation.steps.map((step) => [
          step.step === 'waiting' ? undefined : secondOf(step.at),
          step.step,
          whatOf(step),
        ]),
        '  ',
      ),
    ])
    .slice(1);
}

function secondOf(time: string): string {
  return time.replace(/\.\d+/, '');
}

function headingOf({ at, source = 'A resync', state, endedAt }: Rotation): string {
  const took = endedAt && state === 'deployed' ? ` in ${spanOf(Date.parse(endedAt) - Date.parse(at))}` : '';
  return `${source}, ${secondOf(at)}: ${state}${took}`;
}

function whatOf({ step, rows }: Step): string {
  const [{ cause, source, manager, by, outcome, revision }] = rows as [HistoryRow];
  const titles = [...new Set(rows.map(({ owner, knownAs }) => titleOf(owner, knownAs)))];
  const owners = abridged(titles, MOST_OWNERS);
  switch (step) {
    case 'written':
    case 'synced':
    case 'rendered':
    case 'noticed': {
      const doubt = step === 'noticed' ? '; it may have been written earlier' : '';
      return `${source}${keysOf(rows)}${manager ? ` by ${manager}` : ''}${doubt}`;
    }
    case 'asked':
      return `${cause === 'Repair' ? 'a repair' : 'a trigger'} of ${owners}`;
    case 'approved':
      return `${owners}${by ? `, by ${by} (as told by the command, not proven)` : ''}`;
    case 'halted':
      return `${owners}${by ? `, after ${by} failed` : ''}`;
    default:
      return `${owners}: ${outcome}${revision && rows.length === 1 ? `, revision ${revision}` : ''}`;
  }
}

function keysOf(rows: HistoryRow[]): string {
  const keys = [...new Set(rows.flatMap((row) => row.keys ?? []))];
  const more = rows.reduce((most, { moreKeys = 0 }) => Math.max(most, moreKeys), 0);
  return keys.length > 0 ? ` (${[...keys, ...(more > 0 ? [`+${more}`] : [])].join(', ')})` : '';
}
