import { expect, test } from 'vitest';
import { conclude, outlasting } from '../../../src/audit/conclusion.ts';
import { Graph } from '../../../src/graph/graph.ts';

const AT = Date.UTC(2030, 0, 1);
const CURRENT = { verdict: 'Current', reason: 'PodsNewer', message: '' };
const STALE = {
  verdict: 'Stale',
  reason: 'PodsOlder',
  message: '',
  remedy: 'Restart its pods.',
  redeploys: true,
};
const UNKNOWN = { verdict: 'Unknown', reason: 'OlderThanWrite', message: '' };

/** A Secret that has changed at `AT`, and a Deployment that reads it. */
function concluded({ finding = CURRENT, root = {}, isRead = true, isUnready = false, due, ...facts }: any) {
  const graph = new Graph();
  const [db, web] = [
    graph.add({ group: '', kind: 'Secret', namespace: 'shop', name: 'db' }, 'source'),
    graph.add({ group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web' }, 'workload'),
  ];
  if (isRead) graph.link(db, web, { type: 'reads', knownBy: 'spec' });
  return conclude({
    ...{ graph, omissions: [], searched: false, halted: [], unready: isUnready ? [web.id] : [] },
    findings: new Map(isRead ? [[web.id, finding]] : []),
    roots: [{ id: db.id, members: [...graph.below([db.id])], writtenAt: AT, changed: true, ...root }],
    dueAt: new Map([[web.id, due]]),
    ...facts,
  });
}

const stated = (time: number) => ({ time, isStated: true });
const omitted = (blocking: boolean) => [{ what: 'cluster east', blocking }];

test.each([
  ['a change that has arrived', {}, 0, true, /last changed at 2030-01-01T00:00:00Z\..*can be revoked/],
  ['a stale reader', { finding: STALE }, 2, false, /still held by Deployment shop\/web/],
  ['a doubtful reader', { finding: UNKNOWN }, 4, false, /may still be held/],
  ['no reader', { isRead: false }, 4, false, /Nothing was found that reads/],
  [
    'no reader, where a list has failed',
    { isRead: false, omissions: omitted(true) },
    4,
    false,
    /did not look at/,
  ],
  ['what the user has left out', { omissions: omitted(false) }, 0, true, /can be revoked/],
  [
    'a write that may have changed nothing',
    { root: { changed: undefined } },
    0,
    false,
    /no proof of a rotation/,
  ],
  ['content that has come back', { root: { wentBack: true } }, 0, false, /had before/],
  ['an old value under another key', { root: { keptIn: 'previous' } }, 2, false, /still held by Secret/],
  ['a provider that may be ahead', { root: { providerAskedAt: AT } }, 0, false, /last asked at .* --since/],
  [
    'a provider that was asked since',
    { root: { providerAskedAt: AT }, since: stated(AT) },
    0,
    true,
    /can be revoked/,
  ],
  ['no change since the stated time', { since: stated(AT + 5000) }, 4, false, /Do not revoke/],
  [
    'a search that found nothing',
    { searched: true, root: { changed: undefined, wasRewritten: true } },
    0,
    true,
    /nothing in use has the old value/,
  ],
  [
    'the same, for a source that was never written again',
    { searched: true, root: { changed: undefined } },
    0,
    false,
    /no proof/,
  ],
  ['new pods that are not ready', { isUnready: true }, 0, false, /may be bad/],
])('%s', (_, given, exitCode, mayRevoke, sentence) => {
  const conclusion = concluded(given);
  expect(conclusion).toMatchObject({ exitCode, mayRevoke, sentences: [expect.stringMatching(sentence)] });
  expect(conclusion.sentences[0].includes('can be revoked')).toBe(mayRevoke);
});

test('no remedy replaces the pods that work while the new ones do not', () => {
  expect(concluded({ finding: STALE }).blockers[0].remedy).toBe('Restart its pods.');
  expect(concluded({ finding: STALE, isUnready: true }).blockers[0].remedy).toMatch(
    /^The new value may be bad[^R]*$/,
  );
});

test.each([
  [undefined, AT, 0],
  [AT - 1, AT, 0],
  [AT + 1, AT, 1],
  [Infinity, Infinity, 1],
])('a sync that is due at %d outlasts a wait until %d: %d', (due, deadline, count) => {
  expect(outlasting(concluded({ finding: UNKNOWN, due }), deadline)).toHaveLength(count);
});
