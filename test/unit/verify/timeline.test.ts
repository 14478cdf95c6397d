import { expect, test } from 'vitest';
import { referenceSchema } from '../../../src/api/resync.ts';
import { extendTimeline } from '../../../src/plan/timeline.ts';
import { showsRevert, stableFrom, timelineOfRecord } from '../../../src/verify/timeline.ts';

const at = (minute: number) => Date.UTC(2026, 0, 1, 0, minute);
const SOURCE = { kind: 'Secret', namespace: 'shop', name: 'db', resourceVersion: '7' };
const OBJECT = { metadata: { name: 'db', resourceVersion: '7' } };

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
  expect(timelineOfRecord(changed, OBJECT).changes).toEqual([
    {
      before: at(5) + 1000,
      notBefore: at(4),
      from: new Map(Object.entries({ password: 'a', 'a b=c&d': 'x', added: '' })),
    },
  ]);
});

test.each([['no list'], [[7]], [[{ at: 'soon' }]], [['soon - password=a']], [['']]])(
  'damaged changes do not pass for none: %j',
  (changes) => {
    const damaged = referenceSchema.parse({ ...changed, changes });
    expect(timelineOfRecord(damaged, OBJECT)).toBeUndefined();
    expect([showsRevert(changed), showsRevert(damaged)]).toEqual([false, true]);
    const again = written(damaged, 9, changed.keys);
    expect(stableFrom(timelineOfRecord(again, OBJECT), {}, [])).toBeGreaterThan(at(9));
  },
);
