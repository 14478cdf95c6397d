// A TLS reverse proxy in front of an API server, like Rancher's /k8s/clusters/ID. Tests can cut it off.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import type { Cluster } from './cluster.ts';

type RequestTest = (request: { method?: string; url: string }) => boolean;

/** It presents the API server's own certificate, so only a connection's `server` has to change. */
export async function startPrefixProxy({ info }: Cluster, prefix = '/k8s/clusters/c-test') {
  const agent = new Agent({ ca: info.ca, keepAlive: true });
  const key = readFileSync(join(info.folder, 'apiserver.key'));
  let reachable = true;
  let open = 0;
  let withheld: RequestTest | undefined;
  const proxy = createServer({ key, cert: info.ca, keepAliveTimeout: 120_000 }, (incoming, outgoing) => {
    const { url = '', method, headers } = incoming;
    if (!reachable) return void incoming.socket.destroy();
    if (!url.startsWith(`${prefix}/`)) return void outgoing.writeHead(404).end();
    const upstream = request(info.server + url.slice(prefix.length), { method, headers, agent }, (answer) => {
      if (withheld?.({ method, url })) return void answer.resume();
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      pipeline(answer, outgoing, () => {});
    });
    upstream.on('error', () => outgoing.destroy());
    outgoing.on('close', () => outgoing.writableFinished || upstream.destroy());
    open++;
    outgoing.on('close', () => open--);
    incoming.pipe(upstream);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    server: `https://127.0.0.1:${(proxy.address() as AddressInfo).port}${prefix}`,
    /** Requests that are still being answered: in effect, watches. */
    openRequests: () => open,
    /** Drops every connection, and each new one until `restore`. */
    cut() {
      reachable = false;
      proxy.closeAllConnections();
    },
    /** A request that passes `test` reaches the server, but its answer is lost. No argument ends that. */
    withhold(test?: RequestTest) {
      withheld = test;
    },
    restore() {
      reachable = true;
    },
    async stop() {
      const closed = once(proxy.close(), 'close');
      proxy.closeAllConnections();
      agent.destroy();
      await closed;
    },
  };
}
