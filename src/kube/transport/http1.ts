import { type Agent, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { ConnectionOptions } from 'node:tls';
import type { Clock } from '../../runtime/clock.ts';
import { ABORTED, type ConnectionPool, type HttpRequest, type HttpResponse, SILENT } from './pool.ts';

/** A connection for each request that is under way. */
export class Http1Pool implements ConnectionPool {
  readonly #server: URL;
  readonly #tls: ConnectionOptions;
  readonly #agent: Agent;
  readonly #clock: Clock;

  constructor(server: URL, tls: ConnectionOptions, agent: Agent, clock: Clock) {
    this.#server = server;
    this.#tls = tls;
    this.#clock = clock;
    // It serves one server as one user. Node would name its sockets by their certificates, at each request.
    this.#agent = Object.assign(agent, { keepAlive: true, getName: () => 'server' });
  }

  open(message: HttpRequest): Promise<HttpResponse> {
    const { method, path, headers, body, timeout, signal } = message;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      message.beforeSend();
      const send = this.#server.protocol === 'http:' ? httpRequest : httpsRequest;
      const options = { ...this.#tls, agent: this.#agent, method, path, headers, timeout };
      const request = send(this.#server, options, (response) =>
        resolve({
          code: response.statusCode ?? 0,
          headers: response.headers,
          isWhole: () => response.complete,
          body: response,
          cancel: (error) => response.destroy(error),
        }),
      );
      // While a proxy is being asked, the request has no socket, and Node neither times it nor lets it fail.
      const fail = (why: string) => (reject(new Error(why)), request.destroy(new Error(why)));
      const cancelTimer = this.#clock.setTimer(timeout, () => fail(SILENT));
      request.once('socket', cancelTimer);
      request.on('error', reject).on('timeout', () => {
        fail(SILENT);
        // When one socket has gone silent, its idle siblings usually have too.
        this.closeIdle();
      });
      // Node's own `signal` option costs several listeners more for each request.
      const abort = () => (cancelTimer(), fail(ABORTED));
      signal?.addEventListener('abort', abort);
      request.once('close', () => (cancelTimer(), signal?.removeEventListener('abort', abort)));
      request.end(body);
    });
  }

  closeIdle(): void {
    for (const sockets of Object.values(this.#agent.freeSockets)) {
      for (const socket of [...(sockets ?? [])]) socket.destroy();
    }
  }

  retire(): void {
    this.closeIdle();
    Object.assign(this.#agent, { keepAlive: false });
  }

  close(): void {
    this.#agent.destroy();
  }
}
