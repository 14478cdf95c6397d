import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { isolatedPool } from './test/support/node/isolated-pool.ts';

/** Started late, these would end the run on one core. Vitest knows no durations in a fresh clone. */
const LONGEST = [
  'sim/seeds/seeds',
  'e2e/kube/transport',
  'e2e/package',
  'e2e/demo',
  'e2e/faults-server',
  'e2e/getting-started',
  'e2e/limits',
  'e2e/release',
  'sim/restless-sources',
];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => {
      const index = LONGEST.findIndex((name) => moduleId.endsWith(`/${name}.test.ts`));
      return index < 0 ? LONGEST.length : index;
    };
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

const withApiServer = {
  globalSetup: 'test/support/global-setup.ts',
  setupFiles: 'test/support/file-setup.ts',
  testTimeout: 180_000,
  hookTimeout: 240_000,
};

/** Each file has namespaces of its own, in which it can start a real node. */
const isolated = {
  ...withApiServer,
  globalSetup: 'test/support/node/global-setup.ts',
  pool: isolatedPool,
  fileParallelism: false,
  maxConcurrency: 8,
  testTimeout: 300_000,
};

/** These tests never wait, and each further worker would compile the same code again. They run after the others. */
const computing = {
  isolate: false,
  maxWorkers: 2,
  sequence: { groupOrder: 1 },
  execArgv: ['--max-semi-space-size=64', '--single-threaded-gc'],
};

const SEEDS = 'test/sim/seeds/seeds.test.ts';
const CONTRACT = 'test/contract/**/*.test.ts';

export default defineConfig({
  test: {
    // These tests mostly wait, so more of them run at once than there are cores.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], ...computing, testTimeout: 60_000 } },
      { test: { name: 'seeds', include: [SEEDS], testTimeout: 180_000 } },
      {
        test: {
          name: 'sim',
          include: ['test/sim/**/*.test.ts', CONTRACT],
          exclude: [SEEDS],
          setupFiles: 'test/support/sim/file-setup.ts',
          ...computing,
          maxConcurrency: 8,
          testTimeout: 180_000,
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts', CONTRACT],
          isolate: false,
          maxConcurrency: 8,
          ...withApiServer,
        },
      },
      // The simulation's scenes, played by the built program on a real API server.
      {
        test: {
          name: 'scenes',
          include: ['test/sim/scenes/**/*.test.ts'],
          maxConcurrency: 8,
          ...withApiServer,
        },
      },
      { test: { name: 'node', include: ['test/node/**/*.test.ts'], ...isolated } },
      {
        test: {
          name: 'conformance',
          include: ['test/conformance/**/*.test.ts'],
          ...isolated,
        },
      },
    ],
  },
});
