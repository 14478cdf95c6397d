// Times are seconds. The source was created at 0, and last written at 1000.
import { expect, test } from 'vitest';
import { judgeReading } from '../../../src/verify/container.ts';
import { Witnesses } from '../../../src/verify/last-write.ts';

const time = (seconds: number) => Date.UTC(2030, 0, 1) + seconds * 1000;

/** Each change is `[second, key, what it held before]`. Both keys hold `now`. */
function timeline(since: number, ...changes: [number, string, string][]) {
  const held = new Map<string, string>();
  const periods = [{ notBefore: -Infinity, before: Infinity, changed: [] as string[] }];
  for (const [at, key, value] of changes) {
    periods.at(-1)!.notBefore = time(at);
    const changed = [...held.set(key, value)].filter(([, each]) => each !== 'now').map(([name]) => name);
    periods.push({ notBefore: -Infinity, before: time(at + 1), changed });
  }
  return { shownBy: 'a record shows', part: {}, since: time(since), periods };
}

const ROTATED = timeline(1, [1000, 'password', 'old']);
const UNDONE = timeline(1, [1000, 'password', 'old'], [700, 'password', 'now']);

/** `podWritten` is the second of the pod's last write, and `witnesses` are other writes as `[version, second]`. */
function verdictOf(given) {
  const { created, started = created, via = 'env', born = 0, written = 1000 } = given;
  const { podVersion = started < 1000 ? '5' : '20', podWritten = Math.max(created, started || 0) + 3 } =
    given;
  const witnesses = new Witnesses(
    [[podVersion, podWritten], ...(given.witnesses ?? [])].map(([version, at]) => ({
      resourceVersion: String(version),
      at: time(at),
    })),
  );
  const version = (resourceVersion: string, at: number | undefined, content: object, then?: string) => ({
    ...{ resourceVersion, at: at === undefined ? at : time(at), createdAt: time(born), binaryKeys: [], then },
    content: new Map(Object.entries({ password: 'now', other: 'now', ...content })),
    bounds: witnesses.boundsOf({ resourceVersion }),
  });
  const { finding } = judgeReading({
    pod: { name: 'web', createdAt: time(created), readyAt: time(given.ready), resourceVersion: podVersion },
    container: { name: 'app', startedAt: time(started), done: given.done ?? false },
    use: {
      kind: 'Secret',
      name: 'db',
      key: given.whole ? undefined : 'password',
      via,
      optional: given.optional,
    },
    source: 'Secret shop/db',
    versions: given.missing
      ? []
      : [
          version('10', given.unmanaged ? undefined : written, {}, given.then),
          ...(given.earlier ?? []).map(([at, content, then], index) =>
            version(String(4 - index), at, content, then),
          ),
        ],
    timelines: [
      given.record ?? [],
      given.revisions ? { ...given.revisions, mayBeUndone: given.reverted } : [],
    ].flat(),
    followsContent: given.followsContent,
    now: time(given.now ?? 5000),
  });
  return `${finding.verdict}/${finding.reason}`;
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
    { created: 1100, podVersion: '5', whole: true, record: timeline(1, [1200, 'gone', 'old']) },
    STALE,
  ],
  ['created before a change that was undone', { created: 500, record: UNDONE }, CURRENT],
  ['created between a change and its undoing', { created: 800, record: UNDONE }, STALE],
  [
    'older than the revisions, where the values went back',
    { created: 500, revisions: timeline(700, [1000, 'password', 'old']), reverted: true },
    OLDER,
  ],
  ['created in the second of the write', { created: 1000, record: ROTATED }, OLDER],
  ['the same, from a template that came with the content', { created: 1000, followsContent: true }, CURRENT],
  [
    'the same, and started two seconds later by a clock that may be ahead',
    { created: 1000, started: 1002 },
    OLDER,
  ],
  ['the same, and started six seconds later', { created: 1000, started: 1006 }, CURRENT],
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
  [
    'with a volume, just after a change was undone',
    { created: 500, via: 'volume', record: UNDONE, now: 1010 },
    'Unknown/MayReread',
  ],
  ['with a volume, long after a change was undone', { created: 500, via: 'volume', record: UNDONE }, CURRENT],
  [
    'whose volume was mounted with it before the change',
    { created: 500, started: 2000, via: 'mount', record: ROTATED },
    OLDER,
  ],
  ['that only pulls its image with it', { created: 500, via: 'pull', record: ROTATED }, CURRENT],
  ['older than a write that left no time', { created: 1100, podVersion: '5' }, OLDER],
  ['the same, and written since', { created: 1100, podWritten: 3000 }, OLDER],
  ['that took two minutes to become ready', { created: 1100, ready: 1220, podWritten: 1220 }, CURRENT],
  [
    'that was ready at once, and written a minute later',
    { created: 1100, ready: 1102, podWritten: 1160 },
    OLDER,
  ],
  [
    'with a volume, created in the second of the write',
    { created: 1000, started: 1002, via: 'volume' },
    OLDER,
  ],
  [
    'older than a write that left no time, as another pod shows',
    { created: 1100, ready: 1200, podWritten: 1200, witnesses: [[7, 1150]] },
    OLDER,
  ],
  ['older than a write that left no time, as the past shows', { created: 1100, then: 'running' }, OLDER],
  [
    'written long after its start, where another pod dates the source',
    { created: 1100, podWritten: 3000, witnesses: [[12, 1050]] },
    CURRENT,
  ],
  [
    'of a source that tracks no managers, and that another pod dates',
    { created: 2000, unmanaged: true, witnesses: [[12, 1050]] },
    CURRENT,
  ],
  [
    'created in the second of the write, and after it as the past shows',
    { created: 1000, then: 'unscheduled' },
    CURRENT,
  ],
  [
    'that the past shows to have had another value',
    { created: 500, earlier: [[0, { password: 'old' }]] },
    STALE,
  ],
  [
    'that the past shows to have had a key that is gone',
    { created: 1100, podVersion: '5', whole: true, earlier: [[1000, { previous: 'old' }]] },
    STALE,
  ],
  [
    'older than a write that the past shows to have changed another key',
    { created: 500, earlier: [[0, { other: 'old' }]] },
    CURRENT,
  ],
  [
    'older than a change that the past shows to have been undone',
    {
      created: 500,
      earlier: [
        [700, { password: 'bad' }, 'running'],
        [0, {}],
      ],
    },
    CURRENT,
  ],
  ['older than all that the past has', { created: 500, earlier: [[700, {}, 'running']] }, OLDER],
  ['of a source that is gone', { created: 500, missing: true }, 'Unknown/SourceMissing'],
  ['whose status has no start', { created: 500, started: NaN, record: ROTATED }, OLDER],
])('a container %s', (_, given, expected) => {
  expect(verdictOf(given)).toBe(expected);
});
