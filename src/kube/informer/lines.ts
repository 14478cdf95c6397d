import { TooLargeError } from '../errors.ts';

const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. It decodes whole lines only, as a chunk can end inside a character. */
export class LineSplitter {
  readonly #limit: number;
  #parts: Buffer[] = [];
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  *push(chunk: Buffer): Generator<string> {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      this.#parts.push(chunk.subarray(start, end));
      this.#size += end - start;
      if (this.#size > this.#limit) throw new TooLargeError(this.#limit);
      if (newline < 0) return;
      const line = Buffer.concat(this.#parts).toString();
      this.#parts = [];
      this.#size = 0;
      start = end + 1;
      if (line.trim()) yield line;
    }
  }
}
