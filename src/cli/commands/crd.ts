import type { Command } from 'commander';
import { stringify } from 'yaml';
import { CRD } from '../../api/crd.ts';

export function addCrdCommand(program: Command): void {
  program
    .command('crd')
    .description('print the Resync CRD, for "kubectl apply -f -"')
    .action(() => void process.stdout.write(stringify(CRD, { aliasDuplicateObjects: false })));
}
