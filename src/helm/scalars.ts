// How go-yaml v2, which Helm, Flux and Fleet read values with, types a scalar without quotes.
import { Unsure } from './values.ts';

export type Scalar = null | boolean | number | bigint | string;

const spellings = (words: string[], value: Scalar) =>
  words
    .flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)])
    .map((word) => [word, value] as const);

const WORDS = new Map<string, Scalar>([
  ...spellings(['y', 'yes', 'true', 'on'], true),
  ...spellings(['n', 'no', 'false', 'off'], false),
  ...spellings(['', '~', 'null'], null),
]);
const NOT_IN_JSON = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const INTEGER = /^([-+]?)(?:(0x[\da-f]+|0b[01]+|0o[0-7]+|[1-9]\d*)|0([0-7]*))$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
/** No integer of 64 bits has more digits, and `BigInt` is quadratic. */
const LONGEST_NUMBER = 400;

/** An integer is a `bigint` here, so that a key can tell it from a float. */
export function typeScalar(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  if (NOT_IN_JSON.test(text)) throw new Unsure('has a number that JSON cannot hold');
  const digits = text.replaceAll('_', '');
  const isNumeric = INTEGER.test(digits) || FLOAT.test(digits);
  if (/^0b[-+]/.test(digits) || (isNumeric && (digits.length > LONGEST_NUMBER || /^\..*_/.test(text))))
    throw new Unsure('has a number in an unusual form');
  if (!isNumeric) return text;
  return integerOf(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text);
}

function integerOf(digits: string): bigint | undefined {
  const [match, sign, prefixed, octal = ''] = INTEGER.exec(digits) ?? [];
  if (!match) return undefined;
  const size = BigInt(prefixed ?? `0o0${octal}`);
  const limit = sign === '-' ? 2n ** 63n + 1n : 2n ** (sign ? 63n : 64n);
  if (size >= limit) return undefined;
  return sign === '-' ? -size : size;
}
