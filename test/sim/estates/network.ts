// The way from the program to the clusters of an estate. It can fail, and it notes any value that a request carries.
import type { Transport, WireRequest, WireResponse } from '../../../src/kube/client.ts';
import { Catalogue, KINDS } from '../../support/estates/api/kinds.ts';
import { type Answer, Server } from '../../support/estates/api/server.ts';
import { type Estate, externalSecretOf } from '../../support/estates/estate.ts';
import { serverOf } from '../../support/estates/tools/deployer.ts';
import { holds } from '../../support/estates/values.ts';
import type { World } from '../../support/estates/world.ts';
import type { ProcessClock } from '../../support/sim/process-clock.ts';

function installedGroups({ parts, hasController }: Estate) {
  const kinds = parts.map((part) =>
    part.type === 'push' || externalSecretOf(part) ? 'PushSecret' : part.kind,
  );
  if (hasController) kinds.push('Resync' as never);
  return new Set(
    kinds.filter((kind) => KINDS[kind].isCustom).map((kind) => KINDS[kind].apiVersion.split('/')[0]),
  );
}

export class Network {
  /** The requests that carried a value. */
  readonly leaks: string[] = [];
  /** Of the requests of commands: the patches, and those that an outage has made fail. */
  commandWrites = 0;
  commandFailures = 0;
  /** Called before each request of a command is answered. */
  onCommandRequest?: () => void;
  readonly #world: World;
  readonly #servers = new Map<string, Server>();
  readonly #breaks = new Set<() => void>();
  #downUntil = 0;

  constructor(world: World) {
    this.#world = world;
    const catalogue = Catalogue.of(installedGroups(world.estate));
    for (const [name, store] of world.stores) this.#servers.set(serverOf(name), new Server(store, catalogue));
  }

  /** Every watch breaks, and every request fails for this long. */
  goDown(duration: number) {
    this.#downUntil = this.#world.now + duration;
    for (const sever of this.#breaks) sever();
  }

  /** Answers arrive by `clock`, so a process that is frozen or has ended gets none. */
  transport(server: string, clock: ProcessClock): Transport {
    const closers = new Set<() => void>();
    const isCommand = clock !== this.#world.clock;
    const send = async (request: WireRequest, beforeSend: () => void): Promise<WireResponse> => {
      request.signal?.throwIfAborted();
      beforeSend();

      const { url, body = '' } = request;
      if (holds(url + body, ...this.#world.values)) this.leaks.push(`${request.method} ${url}`);
      if (isCommand && request.method === 'PATCH') this.commandWrites++;
      if (isCommand) this.onCommandRequest?.();
      const isDown = () => this.#world.now < this.#downUntil;
      const answer = isDown() ? undefined : this.#servers.get(server)!.handle(request);
      await new Promise<void>((resolve) => clock.setTimer(2, resolve));
      request.signal?.throwIfAborted();
      // An outage that begins meanwhile loses the answer to a request that was carried out.
      if (!answer || isDown()) {
        if (isCommand) this.commandFailures++;
        throw Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });
      }
      return {
        code: answer.code,
        date: new Date(this.#world.now).toUTCString(),
        read: async () => Buffer.from(answer.body),
        stream: () => this.#stream(answer, clock, closers, request.signal),
      };
    };
    return { send, close: () => closers.forEach((close) => close()) };
  }

  async *#stream({ watch }: Answer, clock: ProcessClock, closers: Set<() => void>, signal?: AbortSignal) {
    let [lines, isBroken, wake] = ['', signal?.aborted, () => {}];
    const sever = () => {
      isBroken = true;
      stop();
      clock.setTimer(0, () => wake());
    };
    const stop = watch!((line) => {
      if (!lines) clock.setTimer(2, () => wake());
      lines += line;
    });
    signal?.addEventListener('abort', sever);
    for (const set of [closers, this.#breaks]) set.add(sever);
    try {
      while (!isBroken) {
        if (!lines) await new Promise<void>((resolve) => (wake = resolve));
        const chunk = lines;
        lines = '';
        if (chunk) yield Buffer.from(chunk);
      }
      throw new Error('aborted');
    } finally {
      stop();
      signal?.removeEventListener('abort', sever);
      for (const set of [closers, this.#breaks]) set.delete(sever);
    }
  }
}
