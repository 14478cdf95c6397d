import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, it } from 'vitest';
import { parseManifests } from '../../support/cluster/crds.ts';

const folder = process.env.UPSTREAM_BIN ? resolve(process.env.UPSTREAM_BIN) : undefined;

/** The path of a file in UPSTREAM_BIN: a binary such as `fleetagent`, or `crds/fleet.yaml`. */
export function upstreamFile(name: string) {
  if (!folder) throw new Error(`${name} is needed, but UPSTREAM_BIN is not set.`);
  return join(folder, name);
}

/** The CRDs in those of `files` that are under crds/. */
export function upstreamCrds(...files: string[]) {
  return files
    .filter((name) => name.startsWith('crds/'))
    .flatMap((name) => parseManifests(readFileSync(upstreamFile(name), 'utf8')));
}

/** A suite that needs these files of UPSTREAM_BIN. Without one of them it is skipped, and says why. */
export function describeUpstream(title: string, files: string[], suite: () => void) {
  const missing = files.filter((name) => !folder || !existsSync(join(folder, name)));
  if (missing.length === 0) return describe(title, suite);

  const cause = folder ? `${folder} lacks ${missing.join(', ')}` : 'UPSTREAM_BIN is not set';
  // Reporters leave out the console output of a skipped file, so this goes past them.
  process.stderr.write(`SKIPPED ${title}: ${cause}. See docs/compatibility.md.\n`);
  return describe(title, () => it.skip(`needs ${files.join(', ')}`));
}
