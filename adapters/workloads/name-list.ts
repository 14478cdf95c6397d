import type { NameFilter } from '../../src/adapter.ts';
import { type Pattern, patternOf } from './pattern.ts';

/** Matching is linear in the name; these bound the other factor. */
const LONGEST_PATTERN = 256;
const LARGEST_PROGRAM = 2000;

const PLAIN_NAME = /^[a-z0-9-]+$/;
const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/;

export function isObjectName(text: string): boolean {
  return OBJECT_NAME.test(text);
}

/** One of Reloader's `reload` lists: names and RE2 patterns, split by commas. */
export class NameList {
  /** The entries that can be an object's name, and so are followed before that object exists. */
  readonly names = new Set<string>();
  readonly problems: string[] = [];
  readonly #patterns: Pattern[] = [];
  readonly #value: string;
  #programSize = 0;

  constructor(annotation: string, value = '') {
    this.#value = value;
    for (const entry of new Set(value.split(',').map((text) => text.trim()))) {
      if (OBJECT_NAME.test(entry)) this.names.add(entry);
      if (entry === '' || PLAIN_NAME.test(entry)) continue;
      const problem = this.#compile(entry);
      if (problem && !this.names.has(entry)) {
        this.problems.push(`${annotation}: "${entry.slice(0, 64)}" is skipped, as ${problem}.`);
      }
    }
  }

  get hasPatterns(): boolean {
    return this.#patterns.length > 0;
  }

  get filter(): NameFilter {
    const literals = [...this.names, ...this.#patterns.map(({ literal }) => literal)];
    return { id: this.#value, accepts: (name) => this.includes(name), literals };
  }

  includes(name: string): boolean {
    return this.names.has(name) || this.#patterns.some((pattern) => pattern.test(name));
  }

  #compile(entry: string): string | undefined {
    if (entry.length > LONGEST_PATTERN) return `it is longer than ${LONGEST_PATTERN} characters. Shorten it`;
    const tooLarge = "the list's patterns are too large together. Use fewer, or smaller repeat counts";
    if (this.#programSize > LARGEST_PROGRAM) return tooLarge;
    const pattern = patternOf(entry);
    if (!pattern) return 'it is not a valid RE2 pattern. Correct it; a comma always ends an entry';
    if (/[^a-z0-9-]/.test(pattern.literal))
      return "it can match no name. Give names in the workload's own namespace, in lower case and split by commas";
    this.#programSize += pattern.size;
    if (this.#programSize > LARGEST_PROGRAM) return tooLarge;
    this.#patterns.push(pattern);
    return undefined;
  }
}
