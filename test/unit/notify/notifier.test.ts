import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { FORMATS } from '../../../src/notify/formats.ts';
import { Notifier, type NotifierOptions } from '../../../src/notify/notifier.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { Metrics } from '../../../src/telemetry/metrics.ts';
import { eventually } from '../../support/eventually.ts';
import { startReceiver } from '../../support/program/webhook-receiver.ts';

const TOKEN = 'T0KEN';

function outcome(name: string, phase = 'Current', message = 'Done.') {
  const owner = { apiVersion: 'v2', kind: 'HelmRelease', namespace: 'shop', name };
  const reason = phase === 'Current' ? 'Deployed' : 'UpgradeFailed';
  return {
    adapter: 'flux',
    owner,
    phase,
    reason,
    message,
    sources: ['Secret shop/db'],
    at: '2026-01-01T00:00:00Z',
  };
}

async function setUp(options: Partial<NotifierOptions> = {}) {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const lines: string[] = [];
  const metrics = new Metrics();
  const hook = { url: `${receiver.url}/${TOKEN}` };
  const notifier = new Notifier({
    readUrl: async () => hook.url,
    format: 'json',
    events: [],
    log: pino({ level: 'debug' }, { write: (line) => void lines.push(line) }),
    clock: systemClock,
    metrics,
    ...options,
    limits: { attempts: 4, firstDelay: 20, ...options.limits },
  });
  const counts = async () => {
    await notifier.flush(30_000);
    const { values } = await metrics.notifications.get();
    return Object.fromEntries(values.map(({ labels, value }) => [labels.outcome, value]));
  };
  const names = () => receiver.posts.map(({ body }) => body.owner.name);
  return { receiver, notifier, hook, lines, counts, names };
}

