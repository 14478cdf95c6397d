import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';

/** A compiled pattern takes kilobytes, and thousands of workloads may each have their own. */
const compiled = new LRUCache<string, RE2JS>({ max: 200 });
const checked = new LRUCache<string, Pattern>({ max: 10_000 });

export interface Pattern {
  /** Of its RE2 program, which bounds the time of a match. */
  size: number;
  /** Text that every match holds. It may be empty. */
  literal: string;
  test(name: string): boolean;
}

/** Undefined if it is no RE2 pattern. */
export function patternOf(entry: string): Pattern | undefined {
  let pattern = checked.get(entry);
  if (pattern) return pattern;
  try {
    const literal = requiredLiteral(entry);
    pattern = {
      size: compile(entry).programSize(),
      literal,
      test: (name) => name.includes(literal) && compile(entry).test(name),
    };
  } catch {
    return undefined;
  }
  checked.set(entry, pattern);
  return pattern;
}

function compile(entry: string): RE2JS {
  // Reloader anchors without grouping, so `a|b` is `^a` or `b$`.
  const program = compiled.get(entry) ?? RE2JS.compile(`^${entry}$`);
  compiled.set(entry, program);
  return program;
}

/** Text that every match holds, to rule most names out without RE2. Empty where that is not plain to see. */
export function requiredLiteral(entry: string): string {
  if (/\(\?|\[[:^]?\]|\[:|\\[^dw.-]/.test(entry)) return '';
  let outer = entry.replace(/\\.|\[[^\]]*\]/g, '.');
  for (let inner = ''; inner !== outer;) {
    inner = outer;
    outer = outer.replace(/\([^()]*\)/g, '.');
  }
  if (outer.includes('|')) return '';
  const runs = outer.replace(/.?(?:[*?]|\{[^}]*\})+/g, '.').match(/[^.+^$]+/g) ?? [];
  // One that no name can hold rules every name out.
  return (
    runs.find((run) => /[^a-z0-9-]/.test(run)) ??
    runs.reduce((longest, run) => (run.length > longest.length ? run : longest), '')
  );
}
