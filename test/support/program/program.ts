// The built program, run so that it can never see the user's own kubeconfig or settings.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../cluster/binaries.ts';
import { parseManifests } from '../cluster/crds.ts';
import { run, temporaryFolder } from './processes.ts';

const DOCKERFILE = readFileSync(join(ROOT, 'Dockerfile'), 'utf8');

/** The flags that the image gives Node. */
export const IMAGE_FLAGS: string[] = JSON.parse(/^ENTRYPOINT (.*)/m.exec(DOCKERFILE)![1]).slice(1, -1);

/** The variables that the image sets. */
export const IMAGE_ENV = Object.fromEntries(
  [...DOCKERFILE.matchAll(/^ENV (\w+)=(\S+)/gm)].map(([, name, value]) => [name, value]),
);

/** Builds into a folder of this run. This process and those that it starts then use that build. */
export async function buildProgram() {
  const folder = temporaryFolder('build');
  const { code, stderr } = await run(process.execPath, [join(ROOT, 'scripts/build.js'), folder]);
  if (code !== 0) throw new Error(`The build failed:\n${stderr}`);
  process.env.TESTED_PROGRAM = join(folder, 'gitops-resync.js');
}

export function programPath() {
  if (!process.env.TESTED_PROGRAM) throw new Error('The program is not built: call buildProgram() first');
  return process.env.TESTED_PROGRAM;
}

/** An environment with an empty home and nothing inherited but PATH. */
export function isolatedEnv(env: NodeJS.ProcessEnv = {}) {
  return { PATH: process.env.PATH, HOME: temporaryFolder('home'), ...env };
}

/** Runs one command of the program to its end: `{ code, stdout, stderr }`. */
export function runProgram(args: string[], env?: NodeJS.ProcessEnv) {
  return run(process.execPath, [programPath(), ...args], { env: isolatedEnv(env) });
}

export async function resyncCrd() {
  const { code, stdout, stderr } = await runProgram(['crd']);
  if (code !== 0) throw new Error(`\`crd\` failed:\n${stderr}`);
  return parseManifests(stdout)[0];
}
