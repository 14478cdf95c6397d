import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Clock } from '../runtime/clock.ts';
import {
  type ClientHooks,
  FIELD_MANAGER,
  RestClient,
  type Transport,
  type WireRequest,
  type WireResponse,
} from './client.ts';
import type { RestConfig } from './config/rest-config.ts';
import { ConnectionLost, TooLargeError } from './errors.ts';
import { Connection } from './transport/connection.ts';
import type { HttpResponse } from './transport/pool.ts';

/** Node's codes for a connection or a stream that the other side has ended. */
const CUT_OFF = /^(ECONNRESET|EPIPE|ERR_STREAM_PREMATURE_CLOSE|ERR_HTTP2_(STREAM|SESSION)_ERROR)$/;

/** A client of the server that a kubeconfig names. */
export class HttpClient extends RestClient {
  constructor(load: () => RestConfig, clock: Clock, hooks?: ClientHooks) {
    super(new HttpTransport(new Connection(load, clock)), hooks, clock);
  }
}

class HttpTransport implements Transport {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async send(request: WireRequest, beforeSend: () => void): Promise<WireResponse> {
    const route = await this.#connection.route();
    const { server, pool, headers, compresses } = route;
    const body = request.body === undefined ? undefined : Buffer.from(request.body);
    const response = await pool
      .open({
        method: request.method,
        path: server.pathname.replace(/\/$/, '') + request.url,
        headers: {
          'User-Agent': FIELD_MANAGER,
          ...headers,
          Accept: request.accept ?? 'application/json',
          ...(compresses && !request.streamed && { 'Accept-Encoding': 'gzip' }),
          ...(body && {
            'Content-Type': request.contentType ?? 'application/json',
            'Content-Length': body.length,
          }),
        },
        body,
        timeout: request.timeout,
        signal: request.signal,
        beforeSend,
      })
      .catch(rethrow);
    if (response.code === 401) this.#connection.refused(route);
    return {
      code: response.code,
      retryAfter: response.headers['retry-after'],
      date: response.headers.date,
      read: (limit) => readUnpacked(response, limit),
      stream: (idleLimit) => (response.body.setTimeout(idleLimit), chunksOf(response)),
    };
  }

  closeIdle(): void {
    this.#connection.closeIdle();
  }

  close(): void {
    this.#connection.close();
  }
}

async function* chunksOf(response: HttpResponse): AsyncGenerator<Buffer> {
  try {
    yield* response.body.iterator({ destroyOnReturn: false });
  } finally {
    if (!response.body.readableEnded) response.cancel();
  }
}

function rethrow(error: NodeJS.ErrnoException): never {
  throw CUT_OFF.test(error.code ?? '') ? new ConnectionLost(error.message) : error;
}

async function readUnpacked(response: HttpResponse, limit: number): Promise<Buffer> {
  const body = await readBody(response, limit).catch(rethrow);
  if (response.headers['content-encoding'] !== 'gzip') return body;
  try {
    return await promisify(gunzip)(body, { maxOutputLength: limit, chunkSize: 128 * 1024 });
  } catch (error) {
    throw error instanceof RangeError
      ? new TooLargeError(limit)
      : new Error('the server sent malformed gzip');
  }
}

async function readBody(response: HttpResponse, limit: number): Promise<Buffer> {
  const { body } = response;
  const chunks: Buffer[] = [];
  let size = 0;
  body.on('data', (chunk: Buffer) => {
    if (size > limit) return;
    size += chunk.length;
    if (size > limit) response.cancel(new TooLargeError(limit));
    else chunks.push(chunk);
  });
  try {
    await finished(body, { writable: false });
    if (size > limit) throw new TooLargeError(limit);
    if (!response.isWhole())
      throw new ConnectionLost('the connection was closed in the middle of the answer');
    return Buffer.concat(chunks);
  } finally {
    // An HTTP/2 stream lives until a full collection, and would keep them through its listener.
    chunks.length = 0;
  }
}
