import { type Clock, systemClock } from '../runtime/clock.ts';
import { ApiError, parseJson } from './errors.ts';
import { retryDelay } from './retry.ts';

export const FIELD_MANAGER = 'gitops-resync';
/** Far above what etcd stores, even when every byte of an object is escaped in JSON. */
export const MAX_OBJECT_BYTES = 16 * 2 ** 20;

const DEFAULT_TIMEOUT = 15_000;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

export interface Call {
  query?: Record<string, string | undefined>;
  accept?: string;
  /** Of the answer, unpacked. */
  maxBytes?: number;
  /** Milliseconds without a byte from the server. */
  timeout?: number;
  signal?: AbortSignal;
  /** For a caller that keeps its own time: the request is sent again only if that takes no wait. */
  noWait?: boolean;
}

export interface ClientHooks {
  /** `code` is 0 when no answer came. */
  onRequest?(verb: string, code: number): void;
  /** Called just before each write is sent. It throws to forbid it. */
  beforeWrite?(): void;
  /** Caps the `timeout` of every call. */
  silenceLimit?: number;
}

/** JSON to and from one API server. `retry.ts` says which failed requests it sends again. */
export interface KubeClient {
  get<T>(path: string, call?: Call): Promise<T>;
  /** Undefined only when the server says that this object does not exist. */
  find<T>(path: string, call?: Call): Promise<T | undefined>;
  /** One page of a list, with its unpacked size. */
  list<T>(path: string, call: Call): Promise<{ page: T; bytes: number }>;
  /** Resolves once the watch is open. `idleLimit` then ends a stream that has gone silent. */
  watch(path: string, call: Call, idleLimit: number): Promise<AsyncIterable<Buffer>>;
  create<T>(path: string, body: unknown, call?: Call): Promise<T>;
  update<T>(path: string, body: unknown, call?: Call): Promise<T>;
  patch<T>(path: string, type: keyof typeof PATCH_TYPES, body: unknown, call?: Call): Promise<T>;
  delete(path: string, resourceVersion: string, call?: Call): Promise<void>;
  /** The server's time at its latest answer, in whole seconds as milliseconds since 1970, if it has told. */
  serverTime(): number | undefined;
  /** Closes the connections that are kept for later requests. */
  closeIdle(): void;
  close(): void;
}

export interface WireRequest extends Pick<Call, 'accept' | 'signal'> {
  method: string;
  /** The path, with its query. */
  url: string;
  body?: string;
  contentType?: string;
  timeout: number;
  /** The answer will be taken with `stream`, so it must not be compressed. */
  streamed: boolean;
}

export interface WireResponse {
  code: number;
  retryAfter?: string;
  date?: string;
  /** Fails with `TooLargeError` past `limit` unpacked bytes. */
  read(limit: number): Promise<Buffer>;
  stream(idleLimit: number): AsyncIterable<Buffer>;
}

/** Carries requests to one server, as one user. */
export interface Transport {
  /** `beforeSend` is called at the last moment at which throwing still stops the request. */
  send(request: WireRequest, beforeSend: () => void): Promise<WireResponse>;
  closeIdle?(): void;
  close(): void;
}

interface Message extends Call {
  verb: string;
  method: string;
  path: string;
  body?: unknown;
  contentType?: string;
}

/** The API's verbs and errors, over any transport. */
export class RestClient implements KubeClient {
  readonly #transport: Transport;
  readonly #hooks: ClientHooks;
  readonly #clock: Clock;
  #closed = false;
  #date: string | undefined;

  constructor(transport: Transport, hooks: ClientHooks = {}, clock: Clock = systemClock) {
    this.#clock = clock;
    this.#transport = transport;
    this.#hooks = hooks;
  }

  get<T>(path: string, call: Call = {}): Promise<T> {
    return this.#json({ verb: 'get', method: 'GET', path, ...call });
  }

  async find<T>(path: string, call: Call = {}): Promise<T | undefined> {
    try {
      return await this.get<T>(path, call);
    } catch (error) {
      if (error instanceof ApiError && error.objectMissing) return undefined;
      throw error;
    }
  }

