import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Lineage, traceLineage } from '../../../../adapters/workloads/lineage.ts';

/** One letter a version: its template, in capitals when every pod has it. */
function trace(history: string) {
  let lineage: Lineage | undefined;
  for (const [index, letter] of [...history].entries()) {
    const hash = letter.toLowerCase();
    lineage = traceLineage(lineage, { hash, resourceVersion: String(index), uniform: letter !== hash });
  }
  return lineage;
}

test.for([
  ['a template that was there at first sight', 'AA', undefined],
  ['a new template, through later status writes', 'AbbB', '1'],
  ['a return to a template that still has pods', 'AbA', undefined],
  ['a return to a template whose pods are gone', 'AbBa', '3'],
  ['a third template during a rollout', 'Abc', '2'],
  ['a change during a rollout of unknown origin', 'ab', undefined],
  ['too many unfinished rollouts to remember', 'Abcdefghijk', undefined],
])('%s', ([, history, arrivedAt]) => {
  expect(trace(history).arrivedAt).toBe(arrivedAt);
});

test('no pod of the current template can be older than its arrival', () => {
  const histories = fc.string({ unit: fc.constantFrom(...'aabbccABC'), minLength: 1, maxLength: 20 });
  fc.assert(
    fc.property(histories, (history) => {
      // The slowest controller: pods stay until a version says that they are gone.
      let oldestPod = new Map([...'abc'].map((hash) => [hash, -1]));
      for (const [index, letter] of [...history].entries()) {
        const hash = letter.toLowerCase();
        const since = oldestPod.get(hash) ?? index;
        oldestPod = new Map([...(letter === hash ? oldestPod : []), [hash, since]]);
      }
      const { current, arrivedAt = '-1' } = trace(history);
      expect(oldestPod.get(current)).toBeGreaterThanOrEqual(Number(arrivedAt));
    }),
    { numRuns: 1000 },
  );
});
