// Node runs our code from inside its HTTP/2 parser, and ending a stream or a session there corrupts its memory.
import { writeFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadKubeconfig } from '../../../src/kube/config/kubeconfig.ts';
import { TooLargeError } from '../../../src/kube/errors.ts';
import { HttpClient } from '../../../src/kube/http-client.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { kubeconfigOf } from '../../support/cluster/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { createCertificates } from '../../support/network/certificates.ts';
import { listen } from '../../support/network/proxies.ts';
import { run, temporaryFolder } from '../../support/program/processes.ts';

const CLIENT = join(import.meta.dirname, '../../support/network/hang-up.ts');
/** Freed memory is overwritten, so that a use of it crashes at once. */
const GLIBC_TUNABLES = 'glibc.malloc.tcache_count=0:glibc.malloc.perturb=165';
/** The server would take so many resets for an attack. */
const PATIENT = { streamResetBurst: 1e6, maxSessionInvalidFrames: 1e6 };
const NEVER = 600_000;

const folder = temporaryFolder('hang-up');
const certificates = createCertificates(folder);
let endless = 0;
const server = createSecureServer({ ...certificates.server, ...PATIENT }).on(
  'stream',
  (stream, { ':path': url = '' }) => {
    stream.on('error', () => {}).resume();
    const reset = () => stream.destroy(new Error('reset'));
    if (url.startsWith('/reset')) return void setImmediate(reset);
    if (stream.closed || stream.destroyed) return;
    stream.respond();
    if (url.startsWith('/whole')) return void stream.end('{}');
    if (url.startsWith('/late')) return void setTimeout(() => stream.destroyed || stream.end('{}'), 1);
    if (url.startsWith('/large')) return void stream.end(JSON.stringify('x'.repeat(50_000)));
    if (url.startsWith('/cut')) return void stream.write('{', () => setImmediate(reset));
    endless++;
    stream.on('close', () => endless--).write('{"a":');
  },
);
const connection = {
  server: `https://127.0.0.1:${await listen(server)}`,
  ca: certificates.intermediate.cert,
  token: 't',
};
const kubeconfig = join(folder, 'config');
writeFileSync(kubeconfig, JSON.stringify(kubeconfigOf(connection)));
afterAll(() => void server.close());

/** What the client puts off until I/O has had its turn waits in `turns`, until the test calls it. */
function connectHeld() {
  const turns: (() => void)[] = [];
  const clock = { ...systemClock, yield: () => new Promise<void>((resolve) => turns.push(resolve)) };
  return { client: new HttpClient(() => loadKubeconfig(kubeconfig), clock), turns };
}

test('the process survives requests that abort each other as their answers arrive', async () => {
  const env = { ...process.env, GLIBC_TUNABLES };
  const result = await run(process.execPath, ['--import=tsx', CLIENT, kubeconfig], { env });
  expect(result).toEqual({ code: 0, stdout: 'survived', stderr: '' });
});

const ENDINGS: Record<string, (client: HttpClient) => Promise<unknown>> = {
  'is aborted': async (client) => {
    const stopping = new AbortController();
    await client.watch('/endless', { signal: stopping.signal }, NEVER);
    stopping.abort();
  },
  'is left by its reader': async (client) => {
    for await (const chunk of await client.watch('/endless', {}, NEVER)) if (chunk.length > 0) return;
  },
  'loses its client': async (client) => {
    await client.watch('/endless', {}, NEVER);
    client.close();
  },
  'passes its size limit': (client) =>
    expect(client.get('/endless', { maxBytes: 1, timeout: NEVER })).rejects.toThrow(TooLargeError),
};

test.each(Object.entries(ENDINGS))(
  'a request that %s ends only once I/O has had its turn',
  async (_, end) => {
    const { client, turns } = connectHeld();
    const ended = end(client);
    await eventually(() => turns.length > 0);
    await client.get('/whole');
    expect(endless).toBe(1);
    for (const turn of turns.splice(0)) turn();
    await ended;
    await eventually(() => endless === 0);
    client.close();
    for (const turn of turns) turn();
  },
);

test('an answer over the size limit is cancelled once, and refused also if all of it arrives before that', async () => {
  const { client, turns } = connectHeld();
  await expect(client.get('/large', { maxBytes: 1 })).rejects.toThrow(TooLargeError);
  expect(turns).toHaveLength(1);
  client.close();
  for (const turn of turns) turn();
});
