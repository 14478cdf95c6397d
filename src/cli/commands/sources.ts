import { type Command, Option as Flag } from 'commander';
import { addInspectFlags, type InspectFlags } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';
import { parseAge } from '../time-flags.ts';

export interface SourcesFlags extends InspectFlags {
  olderThan?: number;
}

const HELP = {
  summary: 'List the Secrets and ConfigMaps that are in use, oldest content first',
  more: ['It needs no controller, and reads the content of no Secret but TLS certificates.'],
  examples: {
    'See the credentials of a namespace by age': '-n shop',
    'Fail a check if one has not been rotated for 90 days': '-A --older-than 90d',
  },
};

export function addSourcesCommand(program: Command): void {
  const olderThan = new Flag(
    '--older-than <age>',
    'only older content, such as 90d; exits with 2 if there is any',
  );
  const command = addCommand(program, 'sources', HELP)
    .addOption(olderThan.argParser(parseAge))
    .addOption(outputFlag('table'));
  addInspectFlags(command).action(async (flags: SourcesFlags) =>
    (await import('../actions/sources.ts')).run(flags),
  );
}
