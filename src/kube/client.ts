import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { Connection } from './connection.ts';
import { ApiError, parseJson, TooLargeError } from './errors.ts';

export const FIELD_MANAGER = 'gitops-resync';
/** Far above what etcd stores, even when every byte of an object is escaped in JSON. */
export const MAX_OBJECT_BYTES = 16 * 2 ** 20;
const SILENCE_LIMIT = 15_000;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

export interface Call {
  query?: Record<string, string | undefined>;
  accept?: string;
  maxBytes?: number;
  /** Milliseconds without a byte from the server. */
  timeout?: number;
  signal?: AbortSignal;
}

export interface ClientHooks {
  /** `code` is 0 when no answer came. */
  onRequest?(verb: string, code: number): void;
  /** Called just before each write is sent. It throws to forbid it. */
  beforeWrite?(): void;
}

interface Message extends Call {
  verb: string;
  method: string;
  path: string;
  body?: unknown;
  contentType?: string;
}

/** JSON over HTTP to one API server. It never retries: its callers decide again instead. */
export class Client {
  readonly #connection: Connection;
  readonly #hooks: ClientHooks;

  constructor(load: () => KubeConfig, hooks: ClientHooks = {}) {
    this.#connection = new Connection(load);
    this.#hooks = hooks;
  }

  get<T>(path: string, call: Call = {}): Promise<T> {
    return this.#json({ ...call, verb: 'get', method: 'GET', path });
  }

  /** Undefined only when the server says that this object does not exist. */
  async find<T>(path: string, call: Call = {}): Promise<T | undefined> {
    try {
      return await this.get<T>(path, call);
    } catch (error) {
      if (error instanceof ApiError && error.objectMissing) return undefined;
      throw error;
    }
  }

  /** One page of a list, with its size on the wire. */
  async list<T>(path: string, call: Call): Promise<{ page: T; bytes: number }> {
    const body = await readBody(
      await this.#send({ ...call, verb: 'list', method: 'GET', path }),
      call.maxBytes,
    );
    return { page: parseJson(body.toString()) as T, bytes: body.length };
  }

  /** Resolves once the watch is open. `idleLimit` then ends a stream that has gone silent. */
  async watch(path: string, call: Call, idleLimit: number): Promise<IncomingMessage> {
    const response = await this.#send({ ...call, verb: 'watch', method: 'GET', path });
    return response.setTimeout(idleLimit);
  }

  create<T>(path: string, body: unknown, call: Call = {}): Promise<T> {
    return this.#write({ ...call, verb: 'create', method: 'POST', path, body });
  }

  update<T>(path: string, body: unknown, call: Call = {}): Promise<T> {
    return this.#write({ ...call, verb: 'update', method: 'PUT', path, body });
  }

  patch<T>(path: string, type: keyof typeof PATCH_TYPES, body: unknown): Promise<T> {
    return this.#write({ verb: 'patch', method: 'PATCH', path, body, contentType: PATCH_TYPES[type] });
  }

  async delete(path: string, resourceVersion: string): Promise<void> {
    await this.#json({
      verb: 'delete',
      method: 'DELETE',
      path,
      body: { preconditions: { resourceVersion } },
    });
  }

  close(): void {
    this.#connection.close();
  }

  #write<T>(message: Message): Promise<T> {
    return this.#json({ ...message, query: { fieldManager: FIELD_MANAGER } });
  }

  async #json<T>(message: Message): Promise<T> {
    return parseJson((await readBody(await this.#send(message), message.maxBytes)).toString()) as T;
  }

  async #send(message: Message): Promise<IncomingMessage> {
    let response: IncomingMessage;
    try {
      response = await this.#open(message);
    } catch (error) {
      if (!message.signal?.aborted) this.#hooks.onRequest?.(message.verb, 0);
      throw error;
    }
    const code = response.statusCode ?? 0;
    this.#hooks.onRequest?.(message.verb, code);
    if (code >= 200 && code < 300) return response;
    if (code === 401) this.#connection.reload();
    const status = await readBody(response)
      .then((body) => parseJson(body.toString()))
      .catch(() => undefined);
    throw new ApiError(code, status, response.headers['retry-after']);
  }

  async #open(message: Message): Promise<IncomingMessage> {
    const { server, agent, headers } = await this.#connection.route();
    if (message.method !== 'GET') this.#hooks.beforeWrite?.();
    const body = message.body === undefined ? undefined : Buffer.from(JSON.stringify(message.body));
    const options = {
      agent,
      method: message.method,
      path: server.pathname.replace(/\/$/, '') + message.path + queryString(message.query),
      signal: message.signal,
      timeout: message.timeout ?? SILENCE_LIMIT,
      headers: {
        ...headers,
        'User-Agent': FIELD_MANAGER,
        Accept: message.accept ?? 'application/json',
        ...(body && {
          'Content-Type': message.contentType ?? 'application/json',
          'Content-Length': body.length,
        }),
      },
    };
    return new Promise((resolve, reject) => {
      const request = (server.protocol === 'http:' ? httpRequest : httpsRequest)(server, options, resolve);
      request.on('error', reject).on('timeout', () => {
        request.destroy(new Error('the server did not answer in time'));
        this.#connection.dropIdleSockets();
      });
      request.end(body);
    });
  }
}

function queryString(query: Call['query'] = {}): string {
  const pairs = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : '';
}

function readBody(response: IncomingMessage, limit = MAX_OBJECT_BYTES): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    response.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > limit) response.destroy(new TooLargeError(limit));
      else chunks.push(chunk);
    });
    response.on('error', reject).on('end', () => resolve(Buffer.concat(chunks)));
  });
}
