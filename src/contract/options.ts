/** A flag, its variable and its key in the config file. */
export type Option = { description: string } & (
  | { type: 'boolean'; default: boolean }
  | { type: 'string'; placeholder: string; default?: string; pattern?: { test: RegExp; expected: string } }
  | { type: 'choice'; choices: string[]; default?: string }
  | { type: 'integer' | 'number'; default: number; min?: number }
  | { type: 'duration'; default: string }
  | { type: 'list'; placeholder: string; pattern?: { test: RegExp; expected: string } }
  /** YAML of any shape, which `create` validates. */
  | { type: 'structure' }
);

/** The value of an option. Durations are milliseconds. */
export type OptionValue<O extends Option> = O extends { type: 'boolean' }
  ? boolean
  : O extends { type: 'integer' | 'number' | 'duration' }
    ? number
    : O extends { type: 'list' }
      ? string[]
      : O extends { type: 'structure' }
        ? unknown
        : O extends { default: string }
          ? string
          : string | undefined;

export type OptionValues<Options extends Record<string, Option>> = {
  [Name in keyof Options]: OptionValue<Options[Name]>;
};

const MILLISECONDS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
const LONGEST_DURATION = 2 ** 63 / 1e6;

/** Reads a Go duration (`500ms`, `1m30s`, `0`) as milliseconds. Undefined if it is malformed or negative. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.trim().replace(/^\+/, '');
  if (unsigned === '0') return 0;
  const term = /(\d+(?:\.\d*)?|\.\d+)(ns|us|\u00b5s|\u03bcs|ms|s|m|h)/y;
  let total = 0;
  do {
    const match = term.exec(unsigned);
    if (!match) return undefined;
    total += Number(match[1]) * (MILLISECONDS[match[2] ?? ''] ?? NaN);
  } while (term.lastIndex < unsigned.length);
  return total <= LONGEST_DURATION ? total : undefined;
}
