// Runs before each test file that needs the binaries.
import { afterAll, inject, vi } from 'vitest';
import { cleanUp, cleanUpNow } from './program/processes.ts';

process.env.TESTED_PROGRAM = inject('program') ?? '';

// A pattern that no name matches skips the file's hooks along with its tests.
if (inject('skipAll')) vi.setConfig({ testNamePattern: /(?!)/ } as object);

afterAll(cleanUp);

// An aborted run ends its workers by a signal, which runs neither hooks nor exit handlers.
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => {
    cleanUpNow();
    process.kill(process.pid, signal);
  });
}
