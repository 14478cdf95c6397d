import { expect, it } from 'vitest';
import { track, vanishedReferences } from '../../../src/plan/tracking.ts';

const owner: any = { namespace: 'apps', name: 'web', annotations: {}, deleting: false };
const source = (name, more = {}): any => ({ kind: 'Secret', namespace: 'apps', name, ...more });

function trackingOf(references) {
  return track(
    owner,
    { references },
    { name: 'test', owners: [] },
    { optIn: false, allowCrossNamespace: false },
  );
}

it('lets the stricter of two references to the same content count', () => {
  const { references } = trackingOf([source('a', { optional: true, passive: true }), source('a')]);
  expect(references).toHaveLength(1);
  expect([references[0].optional, references[0].passive]).toEqual([undefined, undefined]);
});

it('keeps a discovered reference while its source is gone, and no other', () => {
  const recorded = [
    source('gone', { discovered: true }),
    source('there', { discovered: true }),
    source('dropped'),
  ];
  const kept = vanishedReferences(owner, trackingOf([]), recorded, ({ name }) => name === 'there');
  expect(kept).toMatchObject([{ name: 'gone', optional: true }]);
});

it('takes no reference to another namespace or a malformed name from an edited record', () => {
  const recorded = [
    source('a', { discovered: true, namespace: 'other' }),
    source('..', { discovered: true }),
  ];
  expect(vanishedReferences(owner, trackingOf([]), recorded, () => false)).toEqual([]);
});
