// The package as a user gets it: installed globally outside the checkout, with no node_modules to fall back on.
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { binary, lacks, ROOT } from '../support/cluster/binaries.ts';
import { secret } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { Process, run, temporaryFolder } from '../support/program/processes.ts';
import { isolatedEnv } from '../support/program/program.ts';
import { copySources } from '../support/program/sources.ts';
import { lacksTool, testTool } from '../support/program/test-tools.ts';
import { valuesOf } from '../support/scenes/app.ts';
import { recordIn } from '../support/scenes/records.ts';
import { startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';

/** Installing from git builds the program. */
const INSTALL_TIMEOUT = 600_000;
const IDENTITY = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
const prefixes = { pack: '', git: '' };

async function succeed(command: string, args: string[], cwd: string) {
  // The user's npm settings apply, but not those of the `npm test` around us.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/.test(name)));
  const { code, stdout, stderr } = await run(command, args, { cwd, env, timeout: INSTALL_TIMEOUT });
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

async function install(spec: string) {
  const prefix = temporaryFolder('prefix');
  // Without a debug log: from a git URL, npm spends most of its time on writing tar's warnings there.
  const flags = ['--global', '--prefix', prefix, '--prefer-offline', '--logs-max=0'];
  await succeed('npm', ['install', ...flags, spec], prefix);
  // The image has none, so the program must do without. They are declared for scanners.
  rmSync(join(prefix, 'lib/node_modules/gitops-resync/node_modules'), { recursive: true, force: true });
  return prefix;
}

async function installFromPack() {
  const folder = copySources();
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  await succeed('npm', ['pack'], folder);
  return install(join(folder, `gitops-resync-${manifest.version}.tgz`));
}

async function installFromGit() {
  const folder = copySources();
  for (const args of [['init'], ['add', '--all'], [...IDENTITY, 'commit', '--no-gpg-sign', '-m', 'Sources']])
    await succeed('git', args, folder);
  return install(`git+${pathToFileURL(folder).href}`);
}

/** A PATH with this Node, the installed commands, and no other. */
function pathWith(node: string, prefix: string) {
  const folder = temporaryFolder('path');
  symlinkSync(node, join(folder, 'node'));
  return [folder, join(prefix, 'bin')].join(delimiter);
}

beforeAll(async () => {
  [prefixes.pack, prefixes.git] = await Promise.all([installFromPack(), installFromGit()]);
}, INSTALL_TIMEOUT);

describe.concurrent.for(['pack', 'git'] as const)('installed from %s', (origin) => {
  const installed = () => join(prefixes[origin], 'lib/node_modules/gitops-resync');

  for (const major of [20, 24]) {
    test.skipIf(lacksTool(`node-${major}`))(
      `resyncs, rotates and audits on Node ${major}`,
      async ({ onTestFinished }) => {
        const namespace = await cluster.namespace();
        const flux = await startFlux(cluster, { namespaces: [namespace] });
        onTestFinished(() => flux.stop());
        const set = (value: string) => api.apply(secret(namespace, 'values', valuesOf(value)));
        const owner = await api.create(
          helmRelease(namespace, 'app', [entryFor(await set('the-old-password'))]),
        );
        await flux.releases.deployed(owner);

        const env = isolatedEnv({
          PATH: pathWith(testTool(`node-${major}`), prefixes[origin]),
          KUBECONFIG: cluster.kubeconfig(cluster.info, namespace),
        });
        expect((await run('node', ['--version'], { env })).stdout).toMatch(`v${major}.`);
        const flags = ['--namespaces', namespace, '--listen', '127.0.0.1:0', '--debounce', '100ms'];
        const controller = new Process('gitops-resync', ['run', ...flags], { env, cwd: env.HOME });
        await controller.waitFor(() => controller.stdout.some((line) => line.includes('"leading"')));
        await recordIn(api, owner, 'Current/Baselined');
        // The libraries of the live view and of the report are loaded only on a terminal, and with --report.
        const line = `stty rows 24 cols 80; PATH='${env.PATH}' gitops-resync rotate secret/values --namespaces ${namespace} --report report.html`;
        const rotation = new Process('script', ['-qec', line, '/dev/null'], {
          env: { ...env, PATH: process.env.PATH },
          cwd: env.HOME,
        });
        await rotation.waitFor(() =>
          rotation.stdout.some((text) => text.includes('Still blocks the revocation')),
        );
        await set('the-new-password');
        expect((await rotation.exited).code, rotation.tail).toBe(0);
        expect(readFileSync(join(env.HOME, 'report.html'), 'utf8')).toMatch(
          /<h1>The old credential can be revoked[^]*<svg/,
        );
        await recordIn(api, owner, 'Current/Deployed');
        expect(flux.releases.of(owner)).toEqual([
          { value: 'the-old-password' },
          { value: 'the-new-password' },
        ]);
        const audit = await run('gitops-resync', ['audit', 'secret/values'], { env });
        expect(audit).toMatchObject({ code: 0, stdout: expect.stringContaining('can be revoked') });
        expect(await controller.stop()).toEqual({ code: 0, signal: null });
        expect(controller.stderr).toEqual([]);
      },
    );
  }

  test.skipIf(lacks('kubectl'))('is a kubectl plugin', async () => {
    const env = isolatedEnv({ PATH: pathWith(process.execPath, prefixes[origin]) });
    const result = await run(binary('kubectl'), ['resync', '--version'], { env });
    expect(result).toMatchObject({ code: 0, stdout: manifest.version });
  });

  test('holds the build, its source map, the SBOM and the licences, and nothing else', () => {
    const built = [
      'THIRD-PARTY-LICENSES',
      'adapter.d.ts',
      'adapter.js',
      'gitops-resync.js',
      'gitops-resync.js.map',
      'chunks',
      'package.json',
      'sbom.cdx.json',
    ];
    const files = readdirSync(installed(), { recursive: true, encoding: 'utf8' });
    expect(files.filter((file) => !/^dist\/chunks\/.*\.js(\.map)?$/.test(file)).sort()).toEqual(
      ['LICENSE', 'dist', ...built.map((file) => `dist/${file}`), 'package.json'].sort(),
    );
    expect(readFileSync(join(installed(), 'dist/THIRD-PARTY-LICENSES'), 'utf8')).toMatch(
      /^zod \S+ \(MIT\)\n\nMIT License/m,
    );
  });
});

test('the SBOM lists every dependency, and nothing that only the tests use', () => {
  const file = join(prefixes.pack, 'lib/node_modules/gitops-resync/dist/sbom.cdx.json');
  const names = JSON.parse(readFileSync(file, 'utf8')).components.map(({ name }) => name);
  expect(Object.keys(manifest.dependencies).filter((name) => !names.includes(name))).toEqual([]);
  expect(Object.keys(manifest.devDependencies).filter((name) => names.includes(name))).toEqual([]);
});

test('a plugin can import the contract and its types', async () => {
  const folder = temporaryFolder('plugin');
  const link = join(folder, 'node_modules/gitops-resync');
  mkdirSync(dirname(link));
  symlinkSync(join(prefixes.pack, 'lib/node_modules/gitops-resync'), link);
  const source = `
    import { type Adapter, parseDuration } from 'gitops-resync';
    // @ts-expect-error It has no owners.
    export const adapter: Adapter = { name: 'incomplete' };
    export const wait: number | undefined = parseDuration('1m');`;
  writeFileSync(join(folder, 'plugin.mts'), source);
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const options = ['--strict', '--module', 'nodenext', '--lib', 'es2023'];
  await succeed(process.execPath, [tsc, ...options, 'plugin.mts'], folder);
  const script = 'import("./plugin.mjs").then(({ wait }) => console.log(String(wait)))';
  expect(await succeed(process.execPath, ['--eval', script], folder)).toBe('60000');
});
