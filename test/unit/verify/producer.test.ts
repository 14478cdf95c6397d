// Times are seconds. The producer last synced at 100, and its Secret was last written at 50.
import { expect, test } from 'vitest';
import { judgeProducer } from '../../../src/verify/producer.ts';

const ms = (seconds?: number) => (seconds === undefined ? undefined : seconds * 1000);
const TROUBLE = { reason: 'Trouble', message: 'It is in trouble.' };

function verdictOf({
  synced = 100,
  wrote = 50,
  since,
  stated = true,
  sibling,
  input,
  pushed,
  agrees,
  ...rest
}: any) {
  const upstream = (type, at) =>
    at === undefined ? [] : [{ type, title: 'other', changedAt: ms(at), agrees, pushedAt: ms(pushed) }];
  const { verdict, reason } = judgeProducer({
    ...rest,
    production: { writes: [], syncedAt: ms(synced), ...rest.production },
    wroteAt: ms(wrote),
    since: since && { time: ms(since), isStated: stated },
    upstreams: [...upstream('sibling', sibling), ...upstream('input', input)],
    now: ms(1000),
  });
  return `${verdict}/${reason}`;
}

const SYNCED = 'Current/Synced';

test.each([
  ['with nothing against it', {}, SYNCED],
  ['that fails', { production: { failing: TROUBLE } }, 'Unknown/Trouble'],
  ['whose renewal is overdue', { production: { expiresAt: ms(900) } }, 'Unknown/NotSynced'],
  ['that synced after the provider changed', { since: 99 }, SYNCED],
  ['that synced before', { since: 101 }, 'Unknown/NotSynced'],
  ['that synced in that second, perhaps before', { since: 100.5, wrote: 100 }, 'Unknown/NotSynced'],
  ['that was seen to sync, by a clock that is behind', { since: 500, proven: true }, SYNCED],
  ['that syncs a fixed version', { since: 99, pinned: true, proven: true }, 'Unknown/Pinned'],
  ['that syncs and may not write', { since: 99, production: { frozen: TROUBLE } }, 'Unknown/Trouble'],
  ['whose sibling changed before its sync', { sibling: 99 }, SYNCED],
  ['whose sibling changed after', { sibling: 105 }, 'Unknown/BehindSibling'],
  ['whose sibling changed in that second', { sibling: 100 }, 'Unknown/BehindSibling'],
  ['that changed in one second with its sibling', { sibling: 100, wrote: 100 }, SYNCED],
  ['whose sibling changed after, to the value that it has', { sibling: 105, agrees: true }, SYNCED],
  [
    'that synced later, and has another value',
    { sibling: 90, agrees: false, proven: true },
    'Stale/BehindSibling',
  ],
  ['that has a newer value than its sibling', { sibling: 40, agrees: false }, SYNCED],
  ['that took in the stated change before its sibling', { since: 99, wrote: 100, sibling: 105 }, SYNCED],
  [
    'the same, with no time stated',
    { since: 99, stated: false, wrote: 100, sibling: 105 },
    'Unknown/BehindSibling',
  ],
  ['whose template changed after its sync', { input: 105, proven: true }, 'Unknown/BehindInput'],
  ['that synced between a change and its push', { input: 90, pushed: 110 }, 'Unknown/BehindInput'],
  ['that synced after the push', { input: 90, pushed: 95 }, SYNCED],
  ['that lacks the pushed value', { input: 40, pushed: 45, agrees: false }, 'Stale/BehindInput'],
])('a producer %s', (_, given, expected) => {
  expect(verdictOf(given)).toBe(expected);
});
