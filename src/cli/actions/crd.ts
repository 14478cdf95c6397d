import { stringify } from 'yaml';
import { CRD } from '../../api/crd.ts';

export function run(): void {
  process.stdout.write(stringify(CRD, { aliasDuplicateObjects: false }));
}
