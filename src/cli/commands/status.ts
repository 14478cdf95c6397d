import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { PHASES } from '../../api/resync-names.ts';
import type { Phase } from '../../api/resync.ts';
import { addInspectFlags, type InspectFlags, lazily, timeoutFlag } from '../flags.ts';
import { addCommand, SELECTION } from '../help.ts';
import { outputFlag } from '../output.ts';
import { parseSelector } from '../selector.ts';

export interface StatusFlags extends InspectFlags {
  wait?: boolean;
  watch?: boolean;
  phase?: Phase[];
  timeout: number;
}

const HELP = {
  summary: 'Show whether each release and workload has received its latest Secrets and ConfigMaps',
  more: ['It also lists what is not covered. It exits with 2 if anything is Failed or Blocked.'],
  examples: {
    'List everything that is tracked': '-A',
    'List what needs attention in one team': '-A -l team=payments --phase Blocked,Failed',
    'Follow a rotation as it happens': 'secret/db -n shop --watch',
    'In a pipeline, wait until a rotation is delivered': 'secret/db -n shop --wait',
  },
};

export function addStatusCommand(program: Command): void {
  const selector = new Flag('-l, --selector <selector>', 'only what has these labels, such as team=web');
  const phase = new Flag('--phase <a,b>', `only what is in these phases: ${PHASES.join(', ')}`);
  const command = addCommand(program, 'status', HELP)
    .argument('[KIND/NAME...]', 'releases or workloads, or Secrets and ConfigMaps whose readers are meant')
    .addOption(new Flag('-w, --watch', 'go on, and print each row again when it changes').conflicts('wait'))
    .option('--wait', 'first wait until every write so far is seen and delivered; exits with 3 on timeout')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table'))
    .addOption(selector.argParser(parseSelector).helpGroup(`${SELECTION}:`))
    .addOption(phase.argParser(parsePhases).helpGroup(`${SELECTION}:`));
  addInspectFlags(command).action(lazily(() => import('../actions/status.ts')));
}

function parsePhases(text: string, earlier: Phase[] = []): Phase[] {
  const phases = text.split(',').map((word) => {
    const phase = PHASES.find((name) => name.toLowerCase() === word.trim().toLowerCase());
    if (!phase) throw new InvalidArgumentError(`Choose from ${PHASES.join(', ')}`);
    return phase;
  });
  return [...earlier, ...phases];
}
