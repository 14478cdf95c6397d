import { type Agent, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { ABORTED, type ConnectionPool, type HttpRequest, type HttpResponse, SILENT } from './pool.ts';

/** A connection for each request that is under way. */
export class Http1Pool implements ConnectionPool {
  readonly #server: URL;
  readonly #agent: Agent;

  constructor(server: URL, agent: Agent) {
    this.#server = server;
    // It serves one server as one user. Node would name its sockets by their certificates, at each request.
    this.#agent = Object.assign(agent, { keepAlive: true, getName: () => 'server' });
  }

  open(message: HttpRequest): Promise<HttpResponse> {
    const { method, path, headers, body, timeout, signal } = message;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      message.beforeSend();
      const send = this.#server.protocol === 'http:' ? httpRequest : httpsRequest;
      const request = send(this.#server, { agent: this.#agent, method, path, headers, timeout }, (response) =>
        resolve({
          code: response.statusCode ?? 0,
          retryAfter: response.headers['retry-after'],
          body: response,
        }),
      );
      request.on('error', reject).on('timeout', () => {
        request.destroy(new Error(SILENT));
        // When one socket has gone silent, its idle siblings usually have too.
        this.closeIdle();
      });
      // Node's own `signal` option costs several listeners more for each request.
      const abort = () => request.destroy(new Error(ABORTED));
      signal?.addEventListener('abort', abort);
      request.once('close', () => signal?.removeEventListener('abort', abort));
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
