import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Clock } from '../runtime/clock.ts';
import { messageOf, SetupError } from '../runtime/errors.ts';

export interface Route {
  server: URL;
  agent: Agent;
  headers: OutgoingHttpHeaders;
}

const RELOAD_AFTER = 60_000;

/** Credentials and kept-alive sockets for one server. Credentials are read again as they age or fail. */
export class Connection {
  readonly #load: () => KubeConfig;
  readonly #clock: Clock;
  #route: Promise<Route> | undefined;
  #loadedAt = 0;
  #pool: { agent: Agent; identity: string } | undefined;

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

  /** When one socket has gone silent, its idle siblings usually have too. */
  dropIdleSockets(): void {
    for (const sockets of Object.values(this.#pool?.agent.freeSockets ?? {})) {
      for (const socket of [...(sockets ?? [])]) socket.destroy();
    }
  }

  close(): void {
    this.#pool?.agent.destroy();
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
    if (this.#pool?.identity !== identity) {
      this.dropIdleSockets();
      if (this.#pool) Object.assign(this.#pool.agent, { keepAlive: false });
      // It serves one server as one user. Node would name its sockets by their certificates, at each request.
      const agent = Object.assign(options.agent as Agent, { keepAlive: true, getName: () => 'server' });
      this.#pool = { identity, agent };
    }
    const headers = { ...options.headers } as Record<string, string>;
    if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
    headers.Authorization &&= headers.Authorization.trim();
    return { server: new URL(cluster?.server ?? ''), agent: this.#pool.agent, headers };
  }
}
