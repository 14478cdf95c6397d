// A TLS reverse proxy in front of an API server that fails on request.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createSecureServer } from 'node:http2';
import { type Agent, createServer, request as send } from 'node:https';
import type { AddressInfo, Server, Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentFor } from '../cluster/api.ts';
import type { Cluster, ClusterInfo } from '../cluster/cluster.ts';
import { isClosed, RelayedWatch, reset, statusOf } from './fault-proxy-watch.ts';
import { describeRequest, type Fault, FaultProxy, type ProxiedRequest } from './fault-rules.ts';

export type Protocol = 'HTTP/2' | 'HTTP/1.1';

/** The headers that belong to one connection, and HTTP/2's own. */
const NOT_RELAYED = /^(:|connection$|keep-alive$|transfer-encoding$)/;

const relayed = (headers: object) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_RELAYED.test(name)));

class HttpsFaultProxy extends FaultProxy {
  readonly #info: ClusterInfo;
  readonly #prefix: string;
  readonly #agent: Agent;
  readonly #server: Server;
  readonly #sockets = new Set<Socket>();

  /** It presents the API server's own certificate, so only a connection's `server` has to change. */
  constructor({ info }: Cluster, prefix: string, protocol: Protocol) {
    super();
    this.#info = info;
    this.#prefix = prefix;
    this.#agent = agentFor(info);
    const key = readFileSync(join(info.folder, 'apiserver.key'));
    const listener = (incoming, outgoing) =>
      void this.#handle(incoming, outgoing).catch(() => reset(outgoing));
    const tls = { key, cert: info.ca };
    this.#server =
      protocol === 'HTTP/2'
        ? createSecureServer({ ...tls, allowHTTP1: true, maxSessionMemory: 1000 }, listener)
        : createServer({ ...tls, keepAliveTimeout: 120_000 }, listener);
    this.#server.on('secureConnection', (socket: Socket) => {
      this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
    });
  }

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  get server() {
    return `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}${this.#prefix}`;
  }

  protected closeConnections() {
    for (const socket of this.#sockets) socket.destroy();
  }

  async stop() {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.closeConnections();
    this.#agent.destroy();
    await closed;
  }

  async #handle(incoming: IncomingMessage, outgoing: ServerResponse) {
    const { url = '', method = '' } = incoming;
    if (!this.reachable) return reset(outgoing);
    if (!url.startsWith(`${this.#prefix}/`)) return void outgoing.writeHead(404).end();
    this.open++;
    outgoing.on('close', () => this.open--);
    const body = await text(incoming);
    const request = describeRequest(method, url.slice(this.#prefix.length), body);
    const fault = this.admit(request);
    if (fault?.type === 'stall') return;
    if (fault?.type === 'drop') return reset(outgoing);
    if (fault?.type === 'status') return answerWith(fault, outgoing);
    if (fault?.type === 'hold') await fault.until;
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      const headers = relayed(incoming.headers);
      if (fault?.type === 'rewrite') delete headers['accept-encoding'];
      const options = { method, headers, agent: this.#agent };
      send(this.#info.server + request.url, options, resolve)
        .on('error', reject)
        .end(body);
    });
    await this.#relay(request, answer, outgoing, fault);
  }

  async #relay(request: ProxiedRequest, answer: IncomingMessage, outgoing: ServerResponse, fault?: Fault) {
    answer.on('error', () => {});
    if (this.withholds(request)) return void answer.resume();
    if (fault?.type === 'slow') await sleep(fault.milliseconds);
    if (fault?.type === 'lose-answer') await fault.meanwhile?.();
    if (fault?.type === 'lose-answer' || isClosed(outgoing)) {
      answer.destroy();
      return reset(outgoing);
    }
    const body = fault?.type === 'rewrite' ? rewritten(answer, fault) : answer;
    outgoing.writeHead(answer.statusCode ?? 502, relayed(answer.headers));
    if (request.verb !== 'watch' || answer.statusCode !== 200) return void pipeline(body, outgoing, () => {});
    outgoing.flushHeaders();
    const watch = new RelayedWatch(body, outgoing, (available) => this.pieceSize?.(available) ?? available);
    this.relayed.set(watch, request);
    outgoing.on('close', () => this.relayed.delete(watch));
    await watch.run();
  }
}

function rewritten(answer: IncomingMessage, fault: Fault & { type: 'rewrite' }) {
  delete answer.headers['content-length'];
  const lines = Readable.from(createInterface({ input: answer }));
  const piecesOf = (line: string) =>
    [fault.line(line), '\n'].flat().map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : piece));
  return lines.flatMap(piecesOf).on('close', () => answer.destroy());
}

function answerWith({ code, retryAfter, body }: Fault & { type: 'status' }, outgoing: ServerResponse) {
  const headers = { 'content-type': 'application/json', ...(retryAfter && { 'retry-after': retryAfter }) };
  outgoing.writeHead(code, headers).end(body ?? JSON.stringify(statusOf(code)));
}

export async function startFaultProxy(
  cluster: Cluster,
  prefix = '',
  protocol: Protocol = 'HTTP/2',
): Promise<FaultProxy> {
  return cluster.simulation?.startProxy(cluster) ?? new HttpsFaultProxy(cluster, prefix, protocol).start();
}
