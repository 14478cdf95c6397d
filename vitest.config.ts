import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The seeds take longest. Started late, they would end the run on one core. */
class SeedsFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (moduleId.endsWith('/seeds.test.ts') ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

const withApiServer = {
  globalSetup: 'test/support/global-setup.ts',
  setupFiles: 'test/support/file-setup.ts',
  testTimeout: 180_000,
  hookTimeout: 240_000,
};

const CONTRACT = 'test/contract/**/*.test.ts';

export default defineConfig({
  test: {
    // The tests mostly wait, so more of them run at once than there are cores.
    maxWorkers: 4,
    sequence: { sequencer: SeedsFirst },
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], isolate: false, testTimeout: 60_000 } },
      {
        test: {
          name: 'sim',
          include: ['test/sim/**/*.test.ts', CONTRACT],
          setupFiles: 'test/support/sim/file-setup.ts',
          isolate: false,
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
