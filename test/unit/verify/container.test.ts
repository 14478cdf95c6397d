// Times are seconds. The source was created at 0, and last written at 1000.
import { expect, test } from 'vitest';
import { judgeReading } from '../../../src/verify/container.ts';

const time = (seconds: number) => Date.UTC(2030, 0, 1) + seconds * 1000;
const stamp = (seconds: number) => new Date(time(seconds)).toISOString();

/** Each change is `[second, key, what it held before]`. Both keys hold `now`. */
function timeline(since: number, ...changes: [number, string, string][]) {
  return {
    ...{ shownBy: 'a record shows', part: {}, since: time(since) },
    current: new Map([
      ['password', 'now'],
      ['other', 'now'],
    ]),
    changes: changes.map(([at, key, held]) => ({
      notBefore: time(at),
      before: time(at + 1),
      from: new Map([[key, held]]),
    })),
  };
}

const ROTATED = timeline(1, [1000, 'password', 'old']);

function verdictOf(given) {
  const {
    created,
    started = created,
    via = 'env',
    born = 0,
    written = 1000,
    podVersion = started < 1000 ? '5' : '20',
  } = given;
  const managedFields = given.unmanaged ? [] : [{ time: stamp(written) }];
  const metadata = { resourceVersion: '10', creationTimestamp: stamp(born), managedFields };
  const { verdict, reason } = judgeReading({
    ...given,
    pod: { name: 'web', createdAt: time(created), resourceVersion: podVersion },
    container: { name: 'app', startedAt: time(started), done: given.done ?? false },
    use: {
      kind: 'Secret',
      name: 'db',
      key: given.whole ? undefined : 'password',
      via,
      optional: given.optional,
    },
    source: 'Secret shop/db',
    object: given.missing
      ? undefined
      : { metadata, data: { password: '', other: '' }, immutable: given.immutable },
    recorded: given.record ? [given.record] : [],
  });
  return `${verdict}/${reason}`;
}

const [CURRENT, STALE, OLDER] = ['Current/PodsNewer', 'Stale/PodsOlder', 'Unknown/OlderThanWrite'];

test.each([
  ['created after the write', { created: 1001 }, CURRENT],
  ['created before it, with only times to go by', { created: 500 }, OLDER],
  ['created before a recorded change', { created: 500, record: ROTATED }, STALE],
  ['created before a change that two revisions show', { created: 500, revisions: ROTATED }, STALE],
  [
    'created before a change of another key',
    { created: 500, record: timeline(1, [1000, 'other', 'old']) },
    CURRENT,
  ],
  [
    'with all keys, before a change of any',
    { created: 500, whole: true, record: timeline(1, [1000, 'other', 'old']) },
    STALE,
  ],
  ['created before a write that changed nothing', { created: 500, record: timeline(1) }, CURRENT],
  ['older than all that the record knows', { created: 500, record: timeline(600) }, OLDER],
  [
    'created after the last write, but before a key was removed',
    { created: 1100, whole: true, record: timeline(1, [1200, 'gone', 'old']) },
    STALE,
  ],
  [
    'created before a change that was undone',
    { created: 500, record: timeline(1, [1000, 'password', 'old'], [700, 'password', 'now']) },
    OLDER,
  ],
  [
    'created between a change and its undoing',
    { created: 800, record: timeline(1, [1000, 'password', 'old'], [700, 'password', 'now']) },
    STALE,
  ],
  [
    'older than the revisions, where the values went back',
    { created: 500, revisions: timeline(700, [1000, 'password', 'old']), reverted: true },
    OLDER,
  ],
  ['created in the second of the write', { created: 1000, record: ROTATED }, OLDER],
  ['the same, from a template that came with the content', { created: 1000, followsContent: true }, CURRENT],
  ['the same, and started two seconds later', { created: 1000, started: 1002 }, CURRENT],
  ['restarted long after the write', { created: 500, started: 1010, record: ROTATED }, CURRENT],
  ['restarted just after it', { created: 500, started: 1002, record: ROTATED }, OLDER],
  [
    'on a node whose clock is ahead',
    { created: 500, started: 1060, podVersion: '5', record: ROTATED },
    OLDER,
  ],
  [
    'on a node whose clock is behind',
    { created: 1005, started: 900, podVersion: '20', record: ROTATED },
    CURRENT,
  ],
  [
    'started just before the change, and written since',
    { created: 998, podVersion: '20', record: ROTATED },
    OLDER,
  ],
  [
    'with a subPath, restarted while the volume may lag',
    { created: 500, started: 1060, via: 'subPath', record: ROTATED },
    OLDER,
  ],
  ['with a subPath, older than the change', { created: 500, via: 'subPath', record: ROTATED }, STALE],
  [
    'with a volume, older than the change',
    { created: 500, via: 'volume', record: ROTATED },
    'Unknown/MayReread',
  ],
  ['an init container that has ended', { created: 500, done: true, record: ROTATED }, 'Unknown/MayReread'],
  ['that waited for the source to be created', { created: 500, started: 1000, born: 1000 }, CURRENT],
  ['that could start without it', { created: 500, started: 1000, born: 1000, optional: true }, OLDER],
  ['older than a source that was created anew', { created: 500, born: 1000 }, OLDER],
  ['of a source that tracks no managers', { created: 2000, unmanaged: true }, OLDER],
  ['of an immutable source', { created: 1001, immutable: true }, CURRENT],
  [
    'of an immutable source that was replaced',
    { created: 1001, immutable: true, record: ROTATED },
    'Unknown/Immutable',
  ],
  ['of a source that is gone', { created: 500, missing: true }, 'Unknown/SourceMissing'],
  ['whose status has no start', { created: 500, started: NaN, record: ROTATED }, OLDER],
])('a container %s', (_, given, expected) => {
  expect(verdictOf(given)).toBe(expected);
});
