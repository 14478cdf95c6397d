// Finds or installs etcd, kube-apiserver and the other Kubernetes programs that tests run.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { ENVTEST_VERSION, installEnvtest } from './envtest-release.ts';

export const ROOT = resolve(import.meta.dirname, '../../..');

/** For these programs: no idle threads, and fewer garbage collections for some memory. Many share two cores. */
export const LESS_CPU = { GOMAXPROCS: '1', GOGC: '400', GOMEMLIMIT: '1500MiB' };

const CONDA_PREFIX = join(ROOT, '.cache/kubernetes-1.34');
const CONDA_COMPLETE = join(CONDA_PREFIX, '.complete');
const CONDA_PACKAGES = ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd', 'kubernetes-helm'];
const ENVTEST_PREFIX = join(ROOT, `.cache/envtest-${ENVTEST_VERSION}`);

function onPath(name: string) {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

function assetsFolder() {
  if (process.env.KUBEBUILDER_ASSETS) return resolve(process.env.KUBEBUILDER_ASSETS);
  if (existsSync(CONDA_COMPLETE)) return join(CONDA_PREFIX, 'bin');
  if (existsSync(join(ENVTEST_PREFIX, 'bin'))) return join(ENVTEST_PREFIX, 'bin');
  return undefined;
}

function installFromConda() {
  const client = ['micromamba', 'mamba', 'conda'].map(onPath).find(Boolean);
  if (!client) return false;
  console.error(`Installing ${CONDA_PACKAGES.join(', ')} from conda-forge into .cache/ (once)`);
  rmSync(CONDA_PREFIX, { recursive: true, force: true });
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const args = ['create', '--yes', '--quiet', '--prefix', CONDA_PREFIX, ...channel, ...CONDA_PACKAGES];
  if (spawnSync(client, args, { stdio: ['ignore', 2, 2] }).status !== 0) return false;
  writeFileSync(CONDA_COMPLETE, '');
  return true;
}

/** Does nothing when KUBEBUILDER_ASSETS is set or .cache/ has them. A failure shows as a missing binary. */
export async function installBinaries() {
  if (assetsFolder() || installFromConda()) return;
  console.error(`Downloading envtest ${ENVTEST_VERSION} into .cache/ (once)`);
  try {
    await installEnvtest(ENVTEST_PREFIX);
  } catch (error) {
    console.error(`Could not install envtest: ${(error as Error).message}`);
  }
}

export function findBinary(name: string) {
  const folder = assetsFolder();
  return folder && existsSync(join(folder, name)) ? join(folder, name) : onPath(name);
}

function missing(names: string[]) {
  return `${names.join(' and ')} not found: install micromamba, or set KUBEBUILDER_ASSETS to a folder with the binaries`;
}

/** The path of a program that the caller cannot do without. */
export function binary(name: string) {
  const path = findBinary(name);
  if (!path) throw new Error(missing([name]));
  return path;
}

/** For `describe.skipIf(lacks('helm'))`. Says what is missing; in CI that is an error. */
export function lacks(...names: string[]) {
  const absent = names.filter((name) => !findBinary(name));
  if (absent.length === 0) return false;
  if (process.env.CI) throw new Error(missing(absent));
  console.warn(`Skipping tests. ${missing(absent)}`);
  return true;
}
