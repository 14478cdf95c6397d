import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Clock } from '../runtime/clock.ts';
import {
  type ClientHooks,
  FIELD_MANAGER,
  RestClient,
  type Transport,
  type WireRequest,
  type WireResponse,
} from './client.ts';
import { Connection, type Route } from './connection.ts';
import { TooLargeError } from './errors.ts';

const SILENCE_LIMIT = 15_000;

/** A client of the server that a kubeconfig names. */
export class HttpClient extends RestClient {
  constructor(load: () => KubeConfig, clock: Clock, hooks?: ClientHooks) {
    super(new HttpTransport(new Connection(load, clock)), hooks);
  }
}

class HttpTransport implements Transport {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async send(request: WireRequest, beforeSend: () => void): Promise<WireResponse> {
    const route = await this.#connection.route();
    beforeSend();
    const response = await this.#open(route, request);
    const code = response.statusCode ?? 0;
    if (code === 401) this.#connection.reload();
    return {
      code,
      retryAfter: response.headers['retry-after'],
      read: (limit) => readBody(response, limit),
      stream: (idleLimit) => response.setTimeout(idleLimit),
    };
  }

  closeIdle(): void {
    this.#connection.dropIdleSockets();
  }

  close(): void {
    this.#connection.close();
  }

  #open({ server, agent, headers }: Route, message: WireRequest): Promise<IncomingMessage> {
    const body = message.body === undefined ? undefined : Buffer.from(message.body);
    const options = {
      agent,
      method: message.method,
      path: server.pathname.replace(/\/$/, '') + message.url,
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
      const { signal } = message;
      signal?.throwIfAborted();
      const request = (server.protocol === 'http:' ? httpRequest : httpsRequest)(server, options, resolve);
      request.on('error', reject).on('timeout', () => {
        request.destroy(new Error('the server did not answer in time'));
        this.#connection.dropIdleSockets();
      });
      // Node's own `signal` option costs several listeners more for each request.
      const abort = () => request.destroy(new Error('The operation was aborted'));
      signal?.addEventListener('abort', abort);
      request.once('close', () => signal?.removeEventListener('abort', abort));
      request.end(body);
    });
  }
}

function readBody(response: IncomingMessage, limit: number): Promise<Buffer> {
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
