// The flags that `audit` and `rotate` share.
import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { parseDuration } from '../adapter.ts';
import { clusterContextFlag, type ClusterFlags } from './flags.ts';

export interface EvidenceFlags extends ClusterFlags {
  since?: number;
  oldValue?: string;
  key?: string[];
  clusters?: string[];
  copiesDiffer?: boolean;
  timeout: number;
}

const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?(Z|[+-]\d\d:?\d\d)$/i;
const DAY = 86_400_000;

function parseSince(given: string): number {
  const text = given.trim();
  const [, days = '0', rest = '0'] = /^(\d+)d(.+)?$/.exec(text) ?? [undefined, undefined, text];
  const ago = parseDuration(rest);
  if (ago !== undefined) return Date.now() - Number(days) * DAY - ago;
  const time = TIME.test(text)
    ? Date.parse(text.toUpperCase().replace(' ', 'T').replace(' ', '').replace(',', '.'))
    : NaN;
  if (Number.isNaN(time))
    throw new InvalidArgumentError(
      'Write a duration such as 10m, or a time with its zone, such as 2027-01-31T09:30:00Z',
    );
  if (time > Date.now() + 60_000) throw new InvalidArgumentError('That time is in the future');
  return time;
}

function parseList(text: string, earlier: string[] = []): string[] {
  const items = text.split(',').map((item) => item.trim());
  if (items.includes('')) throw new InvalidArgumentError('Write one or more names, with commas between them');
  return [...earlier, ...items];
}

export function addEvidenceFlags(command: Command): Command {
  return command
    .addOption(
      new Flag('--since <time>', 'when the provider changed: a time, or a duration such as 10m').argParser(
        parseSince,
      ),
    )
    .option(
      '--old-value <file>',
      'also search everywhere for the old credential in this file; - is standard input',
    )
    .option('--key <a,b>', 'the keys that hold the credential (default: all)', parseList)
    .option('--copies-differ', 'each cluster has a value of its own under this name')
    .option('--clusters <a,b>', 'look at these other clusters only; "local" for none', parseList)
    .addOption(clusterContextFlag());
}