describe('the notifier', () => {
  test('retries with a doubling delay and the same id, and keeps the order', async () => {
    const delays = [];
    // Only the waits between attempts are this short and not zero.
    const sleep = (delay) => {
      if (delay > 0 && delay < 1000) delays.push(delay);
      return systemClock.sleep(delay);
    };
    const clock = { ...systemClock, sleep, random: () => 0 };
    const { receiver, notifier, counts, names } = await setUp({ clock });
    receiver.answer = (response) => response.writeHead(receiver.posts.length < 4 ? 503 : 204).end();
    notifier.notify(outcome('a'));
    notifier.notify(outcome('b'));
    expect(await counts()).toEqual({ sent: 2, retried: 3, failed: 0, dropped: 0 });
    expect(names()).toEqual(['a', 'a', 'a', 'a', 'b']);
    expect(new Set(receiver.posts.map(({ body }) => body.id)).size).toBe(2);
    expect(delays).toEqual([15, 30, 60]);
  });

  test('waits for as long as Retry-After says', async () => {
    const { receiver, notifier, counts } = await setUp();
    receiver.answer = (response) =>
      response.writeHead(receiver.posts.length === 1 ? 429 : 200, { 'Retry-After': '1' }).end();
    notifier.notify(outcome('a'));
    expect(await counts()).toMatchObject({ sent: 1 });
    expect(receiver.posts[1].at - receiver.posts[0].at).toBeGreaterThan(990);
  });

  test.each([
    ['a rejected payload at once', 400, 1],
    ['a failing receiver after its attempts', 500, 4],
    ['a redirect, which it does not follow', 302, 4],
  ])('gives up on %s, and goes on to the next', async (_, code, attempts) => {
    const { receiver, notifier, counts, names, lines } = await setUp();
    receiver.answer = (response, { body, path }) =>
      response.writeHead(body?.owner.name === 'a' ? code : 200, { Location: '/moved' }).end(path);
    notifier.notify(outcome('a'));
    notifier.notify(outcome('b'));
    expect(await counts()).toMatchObject({ sent: 1, failed: 1 });
    expect(names()).toEqual([...Array(attempts).fill('a'), 'b']);
    expect(lines.join()).toContain(`answered ${code}`);
    expect(lines.join()).not.toContain(TOKEN);
  });

  test('takes a new URL between two attempts', async () => {
    const { receiver, notifier, hook, counts } = await setUp();
    receiver.answer = (response, { path }) => {
      hook.url = `${receiver.url}/new`;
      response.writeHead(path === '/new' ? 200 : 404).end();
    };
    notifier.notify(outcome('a'));
    expect(await counts()).toMatchObject({ sent: 1, retried: 1 });
  });

  test('sends the credentials in a URL as Basic authentication', async () => {
    const { receiver, notifier, hook, counts } = await setUp();
    hook.url = receiver.url.replace('//', '//me:p%40ss@');
    notifier.notify(outcome('a'));
    await counts();
    expect(receiver.posts[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });

  test.each<[string, (url: string) => string, RegExp]>([
    ['is no URL', () => `hooks ${TOKEN}`, /not an http or https URL/],
    ['has another scheme', (url) => url.replace('http', 'ftp'), /not an http or https URL/],
    ['has malformed credentials', (url) => url.replace('//', `//${TOKEN}:%@`), /did not answer/],
    ['drops the connection', (url) => url, /did not answer \(ECONNRESET\)/],
  ])('logs no part of a URL that %s', async (_, change, cause) => {
    const { receiver, notifier, hook, counts, lines } = await setUp();
    receiver.answer = (response) => response.destroy();
    hook.url = change(hook.url);
    notifier.notify(outcome('a'));
    expect(await counts()).toMatchObject({ sent: 0, failed: 1 });
    expect(lines.join()).toMatch(cause);
    expect(lines.join()).not.toMatch(new RegExp(`${TOKEN}|127\\.0\\.0\\.1`));
  });

  test('drops the oldest successes from a full queue, and keeps a failure', async () => {
    const { receiver, notifier, counts, names } = await setUp({ limits: { queue: 3 } });
    let release: (() => void) | undefined;
    receiver.answer = (response) => (release ? response.end() : (release = () => void response.end()));
    notifier.notify(outcome('first'));
    await eventually(() => release !== undefined);
    notifier.notify(outcome('broken', 'Failed'));
    for (const name of 'abcde') notifier.notify(outcome(name));
    release!();
    expect(await counts()).toMatchObject({ sent: 4, dropped: 3 });
    expect(names()).toEqual(['first', 'broken', 'd', 'e']);
  });

  test('posts only the chosen events', async () => {
    const { notifier, counts, names } = await setUp({ events: ['failed', 'blocked'] });
    for (const phase of ['Current', 'Failed', 'Blocked']) notifier.notify(outcome(phase, phase));
    await counts();
    expect(names()).toEqual(['Failed', 'Blocked']);
  });

  test('joins a burst into few chat messages', async () => {
    const { receiver, notifier, counts } = await setUp({ format: 'slack' });
    for (const name of 'abcdefg') notifier.notify(outcome(name));
    expect(await counts()).toMatchObject({ sent: 7 });
    expect(receiver.posts.map(({ body }) => body.blocks.length)).toEqual([5, 2]);
  });
});

describe('a chat payload', () => {
  const markup = '<!channel> <users/all> *b* [x](y) {{{DATE(0)}} &amp;\nsecond';
  const notice = (name: string, message: string) => ({
    id: '1',
    event: 'failed',
    ...outcome(name, 'Failed', message),
  });
  const payloadOf = (format: string): any => FORMATS[format].payload([notice('<a>_b_', markup)]);
  const title = 'Failed (UpgradeFailed): HelmRelease shop/';

  test('for Slack has plain-text blocks and an escaped fallback', () => {
    const text = `${title}<a>_b_\n${markup.replace('\n', ' ')} Changed: Secret shop/db.`;
    expect(payloadOf('slack')).toEqual({
      text: `${title}&lt;a&gt;_b_`,
      mrkdwn: false,
      unfurl_links: false,
      blocks: [{ type: 'section', text: { type: 'plain_text', emoji: false, text } }],
    });
  });

  test('for Teams has text runs alone, with no date function', () => {
    const { type, attachments } = payloadOf('teams');
    expect([type, attachments[0].contentType]).toEqual([
      'message',
      'application/vnd.microsoft.card.adaptive',
    ]);
    expect(attachments[0].content.body).toMatchObject([
      { type: 'RichTextBlock', inlines: [{ type: 'TextRun', text: `${title}<a>_b_` }] },
      {
        type: 'RichTextBlock',
        inlines: [{ type: 'TextRun', text: expect.stringContaining('*b* [x](y) { { {DATE') }],
      },
    ]);
  });

  test('for Google Chat is a card of escaped HTML, with no text of its own', () => {
    const payload = payloadOf('google-chat');
    const { text } = payload.cardsV2[0].card.sections[0].widgets[0].textParagraph;
    expect(Object.keys(payload)).toEqual(['cardsV2']);
    expect(text.match(/<[^>]*>/g)).toEqual(['<b>', '</b>', '<br>']);
    expect(text).toContain('&lt;users/all&gt; *b* [x](y) {{{DATE(0)}} &amp;amp; second');
  });

  test.each(['slack', 'teams', 'google-chat'])('for %s stays under 28 kB at its largest', (format) => {
    const largest = Array(FORMATS[format].batch).fill(notice('&'.repeat(5000), '&'.repeat(5000)));
    expect(Buffer.byteLength(JSON.stringify(FORMATS[format].payload(largest)))).toBeLessThan(28_000);
  });
});
