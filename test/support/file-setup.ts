// Runs before each test file that needs the binaries.
import { afterAll, inject, vi } from 'vitest';
import { cleanUp } from './processes.ts';

process.env.TESTED_PROGRAM = inject('program') ?? '';

// A pattern that no name matches skips the file's hooks along with its tests.
if (inject('skipAll')) vi.setConfig({ testNamePattern: /(?!)/ } as object);

afterAll(cleanUp);
