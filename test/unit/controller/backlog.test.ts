import { expect, test } from 'vitest';
import { type Load, loadOf } from '../../../src/controller/backlog.ts';

test.each([
  ['a first start of 2,000 owners', { queued: 2000 }, undefined, undefined],
  ['a few changes', { queued: 399, urgent: 399 }, undefined, undefined],
  ['many changes', { queued: 400, urgent: 400 }, undefined, 'burst'],
  ['many changes at the default rate', { queued: 900, urgent: 900, rate: 20 }, undefined, undefined],
  ['many changes at a high rate', { queued: 900, urgent: 900, rate: 500 }, undefined, 'burst'],
  ['the last of many changes', { queued: 900, urgent: 1 }, 'burst', 'burst'],
  ['their outcomes', { queued: 900 }, 'burst', undefined],
  ['many changes under a policy', { queued: 1900, urgent: 1900, inRollouts: 100 }, 'burst', undefined],
  ['a first start of 4,000 owners', { queued: 4000, rate: 20 }, undefined, 'bulk'],
  ['a burst that grows', { queued: 4000, urgent: 4000 }, 'burst', 'bulk'],
  ['a rollout of 4,000 owners', { queued: 100, inRollouts: 3900 }, undefined, 'bulk'],
  ['its last owner', { inRollouts: 1 }, 'bulk', 'bulk'],
  ['its end', {}, 'bulk', undefined],
] as [string, object, Load | undefined, Load | undefined][])('the load of %s', (_, backlog, before, load) => {
  expect(loadOf({ queued: 0, urgent: 0, inRollouts: 0, rate: 0, ...backlog }, before)).toBe(load);
});

test('a replica that has ceased to lead has no load', () => {
  expect(loadOf(undefined, 'bulk')).toBeUndefined();
});
