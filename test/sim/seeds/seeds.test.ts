// The scenarios run as a bundle in a process of their own, which is faster, and lets a fault be planted.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { plantedSource, PLANTS } from '../../support/checker/planted.ts';
import { ROOT } from '../../support/cluster/binaries.ts';
import { run, temporaryFolder } from '../../support/program/processes.ts';

const SCENARIOS = 2000;
const ROLLOUTS = 30;
const LONG = { timeout: 1_200_000 };

async function bundle(plant?: keyof typeof PLANTS) {
  const outfile = join(temporaryFolder('seeds'), 'seeds.mjs');
  // Only these files pass through JavaScript: the planted one, and those that find files beside them.
  const filter = new RegExp(`(support/cluster/\\w+\\.ts${plant ? `|${PLANTS[plant].file}` : ''})$`);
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
    plugins: [{ name: 'plant', setup: (builder) => builder.onLoad({ filter }, load) }],
  });
  return outfile;
}

function play(program: string, ...args: (string | number)[]) {
  return run(
    process.execPath,
    ['--max-semi-space-size=64', '--single-threaded-gc', '--no-deprecation', program, ...args.map(String)],
    LONG,
  );
}

test(
  `${SCENARIOS} seeded scenarios and twice ${ROLLOUTS} rollouts lose nothing, repeat nothing and pass no gate`,
  LONG,
  async () => {
    const { code, stdout, stderr } = await play(
      await bundle(),
      '--count',
      SCENARIOS,
      '--then-rollouts',
      ROLLOUTS,
    );
    expect([stderr, code]).toEqual(['', 0]);
    const [scenarios, rollouts, disturbed] = stdout.split('\n').map((line) => JSON.parse(line));
    expect([scenarios.scenarios, rollouts.scenarios, disturbed.scenarios]).toEqual([
      SCENARIOS,
      ROLLOUTS,
      ROLLOUTS,
    ]);
    // The runs must not be idle.
    const rarest = ({ triggers, faults }) => Math.min(...Object.values<number>({ ...triggers, ...faults }));
    expect(Object.keys(scenarios.triggers).sort()).toEqual([
      'argocd',
      'custom',
      'fleet',
      'flux',
      'workloads',
    ]);
    const { 'deleted record': deleted, 'two replicas': replicated, ...faults } = scenarios.faults;
    expect(Math.min(deleted, replicated)).toBeGreaterThan(SCENARIOS / 40);
    expect(Object.keys(faults)).toHaveLength(8);
    expect(rarest({ ...scenarios, faults })).toBeGreaterThan(SCENARIOS / 10);
    expect(Object.keys({ ...rollouts.triggers, ...rollouts.faults })).toHaveLength(3 + 8);
    expect(rarest(rollouts)).toBeGreaterThan(ROLLOUTS);
    expect(Object.keys({ ...disturbed.triggers, ...disturbed.faults })).toHaveLength(4 + 8 + 6);
    expect(rarest(disturbed)).toBeGreaterThan(ROLLOUTS / 2);
  },
);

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
  ['maxUpdate', 2],
  ['halt', 1],
  ['window', 1],
  ['approval', 7],
] as const)('a gate that is planted open is found: %s', async (plant, seed) => {
  const { code, stderr } = await play(await bundle(plant), '--rollouts', '--from', seed, '--count', 1);
  expect(stderr).toContain(`  ${plant}: `);
  expect(code).toBe(1);
});

test('a canary that is taken to have passed when it has gone is found', async () => {
  const { code, stderr } = await play(
    await bundle('canary'),
    '--disturbed',
    '--count',
    10,
    '--until',
    'canary',
  );
  expect(stderr).toContain('  canary: ');
  expect(code).toBe(1);
});
