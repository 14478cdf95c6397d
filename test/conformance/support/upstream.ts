import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, inject, it } from 'vitest';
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

function skip(title: string, cause: string) {
  // Reporters leave out the console output of a skipped file, so this goes past them.
  process.stderr.write(`SKIPPED ${title}: ${cause}. See docs/development/testing.md.\n`);
  return describe(title, () => it.skip(cause));
}

/** A suite that needs these files of UPSTREAM_BIN. Without one of them it is skipped, and says why. */
export function describeUpstream(title: string, files: readonly string[], suite: () => void) {
  const missing = files.filter((name) => !folder || !existsSync(join(folder, name)));
  if (missing.length === 0) return describe(title, suite);
  return skip(title, folder ? `${folder} lacks ${missing.join(', ')}` : 'UPSTREAM_BIN is not set');
}

/** The same for a suite that also needs a real node. The global set-up has said what that lacks. */
export function describeOnNode(title: string, files: readonly string[], suite: () => void) {
  return inject('images') ? describeUpstream(title, files, suite) : skip(title, 'no real node can run here');
}
