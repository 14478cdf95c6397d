import { isIP } from 'node:net';
import { type ConnectionOptions, connect, type TLSSocket } from 'node:tls';
import type { Clock } from '../../runtime/clock.ts';
import { hostOf } from '../../runtime/proxy.ts';
import { ConnectionLost } from '../errors.ts';
import { Http2Connection } from './http2-connection.ts';
import { ABORTED, type ConnectionPool, type HttpRequest, type HttpResponse, SILENT } from './pool.ts';

/** A request that no connection has room for yet. */
interface Waiter {
  send(through: Pick<ConnectionPool, 'open'>): void;
  fail(error: Error): void;
}

/** As few connections as the server's limit of streams allows, or `fallback` if it does not offer HTTP/2. */
export class Http2Pool implements ConnectionPool {
  readonly #server: URL;
  readonly #tls: ConnectionOptions;
  readonly #fallback: ConnectionPool;
  readonly #clock: Clock;
  readonly #connections = new Set<Http2Connection>();
  readonly #waiters = new Set<Waiter>();
  #dialing: TLSSocket | undefined;
  #offered = true;
  #retired = false;

  constructor(server: URL, tls: ConnectionOptions, fallback: ConnectionPool, clock: Clock) {
    this.#server = server;
    this.#tls = tls;
    this.#fallback = fallback;
    this.#clock = clock;
  }

  open(request: HttpRequest): Promise<HttpResponse> {
    return this.#withRoom()?.open(request) ?? this.#enqueue(request);
  }

  closeIdle(): void {
    for (const connection of this.#connections) if (connection.isIdle) connection.destroy();
    this.#fallback.closeIdle();
  }

  retire(): void {
    this.#retired = true;
    this.#serve();
    this.#fallback.retire();
  }

  close(): void {
    this.#retired = true;
    this.#dialing?.destroy(new Error(ABORTED));
    for (const waiter of this.#waiters) waiter.fail(new Error(ABORTED));
    for (const connection of this.#connections) connection.destroy(new Error(ABORTED));
    this.#fallback.close();
  }

  #withRoom(): Pick<ConnectionPool, 'open'> | undefined {
    if (!this.#offered) return this.#fallback;
    for (const connection of this.#connections) if (connection.hasRoom) return connection;
    return undefined;
  }

  #enqueue(request: HttpRequest): Promise<HttpResponse> {
    const { signal, timeout } = request;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = () => {
        this.#waiters.delete(waiter);
        cancelTimer();
        signal?.removeEventListener('abort', abort);
      };
      const waiter: Waiter = {
        send: (through) => (leave(), resolve(through.open(request))),
        fail: (error) => (leave(), reject(error)),
      };
      const abort = () => {
        waiter.fail(new Error(ABORTED));
        if (this.#waiters.size === 0) this.#hangUp();
      };
      // Those that are more patient get a new attempt.
      const cancelTimer = this.#clock.setTimer(timeout, () => {
        waiter.fail(new Error(SILENT));
        this.#hangUp();
        this.#serve();
      });
      signal?.addEventListener('abort', abort);
      this.#waiters.add(waiter);
      this.#serve();
    });
  }

  #serve(): void {
    for (const waiter of this.#waiters) {
      const through = this.#withRoom();
      if (!through) return this.#connect();
      waiter.send(through);
    }
    if (this.#retired) for (const connection of this.#connections) connection.close();
  }

  #connect(): void {
    try {
      this.#dialing ??= this.#dial();
    } catch (error) {
      // A certificate or key that is not PEM makes Node throw before there is a socket.
      for (const waiter of this.#waiters) waiter.fail(error as Error);
    }
  }

  #hangUp(): void {
    this.#dialing?.destroy();
    this.#dialing = undefined;
  }

  #dial(): TLSSocket {
    const host = hostOf(this.#server);
    const socket = connect({
      ...this.#tls,
      host,
      port: Number(this.#server.port || 443),
      servername: this.#tls.servername ?? (isIP(host) ? undefined : host),
      ALPNProtocols: ['h2', 'http/1.1'],
    });
    const end = (error?: Error) => {
      if (this.#dialing !== socket) return;
      this.#dialing = undefined;
      if (error) for (const waiter of this.#waiters) waiter.fail(error);
      else this.#serve();
    };
    socket.on('error', end).once('close', () => end(new ConnectionLost('the server closed the connection')));
    return socket.once('secureConnect', () => {
      if (socket.alpnProtocol !== 'h2') {
        this.#offered = false;
        socket.destroy();
        return end();
      }
      // An idle connection sends nothing, and load balancers forget those that are silent for long.
      socket.setKeepAlive(true, 30_000);
      const connection = new Http2Connection(this.#server, socket, this.#clock, {
        onSettled: end,
        onRoom: () => this.#serve(),
        onClose: () => void this.#connections.delete(connection),
      });
      this.#connections.add(connection);
    });
  }
}
