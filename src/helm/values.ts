/** A `bigint` is an integer that a double cannot hold exactly. */
export type Value = null | boolean | number | bigint | string | Value[] | Values;

export interface Values {
  [key: string]: Value;
}

/** Go might read the input in another way, or refuse it. The message completes "it ...", and never quotes it. */
export class Unsure extends Error {
  constructor(why: string, line?: number) {
    super(line ? `${why}, at line ${line}` : why);
  }
}

export const DEEPEST = 100;

export function isValues(value: unknown): value is Values {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Without a prototype, as a key may be `__proto__`. */
export function emptyValues(): Values {
  return Object.create(null) as Values;
}

export function valueAt(values: Values, key: string): Value | undefined {
  return Object.hasOwn(values, key) ? values[key] : undefined;
}

/** Two maps merge, and anything else replaces. As in Go, what only one side has is shared with it and not copied. */
export function merge(base: Values, over: Values, depth = 0): Values {
  checkDepth(depth);
  const merged = Object.assign(emptyValues(), base);
  for (const [key, value] of Object.entries(over)) {
    const below = merged[key];
    merged[key] = isValues(below) && isValues(value) ? merge(below, value, depth + 1) : value;
  }
  return merged;
}

/** The same text for the same values, whatever the order of their keys. */
export function canonical(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (typeof value === 'string') return JSON.stringify(value);
  if (!isValues(value)) return Object.is(value, -0) ? '-0' : String(value);
  const entries = Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}:${canonical(each)}`);
  return `{${entries.sort().join()}}`;
}

export function checkDepth(depth: number): void {
  if (depth > DEEPEST) throw new Unsure(`is nested more than ${DEEPEST} deep`);
}
