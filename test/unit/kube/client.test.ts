// The client against a loopback server that fails in the ways in which API servers and their proxies do.
import { writeFileSync } from 'node:fs';
import { constants, createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadKubeconfig } from '../../../src/kube/config/kubeconfig.ts';
import { TooLargeError } from '../../../src/kube/errors.ts';
import { HttpClient } from '../../../src/kube/http-client.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { createCertificates } from '../../support/network/certificates.ts';
import { listen } from '../../support/network/proxies.ts';
import { temporaryFolder } from '../../support/program/processes.ts';

const folder = temporaryFolder('client');
const certificates = createCertificates(folder);
const WHOLE = { whole: true };

/** The server takes one of `answers` for each request, and then answers well. No wait takes any time. */
async function stage(
  answers,
  { create = createSecureServer, host = '127.0.0.1', cluster = {}, hooks = {} } = {},
) {
  const [requests, waits, sockets] = [[], [], []];
  const server = create(certificates.server, (request, response) => {
    request.on('error', () => {}).resume();
    const answer = answers[requests.push(request.headers) - 1];
    if (answer) answer(response, sockets.at(-1));
    else response.end(JSON.stringify(WHOLE));
  }).on('connection', (socket) => sockets.push(socket));
  const authority = `${host.includes(':') ? `[${host}]` : host}:${await listen(server, host)}`;
  const file = join(temporaryFolder('kubeconfig'), 'config');
  const config = {
    clusters: [
      {
        name: 'c',
        cluster: { server: `https://${authority}`, 'insecure-skip-tls-verify': true, ...cluster },
      },
    ],
    contexts: [{ name: 'c', context: { cluster: 'c' } }],
  };
  writeFileSync(file, JSON.stringify(config));
  const clock = {
    ...systemClock,
    sleep: async (delay: number) => void waits.push(delay),
    monotonic: () => waits.reduce((sum, wait) => sum + wait, 0),
  };
  const client = new HttpClient(() => loadKubeconfig(file, 'c'), clock, hooks);
  onTestFinished(() => (client.close(), void server.close()));
  return { client, requests, waits, authority };
}

const status = (code: number, seconds?: number) => (response) =>
  response.writeHead(code, seconds ? { 'retry-after': seconds } : {}).end('{}');
const closeStream = (code: number) => (response) => response.stream.close(code);
const reset = (_, socket) => socket.resetAndDestroy();
const hangUp = (_, socket) => socket.destroy();
const halfThen = (end) => (response, socket) =>
  response.writeHead(200).write('{"who', () => setTimeout(end, 5, response, socket));

const EITHER = [
  ['a reset connection', reset, true, false],
  ['a closed connection', hangUp, true, false],
  ['half an answer and a reset', halfThen(reset), true, false],
  ['half an answer and a closed connection', halfThen(hangUp), true, false],
  ['429 with Retry-After', status(429, 1), true, true],
  ['503 with Retry-After', status(503, 1), true, false],
  ['429 with a long Retry-After', status(429, 60), false, false],
  ['500', status(500), false, false],
  ['403 with Retry-After', status(403, 1), false, false],
];
const HTTP2 = [
  ['a refused stream', closeStream(constants.NGHTTP2_REFUSED_STREAM), true, true],
  ['a stream that fails', closeStream(constants.NGHTTP2_INTERNAL_ERROR), true, false],
  ['a cancelled stream', closeStream(constants.NGHTTP2_CANCEL), true, false],
  [
    'half an answer and a failed stream',
    halfThen((response) => response.destroy(new Error('x'))),
    true,
    false,
  ],
];

describe.for([
  ['HTTP/2', createSecureServer, [...EITHER, ...HTTP2]],
  ['HTTP/1.1', createServer, EITHER],
])('over %s', ([, create, faults]) => {
  test.for(faults)('%s', async ([, fault, repeatsRead, repeatsWrite]) => {
    const outcome = async (send) => {
      const { client, requests } = await stage([fault], { create });
      return [await send(client).catch(() => 'failed'), requests.length];
    };
    const expected = (repeats) => (repeats ? [WHOLE, 2] : ['failed', 1]);
    expect(await outcome((client) => client.get('/'))).toEqual(expected(repeatsRead));
    expect(await outcome((client) => client.create('/', {}))).toEqual(expected(repeatsWrite));
  });

  test('gzip is asked for, and the size limit is on the unpacked bytes', async () => {
    const text = 'x'.repeat(100_000);
    const packed = (response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(JSON.stringify(text)));
    const { client, requests } = await stage([packed, packed], { create });
    expect(await client.list('/', { maxBytes: 100_002 })).toEqual({ page: text, bytes: 100_002 });
    await expect(client.list('/', { maxBytes: 100_001 })).rejects.toThrow(TooLargeError);
    await client.watch('/', {}, 1000);
    expect(requests.map((headers) => headers['accept-encoding'])).toEqual(['gzip', 'gzip', undefined]);
  });

  test('a silent server fails at the limit, and is not asked again', async () => {
    const { client, requests } = await stage([() => {}], { create, hooks: { silenceLimit: 300 } });
    await expect(client.list('/', { timeout: 600_000 })).rejects.toThrow('did not answer in time');
    expect(requests.length).toBeLessThan(2);
  });

  test('an IPv6 address is named in brackets', async () => {
    const { client, requests, authority } = await stage([], { create, host: '::1' });
    await client.get('/');
    expect(requests[0][':authority'] ?? requests[0].host).toBe(authority);
  });
});

test("the kubeconfig's disable-compression is followed", async () => {
  const { client, requests } = await stage([], { cluster: { 'disable-compression': true } });
  await client.get('/');
  expect(requests[0]).not.toHaveProperty('accept-encoding');
});

test('Retry-After is waited for, at most ten times', async () => {
  const { client, waits } = await stage(Array(11).fill(status(429, 1)));
  await expect(client.get('/')).rejects.toMatchObject({ code: 429 });
  expect(waits).toEqual(Array(10).fill(1000));
});

test('a watch is sent again once, and then its caller learns of the outage', async () => {
  const { client, requests } = await stage([reset, reset]);
  await expect(client.watch('/', {}, 1000)).rejects.toThrow();
  expect(requests).toHaveLength(2);
});

test('a write is not sent again once it is forbidden', async () => {
  let leads = true;
  const beforeWrite = () => {
    if (!leads) throw new Error('no longer leading');
    leads = false;
  };
  const { client, requests } = await stage([status(429, 1)], { hooks: { beforeWrite } });
  await expect(client.create('/', {})).rejects.toThrow('no longer leading');
  expect(requests).toHaveLength(1);
});

test("the server's time is that of its latest answer", async () => {
  const date = 'Tue, 01 Jan 2030 00:00:00 GMT';
  const { client } = await stage([(response) => response.writeHead(200, { date }).end('{}')]);
  expect(client.serverTime()).toBeUndefined();
  await client.get('/');
  expect(client.serverTime()).toBe(Date.parse(date));
});
