import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../cluster/binaries.ts';
import { temporaryFolder } from './processes.ts';

/** A copy of what the image's build gets, which shows that to be enough. */
export function copySources() {
  const folder = temporaryFolder('sources');
  const wanted = readFileSync(join(ROOT, '.dockerignore'), 'utf8').match(/(?<=^!).+/gm)!;
  for (const path of [...wanted, '.gitignore'])
    cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  return folder;
}
