import type { Option } from '../../src/adapter.ts';

export const title = 'Other kinds';

export const options = {
  customAdapters: { type: 'structure', description: 'adapters for other kinds, declared with JSONPaths' },
} as const satisfies Record<string, Option>;
