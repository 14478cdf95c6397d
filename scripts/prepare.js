// npm runs this before it packs, and when it installs from a git URL.
import { spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const root = resolve(import.meta.dirname, '..');
const { env } = process;
// npm prepares the temporary clone of a git URL twice. Only the first time is this variable set.
const isFreshClone = Boolean(env._PACOTE_NO_PREPARE_);
const builtMark = join(root, '.built');

function run(args, cwd) {
  const { status } = spawnSync(process.execPath, args, { cwd, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (existsSync(join(root, 'node_modules/esbuild'))) await import('./build.js');
else if (!existsSync(builtMark)) {
  // With --global, npm installs no devDependencies, and may be unpacking the others into this node_modules right now.
  const copy = mkdtempSync(join(tmpdir(), 'gitops-resync-build-'));
  process.on('exit', () => rmSync(copy, { recursive: true, force: true }));
  for (const part of ['adapters', 'scripts', 'src', 'package-lock.json', 'tsconfig.json'])
    cpSync(join(root, part), join(copy, part), { recursive: true });
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  // The rest are for tests, and would be half of the install.
  const { esbuild, typescript } = manifest.devDependencies;
  writeFileSync(
    join(copy, 'package.json'),
    JSON.stringify({ ...manifest, devDependencies: { esbuild, typescript } }),
  );
  const local = ['--global=false', '--location=project', `--prefix=${copy}`];
  run(
    [env.npm_execpath, 'ci', ...local, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'],
    copy,
  );
  cpSync(join(root, 'package.json'), join(copy, 'package.json'));
  run(['scripts/build.js', join(root, 'dist')], copy);
  if (isFreshClone) writeFileSync(builtMark, '');
}

// For `npm install --global GIT_URL`, npm links its temporary clone into the place that it is about to unpack
// to, and then deletes the clone.
if (isFreshClone && env.npm_config_global_prefix) {
  const lib = process.platform === 'win32' ? '' : 'lib';
  const place = join(env.npm_config_global_prefix, lib, 'node_modules', env.npm_package_name);
  if (existsSync(place) && lstatSync(place).isSymbolicLink() && realpathSync(place) === realpathSync(root)) {
    unlinkSync(place);
    mkdirSync(place);
  }
}