  async list<T>(path: string, call: Call): Promise<{ page: T; bytes: number }> {
    const body = await this.#read({ verb: 'list', method: 'GET', path, ...call });
    return { page: parseJson(body.toString()) as T, bytes: body.length };
  }

  async watch(path: string, call: Call, idleLimit: number): Promise<AsyncIterable<Buffer>> {
    // The reflector must see an outage, because the server may come back from a backup.
    const message = { verb: 'watch', method: 'GET', path, noWait: true, ...call };
    return (await this.#retrying(message, () => this.#send(message))).stream(idleLimit);
  }

  create<T>(path: string, body: unknown, call: Call = {}): Promise<T> {
    return this.#write({ verb: 'create', method: 'POST', path, body, ...call });
  }

  update<T>(path: string, body: unknown, call: Call = {}): Promise<T> {
    return this.#write({ verb: 'update', method: 'PUT', path, body, ...call });
  }

  patch<T>(path: string, type: keyof typeof PATCH_TYPES, body: unknown, call: Call = {}): Promise<T> {
    return this.#write({
      verb: 'patch',
      method: 'PATCH',
      path,
      body,
      contentType: PATCH_TYPES[type],
      ...call,
    });
  }

  async delete(path: string, resourceVersion: string, call: Call = {}): Promise<void> {
    await this.#json({
      verb: 'delete',
      method: 'DELETE',
      path,
      body: { preconditions: { resourceVersion } },
      ...call,
    });
  }

  serverTime(): number | undefined {
    return Date.parse(this.#date ?? '') || undefined;
  }

  closeIdle(): void {
    this.#transport.closeIdle?.();
  }

  close(): void {
    this.#closed = true;
    this.#transport.close();
  }

  #write<T>(message: Message): Promise<T> {
    // By default the server decodes each write strictly, only to send warnings that nothing here reads.
    return this.#json({ query: { fieldManager: FIELD_MANAGER, fieldValidation: 'Ignore' }, ...message });
  }

  async #json<T>(message: Message): Promise<T> {
    return parseJson((await this.#read(message)).toString()) as T;
  }

  #read(message: Message): Promise<Buffer> {
    const limit = message.maxBytes ?? MAX_OBJECT_BYTES;
    return this.#retrying(message, async () => (await this.#send(message)).read(limit));
  }

  async #retrying<T>({ method, signal, noWait }: Message, attempt: () => Promise<T>): Promise<T> {
    const clock = this.#clock;
    const started = clock.monotonic();
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        const elapsed = clock.monotonic() - started;
        const delay = retryDelay(clock, { error, isRead: method === 'GET', failures, elapsed });
        if (delay === undefined || (noWait && delay > 0)) throw error;
        if (delay > 0) await clock.sleep(delay, signal);
        if (signal?.aborted || this.#closed) throw error;
      }
    }
  }

  async #send(message: Message): Promise<WireResponse> {
    const { verb, method, accept, contentType, signal } = message;
    const timeout = Math.min(message.timeout ?? DEFAULT_TIMEOUT, this.#hooks.silenceLimit ?? Infinity);
    const url = message.path + queryString(message.query);
    const body = message.body === undefined ? undefined : JSON.stringify(message.body);
    let response: WireResponse;
    try {
      response = await this.#transport.send(
        { method, url, body, accept, contentType, timeout, signal, streamed: verb === 'watch' },
        () => {
          if (method !== 'GET') this.#hooks.beforeWrite?.();
        },
      );
    } catch (error) {
      if (!signal?.aborted) this.#hooks.onRequest?.(verb, 0);
      throw error;
    }
    const { code, retryAfter, date } = response;
    this.#date = date ?? this.#date;
    this.#hooks.onRequest?.(verb, code);
    if (code >= 200 && code < 300) return response;
    const status = await response
      .read(MAX_OBJECT_BYTES)
      .then((bytes) => parseJson(bytes.toString()))
      .catch(() => undefined);
    throw new ApiError(code, status, retryAfter);
  }
}

function queryString(query: Call['query'] = {}): string {
  const pairs = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : '';
}
