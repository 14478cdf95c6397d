import { defineConfig } from 'vitest/config';

const withApiServer = {
  globalSetup: 'test/support/global-setup.ts',
  setupFiles: 'test/support/file-setup.ts',
  testTimeout: 180_000,
  hookTimeout: 240_000,
};

export default defineConfig({
  test: {
    // The tests mostly wait, so more of them run at once than there are cores.
    maxWorkers: 4,
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      { test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], maxConcurrency: 8, ...withApiServer } },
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
