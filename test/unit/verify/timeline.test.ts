import { expect, test } from 'vitest';
import { referenceSchema } from '../../../src/api/resync.ts';
import { extendTimeline } from '../../../src/plan/timeline.ts';
import { showsRevert, stableFrom, timelineOfRecord } from '../../../src/verify/timeline.ts';

const at = (minute: number) => Date.UTC(2026, 0, 1, 0, minute);
const SOURCE = { kind: 'Secret', namespace: 'shop', name: 'db', resourceVersion: '7' };
const OBJECT = { resourceVersion: '7', content: new Map(), binaryKeys: [] };

/** The reference as it is read back, after the source was written with these fingerprints. */
function written(stored, minute: number, fingerprints: Record<string, string>, notBefore?: number) {
  const keys = new Map(Object.entries(fingerprints).map(([key, fingerprint]) => [key, { fingerprint }]));
  const digest = JSON.stringify(fingerprints);
  const { timeline } = extendTimeline(
    stored,
    { digest, write: { keys, at: at(minute), notBefore } },
    true,
    0,
  );
  return referenceSchema.parse(JSON.parse(JSON.stringify({ ...SOURCE, digest, ...timeline })));
}

const baseline = written(undefined, 1, { password: 'a', 'a b=c&d': 'x' });
const changed = written(baseline, 5, { password: 'b', 'a b=c&d': 'y', added: 'z' }, at(4));

test('a change is read back as it was stored, whatever its keys are called', () => {
  expect(timelineOfRecord(changed, OBJECT).periods).toEqual([
    { notBefore: at(4), before: Infinity, changed: [] },
    { notBefore: -Infinity, before: at(5) + 1000, changed: ['a b=c&d', 'added', 'password'] },
  ]);
});

test.each([['no list'], [[7]], [[{ at: 'soon' }]], [['soon - password=a']], [['']]])(
  'damaged changes do not pass for none: %j',
  (changes) => {
    const damaged = referenceSchema.parse({ ...changed, changes });
    expect(timelineOfRecord(damaged, OBJECT)).toBeUndefined();
    expect([showsRevert(changed), showsRevert(damaged)]).toEqual([false, true]);
    const again = written(damaged, 9, changed.keys);
    expect(stableFrom(timelineOfRecord(again, OBJECT), {}, OBJECT)).toBeGreaterThan(at(9));
  },
);

test.each([[undefined], ['damaged'], [{ password: 7 }]])(
  'without its fingerprints, a key that went back does not pass for a changed one: %j',
  (keys) => {
    const back = written(written(baseline, 5, { password: 'b' }, at(4)), 9, { password: 'a' }, at(8));
    const stored = referenceSchema.parse({ ...back, keys });
    expect(timelineOfRecord(stored, OBJECT).inexact).toBe(true);
    expect(showsRevert(stored)).toBe(true);
  },
);

test('a key that came and went has gone back', () => {
  const first = written(undefined, 1, { password: 'a' });
  const added = written(first, 5, { password: 'a', added: 'z' });
  const { timeline } = extendTimeline(
    added,
    { digest: first.digest, write: { keys: new Map([['password', { fingerprint: 'a' }]]) } },
    true,
    at(9),
  );
  expect([showsRevert(added), showsRevert({ ...first, ...timeline })]).toEqual([false, true]);
});

test("a baseline's time is the source's own, and counts only from when the record is known to have existed", () => {
  const since = (live, watchedFrom) =>
    timelineOfRecord({ ...baseline, watchedFrom }, { ...OBJECT, ...live }).since;
  expect(since({ at: at(1) }, at(30))).toBe(at(30) + 1000);
  expect(since({ at: at(1) }, undefined)).toBe(Infinity);
  expect(since({ at: at(40) }, at(30))).toBe(at(1) + 1000);
});
