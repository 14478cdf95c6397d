// Run as a process, with a kubeconfig. Many requests share a client, and abort each other as their answers arrive.
import { setMaxListeners } from 'node:events';
import { loadKubeconfig } from '../../../src/kube/config/kubeconfig.ts';
import { HttpClient } from '../../../src/kube/http-client.ts';
import { systemClock } from '../../../src/runtime/clock.ts';

const REQUESTS = 3000;
const AT_ONCE = 16;
const PATHS = ['/whole', '/reset', '/cut', '/late', '/large'];

const client = new HttpClient(() => loadKubeconfig(process.argv[2]), systemClock);
let stopping = new AbortController();
let sent = 0;
setMaxListeners(0);

async function request(n: number) {
  const [path, call] = [PATHS[n % PATHS.length], { signal: stopping.signal }];
  if (n % 3 === 0) await client.get(path, call);
  else if (n % 3 === 1) await client.create(path, {}, call);
  else for await (const chunk of await client.watch(path, call, 10_000)) if (chunk.length > 0) return;
}

async function work() {
  while (sent < REQUESTS) {
    const n = sent++;
    await request(n).catch(() => {});
    if (n % 4 > 0) continue;
    stopping.abort();
    stopping = new AbortController();
  }
}

await Promise.all(Array.from({ length: AT_ONCE }, work));
client.close();
console.log('survived');
