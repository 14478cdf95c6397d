// npm runs this before it packs, and when it installs from a git URL.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';

const root = resolve(import.meta.dirname, '..');
const { env } = process;

// With --global, npm installs no devDependencies, and the build needs them.
if (!existsSync(join(root, 'node_modules/esbuild'))) {
  const local = ['--global=false', '--location=project', `--prefix=${root}`];
  const args = ['ci', ...local, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  const { status } = spawnSync(process.execPath, [env.npm_execpath, ...args], { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

await import('./build.js');

// For `npm install --global GIT_URL`, npm links its temporary clone into the place that it is about to unpack
// to, and then deletes the clone. The variable is set only in such a clone.
if (env._PACOTE_NO_PREPARE_ && env.npm_config_global_prefix) {
  const lib = process.platform === 'win32' ? '' : 'lib';
  const place = join(env.npm_config_global_prefix, lib, 'node_modules', env.npm_package_name);
  if (existsSync(place) && lstatSync(place).isSymbolicLink() && realpathSync(place) === realpathSync(root)) {
    unlinkSync(place);
    mkdirSync(place);
  }
}
