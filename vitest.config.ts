import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The seeds take longest. Started late, they would end the run on one core. */
class SeedsFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (moduleId.endsWith(SEEDS) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

const withApiServer = {
  globalSetup: 'test/support/global-setup.ts',
  setupFiles: 'test/support/file-setup.ts',
  testTimeout: 180_000,
  hookTimeout: 240_000,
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
    sequence: { sequencer: SeedsFirst },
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
      {
        test: {
          name: 'conformance',
          include: ['test/conformance/**/*.test.ts'],
          fileParallelism: false,
          ...withApiServer,
        },
      },
    ],
  },
});
