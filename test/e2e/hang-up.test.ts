// Node runs our code from inside its HTTP/2 parser, and ending a stream or a session there corrupts its memory.
import { writeFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { loadKubeconfig } from '../../src/kube/config/kubeconfig.ts';
import { TooLargeError } from '../../src/kube/errors.ts';
import { HttpClient } from '../../src/kube/http-client.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { createCertificates } from '../support/network/certificates.ts';
import { listen } from '../support/network/proxies.ts';
import { run, temporaryFolder } from '../support/program/processes.ts';

const CLIENT = join(import.meta.dirname, '../support/network/hang-up.ts');
/** Freed memory is overwritten, so that a use of it crashes at once. */
const GLIBC_TUNABLES = 'glibc.malloc.tcache_count=0:glibc.malloc.perturb=165';
/** The server would take so many resets for an attack. */
const PATIENT = { streamResetBurst: 1e6, maxSessionInvalidFrames: 1e6 };

const folder = temporaryFolder('hang-up');
const certificates = createCertificates(folder);
let endless = 0;
const server = createSecureServer({ ...certificates.server, ...PATIENT }).on(
  'stream',
  (stream, { ':path': url = '' }) => {
    stream.on('error', () => {}).resume();
    const reset = () => stream.destroy(new Error('reset'));
    if (url.startsWith('/reset')) return void setImmediate(reset);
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
const client = new HttpClient(() => loadKubeconfig(kubeconfig), systemClock);
afterAll(() => (client.close(), void server.close()));

describe('while an answer arrives, the process survives', () => {
  test.each([
    ['an abort of the other requests', 'abort'],
    ['the closing of its client', 'close'],
  ])('%s', async (_, how) => {
    const env = { ...process.env, GLIBC_TUNABLES };
    const result = await run(process.execPath, ['--import=tsx', CLIENT, kubeconfig, how], { env });
    expect(result).toEqual({ code: 0, stdout: 'survived', stderr: '' });
  });
});

test.each(['/whole', '/endless'])('the answer %s is refused if it is over the size limit', async (path) => {
  await expect(client.get(path, { maxBytes: 1 })).rejects.toThrow(TooLargeError);
  await eventually(() => endless === 0);
});

test('a watch that is left ends on the server', async () => {
  for await (const chunk of await client.watch('/endless', {}, 600_000)) {
    expect([String(chunk), endless]).toEqual(['{"a":', 1]);
    break;
  }
  await eventually(() => endless === 0);
});
