import { expect, test } from 'vitest';
import { changesIn } from '../../../src/api/timeline.ts';
import { extendTimeline } from '../../../src/plan/timeline.ts';

const minute = (number: number) => Date.UTC(2030, 0, 1, 0, number);

function written(stored, fingerprint: string, at: number | undefined, now: number) {
  const write = { keys: new Map([['password', { fingerprint }]]), at };
  const { timeline, edit } = extendTimeline(stored, { digest: fingerprint, write }, true, now);
  return { digest: fingerprint, ...timeline, edit } as any;
}

test.each([
  ['is later than the content before', minute(20), minute(20)],
  ['has moved back, as when another manager takes the field over', minute(5), undefined],
  ['has not moved', minute(10), undefined],
  ['is missing', undefined, undefined],
])("a change whose manager's time %s", (_, at, credible) => {
  const changed = written(written(undefined, 'a', minute(10), minute(11)), 'b', at, minute(30));
  expect(changesIn(changed)![0].at).toBe(credible ?? minute(30));
  expect(changed.edit.writtenAt).toBe(credible);
});
