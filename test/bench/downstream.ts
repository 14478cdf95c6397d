// Hundreds of downstream clusters behind one loopback port, each under a path of its own, as Rancher serves them.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import { join } from 'node:path';
import { configMap, secret } from '../support/cluster/objects.ts';

export const UNREFERENCED = 2000;
export const CONTROLLER_TOKEN = 'controller';
const PATH = /^\/k8s\/clusters\/([^/]+)\/api\/v1(?:\/namespaces\/[^/]+)?\/(secrets|configmaps)(?:\/(.+))?$/;
/** Long enough for lists that are under way together to be counted as such. */
const LIST_TAKES = 50;
const NOT_FOUND = JSON.stringify({ kind: 'Status', reason: 'NotFound', code: 404 });

class Downstream {
  version = UNREFERENCED;
  /** It takes requests for objects, and never answers them. */
  hangs = false;
  readonly sockets = new Set();
  mostSockets = 0;
  readonly watches = { secrets: new Set<any>(), configmaps: new Set<any>() };
  readonly #written = new Map<string, object>();

  /** An object of any name exists, except for Helm's releases. */
  get(resource: string, name: string) {
    return this.#written.get(`${resource}/${name}`) ?? this.#object(resource, name, 'a', 1);
  }

  rotate(name: string, value: string) {
    const object = this.#object('secrets', name, value, ++this.version);
    this.#written.set(`secrets/${name}`, object);
    for (const watch of this.watches.secrets)
      watch.write(`${JSON.stringify({ type: 'MODIFIED', object })}\n`);
  }

  page(resource: string, query: URLSearchParams) {
    const [from, count] = [Number(query.get('continue')), resource === 'secrets' ? UNREFERENCED : 0];
    const to = Math.min(from + Number(query.get('limit') ?? count), count);
    const items = Array.from({ length: to - from }, (_, n) => this.get(resource, `unreferenced-${from + n}`));
    return {
      metadata: { resourceVersion: String(this.version), continue: to < count ? String(to) : undefined },
      items,
    };
  }

  #object(resource: string, name: string, value: string, version: number) {
    const object = (resource === 'secrets' ? secret : configMap)('apps', name, {
      'values.yaml': `${name}: ${value}`,
    });
    return { ...object, metadata: { ...object.metadata, resourceVersion: String(version) } };
  }
}

/** It uses the certificate of the management cluster, which is one for loopback. Like an API server, it offers HTTP/2. */
export async function startDownstreams({ folder, ca }) {
  const clusters = new Map<string, Downstream>();
  const lists = { now: 0, most: 0 };
  const tls = {
    cert: ca,
    key: readFileSync(join(folder, 'apiserver.key')),
    allowHTTP1: true,
  };
  const server = createSecureServer(tls, ({ url, headers, stream, socket: ofHttp1 }, response) => {
    const socket = stream?.session ?? ofHttp1;
    const { pathname, searchParams } = new URL(url!, 'https://downstream.invalid');
    const [, id, resource, name] = PATH.exec(pathname)!;
    const cluster = clusters.get(id)!;
    const ours = headers.authorization === `Bearer ${CONTROLLER_TOKEN}`;
    if (ours && !cluster.sockets.has(socket)) {
      cluster.mostSockets = Math.max(cluster.mostSockets, cluster.sockets.add(socket).size);
      socket.on('close', () => cluster.sockets.delete(socket));
    }
    response.setHeader('Content-Type', 'application/json');
    if (name?.startsWith('sh.helm.release.')) return void response.writeHead(404).end(NOT_FOUND);
    if (name) return void (cluster.hangs || response.end(JSON.stringify(cluster.get(resource, name))));
    if (!searchParams.has('watch')) {
      lists.most = Math.max(lists.most, ++lists.now);
      return void setTimeout(
        () => (lists.now--, response.end(JSON.stringify(cluster.page(resource, searchParams)))),
        LIST_TAKES,
      );
    }
    const bookmark = () => ({
      type: 'BOOKMARK',
      object: { metadata: { resourceVersion: String(cluster.version) } },
    });
    const end = () =>
      cluster.watches[resource].delete(response) && response.end(`${JSON.stringify(bookmark())}\n`);
    const timer = setTimeout(end, Number(searchParams.get('timeoutSeconds')) * 1000);
    cluster.watches[resource].add(response);
    response
      .on('close', () => (clearTimeout(timer), cluster.watches[resource].delete(response)))
      .flushHeaders();
  });
  const connections = new Set<Socket>();
  server.on('secureConnection', (socket) =>
    connections.add(socket.on('close', () => connections.delete(socket))),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    lists,
    add(id: string) {
      const downstream = new Downstream();
      clusters.set(id, downstream);
      return {
        downstream,
        server: `https://127.0.0.1:${(server.address() as AddressInfo).port}/k8s/clusters/${id}`,
      };
    },
    stop() {
      server.close();
      for (const socket of connections) socket.destroy();
    },
  };
}
