// The scenarios run as a bundle in a process of their own, which is faster, and lets a fault be planted.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { slimBundle } from '../../../scripts/slim-bundle.js';
import { plantedSource, PLANTS } from '../../support/checker/planted.ts';
import { ROOT } from '../../support/cluster/binaries.ts';
import { run, temporaryFolder } from '../../support/program/processes.ts';

const SCENARIOS = 2000;
const ROLLOUTS = 30;
const LONG = { timeout: 1_200_000 };

async function bundle(plant?: keyof typeof PLANTS) {
  const outfile = join(temporaryFolder('seeds'), 'seeds.mjs');
  const load = ({ path }: { path: string }) => {
    const planted = plant && path === join(ROOT, PLANTS[plant].file);
    const source = planted ? plantedSource(plant) : readFileSync(path, 'utf8');
    return {
      contents: source.replaceAll('import.meta.dirname', JSON.stringify(dirname(path))),
      loader: 'ts' as const,
    };
  };
  await build({
    ...{
      entryPoints: [join(import.meta.dirname, 'main.ts')],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
    },
    banner: {
      js: "import { createRequire as requireOf } from 'node:module'; const require = requireOf(import.meta.url);",
    },
    // As in the program. One of the libraries that are left out has Node 24 print a deprecation warning.
    plugins: [slimBundle(), { name: 'plant', setup: (builder) => builder.onLoad({ filter: /\.ts$/ }, load) }],
  });
  return outfile;
}

function play(program: string, ...args: (string | number)[]) {
  return run(process.execPath, ['--max-semi-space-size=64', program, ...args.map(String)], LONG);
}

test.concurrent(`${SCENARIOS} seeded scenarios lose nothing and repeat nothing`, LONG, async () => {
  const { code, stdout, stderr } = await play(await bundle(), '--count', SCENARIOS);
  expect([stderr, code]).toEqual(['', 0]);
  const { scenarios, triggers, faults } = JSON.parse(stdout);
  expect(scenarios).toBe(SCENARIOS);
  // The runs must not be idle.
  expect(Object.keys(triggers).sort()).toEqual(['argocd', 'custom', 'fleet', 'flux', 'workloads']);
  expect(Object.keys(faults)).toHaveLength(8);
  expect(Math.min(...Object.values<number>({ ...triggers, ...faults }))).toBeGreaterThan(SCENARIOS / 10);
});

test.concurrent(`${ROLLOUTS} seeded rollouts pass no gate and lose nothing`, LONG, async () => {
  const { code, stdout, stderr } = await play(await bundle(), '--rollouts', '--count', ROLLOUTS);
  expect([stderr, code]).toEqual(['', 0]);
  const { triggers, faults } = JSON.parse(stdout);
  expect(Object.keys({ ...triggers, ...faults })).toHaveLength(3 + 8);
  expect(Math.min(...Object.values<number>({ ...triggers, ...faults }))).toBeGreaterThan(ROLLOUTS);
});

test.each(['lost', 'needless', 'repeated'] as const)(
  'a planted fault is found, and its seed replays it: %s',
  async (plant) => {
    const program = await bundle(plant);
    const { code, stderr } = await play(program, '--count', 42, '--until', plant);
    expect(code).toBe(1);
    const failure = stderr
      .split(/^(?=Seed )/m)
      .find((text) => text.includes(`  ${plant}: `))
      ?.trim();
    const [, seed] = /npm run sim -- --seed (\d+)/.exec(failure ?? '') ?? [];
    expect(seed, stderr).toBeDefined();
    expect((await play(program, '--seed', seed)).stderr).toBe(failure);
  },
);

test.each([
  ['wave', 1],
  ['maxUpdate', 1],
  ['halt', 1],
  ['window', 11],
  ['approval', 1],
] as const)('a gate that is planted open is found: %s', async (plant, seed) => {
  const { code, stderr } = await play(await bundle(plant), '--rollouts', '--from', seed, '--count', 1);
  expect(stderr).toContain(`  ${plant}: `);
  expect(code).toBe(1);
});
