// What a proxy in front of an API server can be told to do, whether it is real or simulated.
import { eventually } from '../eventually.ts';
import { now } from '../time.ts';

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
  /** Each line of the answer is replaced, by one text or by pieces: a watch event, or the whole of any other. */
  | { type: 'rewrite'; line(text: string): string | (string | Buffer)[] };

export type Match = Partial<ProxiedRequest> | ((request: ProxiedRequest) => boolean);
type Rule = (request: ProxiedRequest) => Fault | undefined;

const RESOURCE_PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?/;

export function describeRequest(method: string, url: string, body: string): ProxiedRequest {
  const [pathname, search] = url.split('?');
  const searchParams = new URLSearchParams(search);
  const [, namespace, resource, name] = RESOURCE_PATH.exec(pathname) ?? [];
  const read = searchParams.has('watch') ? 'watch' : resource && !name ? 'list' : 'get';
  const verb = method === 'GET' ? read : 'write';
  const continued = searchParams.has('continue');
  return { method, url, verb, resource, namespace, name, continued, body, at: now() };
}

function matches(match: Match, request: ProxiedRequest) {
  if (typeof match === 'function') return match(request);
  return Object.entries(match).every(([field, value]) => request[field as keyof ProxiedRequest] === value);
}

/** One watch on its way through a proxy, and the ways in which it can break. */
export interface ProxiedWatch {
  /** Resolves when the connection to the client has ended, for whatever reason. */
  readonly closed: Promise<unknown>;
  /** No fault has been set for it. */
  readonly flowing: boolean;
  /** How many of the next bytes go into one piece. */
  pieceSize?: (available: number) => number;
  drop(): void;
  /** Passes on nothing more, not even the stream's end, and keeps the connection open. */
  stall(): void;
  /** Ends the stream in the middle of its next line. */
  tear(): void;
  /** Ends the stream as the server does when it no longer has the watch's version. */
  expire(): void;
  endWith(line: string): void;
}

export abstract class FaultProxy {
  /** How many of a watch's next bytes go into one piece. Default: whole lines. */
  pieceSize: ((available: number) => number) | undefined;
  protected readonly relayed = new Map<ProxiedWatch, ProxiedRequest>();
  protected open = 0;
  protected reachable = true;
  readonly #rules = new Set<Rule>();
  readonly #requests: ProxiedRequest[] = [];
  #withheld: Match | undefined;

  /** What a connection's `server` must be to go through it. */
  abstract get server(): string;
  abstract stop(): Promise<void>;
  protected abstract closeConnections(): void;

  /** Everything that was asked of it, whether or not it reached the server. */
  requests(match: Match = {}) {
    return this.#requests.filter((request) => matches(match, request));
  }

  /** Requests that are still being answered: in effect, watches. */
  openRequests() {
    return this.open;
  }

  watches(match: Match = {}) {
    return [...this.relayed].filter(([, request]) => matches(match, request)).map(([watch]) => watch);
  }

  /** Expires the one watch of each resource, and resolves when the client has listed it and watches again. */
  async relist(...resources: string[]) {
    for (const resource of resources) {
      const [expired] = this.watches({ resource });
      expired.expire();
      await eventually(() => this.watches({ resource }).some((watch) => watch !== expired));
    }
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
    this.reachable = false;
    this.closeConnections();
  }

  restore() {
    this.reachable = true;
  }

  protected withholds(request: ProxiedRequest) {
    return this.#withheld !== undefined && matches(this.#withheld, request);
  }

  /** Notes the request, and gives its fault. */
  protected admit(request: ProxiedRequest) {
    this.#requests.push(request);
    for (const rule of [...this.#rules].reverse()) {
      const fault = rule(request);
      if (fault) return fault;
    }
    return undefined;
  }
}
