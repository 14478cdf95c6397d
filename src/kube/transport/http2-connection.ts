import { type ClientHttp2Session, connect, constants, type Settings } from 'node:http2';
import type { TLSSocket } from 'node:tls';
import type { Clock } from '../../runtime/clock.ts';
import { ConnectionLost } from '../errors.ts';
import { ABORTED, type HttpRequest, type HttpResponse, SILENT } from './pool.ts';

const PING_LIMIT = 5000;
/** Node's windows of 64 KiB would cost a round trip for each 64 KiB of a list. */
const WINDOW = { stream: 2 ** 20, connection: 4 * 2 ** 20 };
/** Megabytes. At Node's default of 10, a few large answers make it refuse further requests. */
const SESSION_MEMORY = 256;
/** Either end says with these that it takes no more on this connection, which may never pass. */
const EXHAUSTED = [constants.NGHTTP2_ENHANCE_YOUR_CALM, constants.NGHTTP2_REFUSED_STREAM];

export interface ConnectionEvents {
  /** The server has sent its settings, or the connection has failed. */
  onSettled(error?: Error): void;
  /** It may have room for another request. */
  onRoom(): void;
  onClose(): void;
}

/** One connection, which many requests share. */
export class Http2Connection {
  readonly #session: ClientHttp2Session;
  readonly #socket: TLSSocket;
  readonly #clock: Clock;
  readonly #events: ConnectionEvents;
  #streams = 0;
  #mostStreams = 0;
  #ending = false;
  /** The server has said that it takes no stream after this one. */
  #lastStream = Infinity;
  readonly #authority: string;
  #cancelPing: (() => void) | undefined;

  constructor(server: URL, socket: TLSSocket, clock: Clock, events: ConnectionEvents) {
    // Node's own leaves out the brackets of an IPv6 address.
    this.#authority = server.host;
    this.#socket = socket;
    this.#clock = clock;
    this.#events = events;
    this.#session = connect(server.origin, {
      createConnection: () => socket,
      maxSessionMemory: SESSION_MEMORY,
      settings: { enablePush: false, initialWindowSize: WINDOW.stream },
    })
      .once('connect', (session) => session.setLocalWindowSize(WINDOW.connection))
      .on('remoteSettings', (settings: Settings) => (this.#mostStreams = settings.maxConcurrentStreams || 1))
      .once('remoteSettings', () => (this.#session.unref(), events.onSettled()))
      .on('goaway', (_: number, lastStream: number) => (this.#lastStream = lastStream))
      // Each of its requests fails with the error too.
      .on('error', (error: Error) => events.onSettled(error))
      .once('close', () => (this.#cancelPing?.(), events.onClose()));
  }

  get isIdle(): boolean {
    return this.#streams === 0;
  }

  get hasRoom(): boolean {
    const usable =
      this.#socket.readable && !this.#session.closed && !this.#session.destroyed && !this.#cancelPing;
    return usable && !this.#ending && this.#streams < this.#mostStreams;
  }

  open(request: HttpRequest): Promise<HttpResponse> {
    const { method, path, headers, body, timeout, signal } = request;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      request.beforeSend();
      const stream = this.#session.request(
        { ':method': method, ':authority': this.#authority, ':path': path, ...headers },
        { endStream: !body },
      );
      if (this.#streams++ === 0) this.#session.ref();
      const cancel = (error = new Error(ABORTED)) => this.#outsideParser(() => stream.destroy(error));
      const abort = () => cancel();
      signal?.addEventListener('abort', abort);
      const { id = 0 } = stream;
      const fail = (error: Error) => {
        const refused = stream.rstCode === constants.NGHTTP2_REFUSED_STREAM || id > this.#lastStream;
        reject(
          refused ? new ConnectionLost('the server took no more requests on the connection', true) : error,
        );
      };
      let answered = false;
      stream.setTimeout(timeout);
      stream
        .on('response', (head) => {
          answered = true;
          resolve({
            code: head[':status'] ?? 0,
            headers: head,
            isWhole: () => !stream.rstCode,
            body: stream,
            cancel,
          });
        })
        .on('timeout', () => {
          this.#checkHealth();
          stream.destroy(new Error(SILENT));
        })
        .on('error', fail)
        .once('close', () => {
          signal?.removeEventListener('abort', abort);
          // A stream lives until a full collection, and would keep the request and its reconcile through them.
          stream.removeAllListeners();
          if (!answered) fail(new ConnectionLost('the connection was closed before the server answered'));
          if (EXHAUSTED.includes(stream.rstCode)) this.close();
          if (--this.#streams === 0) this.#session.unref();
          this.#events.onRoom();
        });
      if (body) stream.end(body);
    });
  }

  /** Ends it once its requests have ended. */
  close(): void {
    this.#ending = true;
    this.#outsideParser(() => this.#session.close());
  }

  /** Ends it, and its requests with the error. */
  destroy(error?: Error): void {
    this.#ending = true;
    this.#outsideParser(() => this.#session.destroy(error));
  }

  /**
   * Listeners and promises run from inside nghttp2's parser. Ending a stream or a session there makes Node free
   * what the parser still uses, and the process crashes.
   */
  #outsideParser(end: () => void): void {
    void this.#clock.yield().then(end);
  }

  /** One request is silent, and the whole connection may be. It gets no others until it answers a ping. */
  #checkHealth(): void {
    if (this.#cancelPing || this.#session.destroyed) return;
    this.#cancelPing = this.#clock.setTimer(PING_LIMIT, () => this.#session.destroy(new Error(SILENT)));
    this.#session.ping((error) => {
      if (error) return;
      this.#cancelPing?.();
      this.#cancelPing = undefined;
      this.#events.onRoom();
    });
  }
}
