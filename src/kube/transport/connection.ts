import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf, SetupError } from '../../runtime/errors.ts';
import { Http1Pool } from './http1.ts';
import { Http2Pool } from './http2.ts';
import type { ConnectionPool } from './pool.ts';

export interface Route {
  server: URL;
  pool: ConnectionPool;
  headers: OutgoingHttpHeaders;
}

const RELOAD_AFTER = 60_000;

/** Credentials and kept-alive sockets for one server. Credentials are read again as they age or fail. */
export class Connection {
  readonly #load: () => KubeConfig;
  readonly #clock: Clock;
  #route: Promise<Route> | undefined;
  #loadedAt = 0;
  #pool: ConnectionPool | undefined;
  #identity = '';

  constructor(load: () => KubeConfig, clock: Clock) {
    this.#load = load;
    this.#clock = clock;
  }

  route(): Promise<Route> {
    if (!this.#route || this.#clock.monotonic() - this.#loadedAt > RELOAD_AFTER) {
      this.#loadedAt = this.#clock.monotonic();
      this.#route = this.#build();
      this.#route.catch(() => this.reload());
    }
    return this.#route;
  }

  reload(): void {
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
    const cluster = config.getCurrentCluster();
    const options: RequestOptions = {};
    try {
      await config.applyToHTTPSOptions(options);
    } catch (error) {
      // What a credential program prints can be a token.
      const cause = config.getCurrentUser()?.exec ? 'its exec program failed' : messageOf(error);
      throw new SetupError(`cannot load the kubeconfig's credentials (${cause}): check them with kubectl`);
    }
    const identity = JSON.stringify([cluster, options.ca, options.cert, options.key]);
    const server = new URL(cluster?.server ?? '');
    if (!this.#pool || this.#identity !== identity) {
      this.#pool?.retire();
      const http1 = new Http1Pool(server, options.agent as Agent);
      const { ca, cert, key, servername, rejectUnauthorized } = options;
      const tls = { ca, cert, key, servername, ...(rejectUnauthorized === false && { rejectUnauthorized }) };
      const direct = server.protocol === 'https:' && !cluster?.proxyUrl;
      this.#pool = direct ? new Http2Pool(server, tls, http1, this.#clock) : http1;
      this.#identity = identity;
    }
    const headers = { ...options.headers } as Record<string, string>;
    if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
    headers.Authorization &&= headers.Authorization.trim();
    return { server, pool: this.#pool, headers };
  }
}
