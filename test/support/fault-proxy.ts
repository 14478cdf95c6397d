// A TLS reverse proxy in front of an API server that fails on request.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Agent, createServer, request as send, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentFor } from './api.ts';
import type { Cluster, ClusterInfo } from './cluster.ts';
import { eventually } from './eventually.ts';
import { RelayedWatch, statusOf } from './fault-proxy-watch.ts';

export interface ProxiedRequest {
  method: string;
  /** Without the prefix. */
  url: string;
  verb: 'get' | 'list' | 'watch' | 'write';
  /** The plural. Discovery requests have none. */
  resource?: string;
  namespace?: string;
  name?: string;
  /** It asks for a later page of a list. */
  continued: boolean;
  body: string;
  at: number;
}

export type Fault =
  /** The request never reaches the server: its connection is closed, or goes silent. */
  | { type: 'drop' | 'stall' }
  /** The proxy answers by itself. */
  | { type: 'status'; code: number; retryAfter?: number; body?: string }
  /** The server carries it out. Then `meanwhile` runs, and the connection is closed with no answer. */
  | { type: 'lose-answer'; meanwhile?(): unknown }
  /** The answer is late. */
  | { type: 'slow'; milliseconds: number }
  /** The request is late, and arrives even if its sender has given up. */
  | { type: 'hold'; until: Promise<unknown> }
  /** Each line of the answer is replaced: a watch event, or the whole of any other. */
  | { type: 'rewrite'; line(text: string): string };

export type Match = Partial<ProxiedRequest> | ((request: ProxiedRequest) => boolean);
type Rule = (request: ProxiedRequest) => Fault | undefined;

const RESOURCE_PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?/;

function describe(method: string, url: string, body: string): ProxiedRequest {
  const { pathname, searchParams } = new URL(url, 'https://proxy.invalid');
  const [, namespace, resource, name] = RESOURCE_PATH.exec(pathname) ?? [];
  const read = searchParams.has('watch') ? 'watch' : resource && !name ? 'list' : 'get';
  const verb = method === 'GET' ? read : 'write';
  const continued = searchParams.has('continue');
  return { method, url, verb, resource, namespace, name, continued, body, at: Date.now() };
}

function matches(match: Match, request: ProxiedRequest) {
  if (typeof match === 'function') return match(request);
  return Object.entries(match).every(([field, value]) => request[field as keyof ProxiedRequest] === value);
}

export class FaultProxy {
  /** How many of a watch's next bytes go into one piece. Default: whole lines. */
  pieceSize: ((available: number) => number) | undefined;
  readonly #info: ClusterInfo;
  readonly #prefix: string;
  readonly #agent: Agent;
  readonly #server: Server;
  readonly #rules = new Set<Rule>();
  readonly #requests: ProxiedRequest[] = [];
  readonly #watches = new Map<RelayedWatch, ProxiedRequest>();
  #open = 0;
  #reachable = true;
  #withheld: Match | undefined;

