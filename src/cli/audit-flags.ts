// The flags that `audit` and `rotate` share.
import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { clusterContextFlag, type ClusterFlags } from './flags.ts';
import { parseSince } from './time-flags.ts';

export interface EvidenceFlags extends ClusterFlags {
  since?: number;
  oldValue?: string;
  key?: string[];
  clusters?: string[];
  copiesDiffer?: boolean;
  timeout: number;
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
        (text) => parseSince(text, Date.now()),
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
