// The scenarios run as a bundle in a process of their own, which is faster, and lets a fault be planted.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { bundle } from '../../support/bundle.ts';
import { plantedSource, PLANTS } from '../../support/checker/planted.ts';
import { ROOT } from '../../support/cluster/binaries.ts';
import { run } from '../../support/program/processes.ts';

const SCENARIOS = 2000;
const ROLLOUTS = 30;
const LONG = { timeout: 1_200_000 };

function bundleWith(plant?: keyof typeof PLANTS) {
  // Only these files pass through JavaScript: the planted one, and those that find files beside them.
  const filter = new RegExp(`(support/cluster/\\w+\\.ts${plant ? `|${PLANTS[plant].file}` : ''})$`);
  return bundle(join(import.meta.dirname, 'main.ts'), filter, (path) => {
    const planted = plant && path === join(ROOT, PLANTS[plant].file);
    const source = planted ? plantedSource(plant) : readFileSync(path, 'utf8');
    return source.replaceAll('import.meta.dirname', JSON.stringify(dirname(path)));
  });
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
      await bundleWith(),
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
    const program = await bundleWith(plant);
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
  const { code, stderr } = await play(await bundleWith(plant), '--rollouts', '--from', seed, '--count', 1);
  expect(stderr).toContain(`  ${plant}: `);
  expect(code).toBe(1);
});

test('a canary that is taken to have passed when it has gone is found', async () => {
  const { code, stderr } = await play(
    await bundleWith('canary'),
    '--disturbed',
    '--count',
    10,
    '--until',
    'canary',
  );
  expect(stderr).toContain('  canary: ');
  expect(code).toBe(1);
});