  /** It presents the API server's own certificate, so only a connection's `server` has to change. */
  constructor({ info }: Cluster, prefix: string) {
    this.#info = info;
    this.#prefix = prefix;
    this.#agent = agentFor(info);
    const key = readFileSync(join(info.folder, 'apiserver.key'));
    this.#server = createServer({ key, cert: info.ca, keepAliveTimeout: 120_000 }, (incoming, outgoing) => {
      this.#handle(incoming, outgoing).catch(() => outgoing.destroy());
    });
  }

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  get server() {
    return `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}${this.#prefix}`;
  }

  /** Everything that was asked of it, whether or not it reached the server. */
  requests(match: Match = {}) {
    return this.#requests.filter((request) => matches(match, request));
  }

  /** Requests that are still being answered: in effect, watches. */
  openRequests() {
    return this.#open;
  }

  watches(match: Match = {}) {
    return [...this.#watches].filter(([, request]) => matches(match, request)).map(([watch]) => watch);
  }

  /** The newest rule that gives a fault decides. Gives the function that lifts the rule. */
  addRule(rule: Rule) {
    this.#rules.add(rule);
    return () => void this.#rules.delete(rule);
  }

  /** Fails the requests that match, up to `times` of them. */
  fail(match: Match, fault: Fault, times = Infinity) {
    const hits: ProxiedRequest[] = [];
    const lift = this.addRule((request) =>
      hits.length < times && matches(match, request) && hits.push(request) ? fault : undefined,
    );
    return { hits, lift, hit: (count = 1) => eventually(() => hits.length >= count) };
  }

  /** Answers that match when they arrive are never passed on, and their connection stays open. No argument ends that. */
  withhold(match?: Match) {
    this.#withheld = match;
  }

  /** Drops every connection, and each new one until `restore`. */
  cut() {
    this.#reachable = false;
    this.#server.closeAllConnections();
  }

  restore() {
    this.#reachable = true;
  }

  async stop() {
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    this.#agent.destroy();
    await closed;
  }

  async #handle(incoming: IncomingMessage, outgoing: ServerResponse) {
    const { url = '', method = '' } = incoming;
    if (!this.#reachable) return void outgoing.destroy();
    if (!url.startsWith(`${this.#prefix}/`)) return void outgoing.writeHead(404).end();
    this.#open++;
    outgoing.on('close', () => this.#open--);
    const body = await text(incoming);
    const request = describe(method, url.slice(this.#prefix.length), body);
    this.#requests.push(request);
    const fault = this.#faultFor(request);
    if (fault?.type === 'stall') return;
    if (fault?.type === 'drop') return void outgoing.destroy();
    if (fault?.type === 'status') return answerWith(fault, outgoing);
    if (fault?.type === 'hold') await fault.until;
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method, headers: incoming.headers, agent: this.#agent };
      send(this.#info.server + request.url, options, resolve)
        .on('error', reject)
        .end(body);
    });
    await this.#relay(request, answer, outgoing, fault);
  }

  async #relay(request: ProxiedRequest, answer: IncomingMessage, outgoing: ServerResponse, fault?: Fault) {
    answer.on('error', () => {});
    if (this.#withheld && matches(this.#withheld, request)) return void answer.resume();
    if (fault?.type === 'slow') await sleep(fault.milliseconds);
    if (fault?.type === 'lose-answer') await fault.meanwhile?.();
    if (fault?.type === 'lose-answer' || outgoing.destroyed) {
      answer.destroy();
      return void outgoing.destroy();
    }
    const body = fault?.type === 'rewrite' ? rewritten(answer, fault.line) : answer;
    outgoing.writeHead(answer.statusCode ?? 502, answer.headers);
    if (request.verb !== 'watch' || answer.statusCode !== 200) return void pipeline(body, outgoing, () => {});
    outgoing.flushHeaders();
    const watch = new RelayedWatch(body, outgoing, (available) => this.pieceSize?.(available) ?? available);
    this.#watches.set(watch, request);
    outgoing.on('close', () => this.#watches.delete(watch));
    await watch.run();
  }

  #faultFor(request: ProxiedRequest) {
    for (const rule of [...this.#rules].reverse()) {
      const fault = rule(request);
      if (fault) return fault;
    }
    return undefined;
  }
}

function rewritten(answer: IncomingMessage, rewrite: (line: string) => string) {
  delete answer.headers['content-length'];
  const lines = Readable.from(createInterface({ input: answer }));
  return lines.map((line) => Buffer.from(`${rewrite(line)}\n`)).on('close', () => answer.destroy());
}

function answerWith({ code, retryAfter, body }: Fault & { type: 'status' }, outgoing: ServerResponse) {
  const headers = { 'content-type': 'application/json', ...(retryAfter && { 'retry-after': retryAfter }) };
  outgoing.writeHead(code, headers).end(body ?? JSON.stringify(statusOf(code)));
}

export function startFaultProxy(cluster: Cluster, prefix = '') {
  return new FaultProxy(cluster, prefix).start();
}
