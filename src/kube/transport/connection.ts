import type { Clock } from '../../runtime/clock.ts';
import { agentFor } from '../../runtime/proxy.ts';
import { type Credentials, loadCredentials } from '../config/credentials.ts';
import type { RestConfig } from '../config/rest-config.ts';
import { Http1Pool } from './http1.ts';
import { Http2Pool } from './http2.ts';
import type { ConnectionPool } from './pool.ts';

export interface Route extends Omit<Credentials, 'tls'> {
  server: URL;
  pool: ConnectionPool;
  compresses: boolean;
}

const RELOAD_AFTER = 60_000;

/** Credentials and kept-alive sockets for one server. Credentials are read again as they age or fail. */
export class Connection {
  readonly #load: () => RestConfig;
  readonly #clock: Clock;
  #route: Promise<Route> | undefined;
  #loadedAt = 0;
  #expiresAt = Infinity;
  #pool: ConnectionPool | undefined;
  #identity = '';

  constructor(load: () => RestConfig, clock: Clock) {
    this.#load = load;
    this.#clock = clock;
  }

  route(): Promise<Route> {
    const isOld =
      this.#clock.monotonic() - this.#loadedAt > RELOAD_AFTER || this.#clock.now() >= this.#expiresAt;
    if (!this.#route || isOld) {
      this.#loadedAt = this.#clock.monotonic();
      this.#expiresAt = Infinity;
      this.#route = this.#build();
      this.#route.catch(() => (this.#route = undefined));
    }
    return this.#route;
  }

  /** The server answered a request over this route with 401. */
  refused(route: Route): void {
    route.discard?.();
    this.#route = undefined;
  }

  closeIdle(): void {
    this.#pool?.closeIdle();
  }

  close(): void {
    this.#pool?.close();
  }

  async #build(): Promise<Route> {
    const config = this.#load();
    const { server, proxy } = config;
    const { tls, ...credentials } = await loadCredentials(config, this.#clock);
    this.#expiresAt = credentials.expiresAt;
    const identity = JSON.stringify([server, proxy, tls]);
    if (!this.#pool || this.#identity !== identity) {
      this.#pool?.retire();
      const http1 = new Http1Pool(server, tls, agentFor(server, proxy), this.#clock);
      const direct = server.protocol === 'https:' && !proxy;
      this.#pool = direct ? new Http2Pool(server, tls, http1, this.#clock) : http1;
      this.#identity = identity;
    }
    return { server, pool: this.#pool, compresses: !config.cluster['disable-compression'], ...credentials };
  }
}
