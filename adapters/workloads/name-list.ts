import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import type { NameFilter } from '../../src/adapter.ts';

/** Matching is linear in the name; these bound the other factor. */
const LONGEST_PATTERN = 256;
const LARGEST_PROGRAM = 2000;

const PLAIN_NAME = /^[a-z0-9-]+$/;
const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/;

/** Text and wildcards alone, with a character that no name has, as in `shop/db` or `DB-.*`. */
const NEVER_A_NAME = /^(?=.*[A-Z_/ ;:])(?:[\w/ ;:-]|\.[*+]?)+$/;

/** A list is read again at each reconcile of its workload, and compiling is the slow part. */
const compiled = new LRUCache<string, RE2JS>({
  maxSize: 200_000,
  sizeCalculation: (pattern) => pattern.programSize(),
  // Reloader anchors without grouping, so `a|b` is `^a` or `b$`.
  memoMethod: (entry) => RE2JS.compile(`^${entry}$`),
});

function patternOf(entry: string): RE2JS | undefined {
  try {
    return compiled.memo(entry);
  } catch {
    return undefined;
  }
}

export function isObjectName(text: string): boolean {
  return OBJECT_NAME.test(text);
}

/** One of Reloader's `reload` lists: names and RE2 patterns, split by commas. */
export class NameList {
  /** The entries that can be an object's name, and so are followed before that object exists. */
  readonly names = new Set<string>();
  readonly problems: string[] = [];
  readonly #patterns: RE2JS[] = [];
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
    return { id: this.#value, accepts: (name) => this.includes(name) };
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
    if (NEVER_A_NAME.test(entry))
      return "it can match no name. Give names in the workload's own namespace, in lower case and split by commas";
    this.#programSize += pattern.programSize();
    if (this.#programSize > LARGEST_PROGRAM) return tooLarge;
    this.#patterns.push(pattern);
    return undefined;
  }
}
