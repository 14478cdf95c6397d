// One watch on its way through the fault proxy, and the ways in which it can break.
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProxiedWatch } from './fault-rules.ts';

const NEWLINE = 0x0a;

export function statusOf(code: number) {
  return { kind: 'Status', apiVersion: 'v1', status: 'Failure', message: `injected fault ${code}`, code };
}

/** Ends the request with no answer: its stream in HTTP/2, and its connection in HTTP/1.1. */
export function reset(response: ServerResponse) {
  response.destroy(new Error('reset by the proxy'));
}

export function isClosed(response: ServerResponse & { stream?: Readable }) {
  return (response.stream ?? response).destroyed;
}

export class RelayedWatch implements ProxiedWatch {
  readonly closed: Promise<unknown>;
  pieceSize: (available: number) => number;
  readonly #upstream: Readable;
  readonly #client: ServerResponse;
  #state: 'flowing' | 'stalled' | 'tearing' | 'ended' = 'flowing';
  #sending: Promise<unknown> = Promise.resolve();

  constructor(upstream: Readable, client: ServerResponse, pieceSize: (available: number) => number) {
    this.#upstream = upstream;
    this.#client = client;
    this.pieceSize = pieceSize;
    this.closed = once(client, 'close').then(() => upstream.destroy());
  }

  async run() {
    // Only whole lines are passed on, so that a line of the proxy's own fits between any two.
    let unfinished: Buffer[] = [];
    try {
      for await (const chunk of this.#upstream) {
        const end = chunk.lastIndexOf(NEWLINE) + 1;
        if (end > 0) {
          await (this.#sending = this.#send(Buffer.concat([...unfinished, chunk.subarray(0, end)])));
          unfinished = [];
        }
        unfinished.push(chunk.subarray(end));
      }
      if (!this.#live) return;
      this.#state = 'ended';
      this.#client.end();
    } catch {
      if (this.#live) this.drop();
    }
  }

  get flowing() {
    return this.#state === 'flowing';
  }

  drop() {
    this.#state = 'ended';
    reset(this.#client);
  }

  stall() {
    this.#state = 'stalled';
  }

  tear() {
    if (this.#live) this.#state = 'tearing';
  }

  expire() {
    this.endWith(JSON.stringify({ type: 'ERROR', object: statusOf(410) }));
  }

  endWith(line: string) {
    if (this.#state === 'ended') return;
    this.#state = 'ended';
    void this.#sending.then(() => this.#client.end(`${line}\n`));
  }

  get #live() {
    return this.#state === 'flowing' || this.#state === 'tearing';
  }

  async #send(lines: Buffer) {
    if (this.#state === 'tearing') {
      this.#state = 'ended';
      this.#client.end(lines.subarray(0, lines.indexOf(NEWLINE) >> 1));
    }
    if (!this.#live) return;
    for (let start = 0; start < lines.length && !isClosed(this.#client);) {
      // Without a pause the client would read the pieces as one.
      if (start > 0) await sleep(1);
      const end = start + this.pieceSize(lines.length - start);
      this.#client.write(lines.subarray(start, end));
      start = end;
    }
  }
}
