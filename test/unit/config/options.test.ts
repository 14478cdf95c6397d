import { expect, test } from 'vitest';
import { builtInAdapters } from '../../../adapters/index.ts';
import { ADAPTER_OPTIONS } from '../../../src/config/options.ts';

test('adapters/options.ts lists the options of every built-in adapter', () => {
  expect(ADAPTER_OPTIONS).toEqual(Object.assign({}, ...builtInAdapters.map(({ options }) => options)));
});
