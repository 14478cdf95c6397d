// Flux's `targetPath`, which hands `PATH=CONTENT` to the parser of Helm's `--set`.
import { isUtf8 } from 'node:buffer';
import { emptyValues, isValues, Unsure, type Value, valueAt, type Values } from './values.ts';

const MOST_STEPS = 30;
const HIGHEST_INDEX = 65_536;
const NAME = /^((?:[^\\.,=[]|\\.)+)((?:\[\d+\])*)(?:\.(?!$)|$)/su;

type Step = string | number;

/** Sets the path in place, as Go does, so a map that is shared with other values changes there too. */
export function setPath(values: Values, path: string, bytes: Buffer, literal = false): void {
  // Go and Node replace a broken sequence by different numbers of characters.
  if (!isUtf8(bytes)) throw new Unsure('is not UTF-8');
  const content = bytes.toString();
  set(values, stepsOf(path), literal ? content : valueOf(content));
}

function stepsOf(path: string): Step[] {
  const steps: Step[] = [];
  for (let rest = path; rest;) {
    const [match, name = '', indexes = ''] = NAME.exec(rest) ?? [];
    steps.push(unescaped(name), ...(indexes.match(/\d+/g) ?? []).map(Number));
    if (!match || steps.length > MOST_STEPS) throw new Unsure('has a targetPath in an unusual form');
    rest = rest.slice(match.length);
  }
  return steps;
}

function unescaped(text: string): string {
  return text.replace(/\\(.?)/gsu, '$1');
}

function valueOf(content: string): Value {
  const quoted = ['"', "'"].some((quote) => content.startsWith(quote) && content.endsWith(quote));
  const text = quoted ? withoutQuotes(content) : content;
  const type = (item: string) => (quoted ? unescaped(item) : typed(unescaped(item)));
  // With escaped characters blanked out, so that offsets stay.
  const signs = text.replace(/\\./gs, '__');
  if (!signs.startsWith('{')) {
    const comma = signs.indexOf(',');
    if (comma >= 0 && comma < signs.length - 1)
      throw new Unsure('has a comma, which starts another assignment');
    return type(comma < 0 ? text : text.slice(0, comma));
  }
  if (signs.indexOf('}') !== signs.length - 1) throw new Unsure('starts a list that does not end with it');
  let from = 1;
  return signs
    .slice(1, -1)
    .split(',')
    .map(({ length }) => type(text.slice(from, (from += length + 1) - 1)));
}

function withoutQuotes(text: string): string {
  const start = text.search(/[^"']|$/);
  let end = text.length;
  while (end > start && '"\''.includes(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function typed(text: string): Value {
  if (/^(true|false|null)$/iu.test(text)) return /^n/i.test(text) ? null : /^t/i.test(text);
  if (!/^(0|([-+]\d|[1-9])\d*)$/.test(text)) return text;
  const number = Number(text) + 0;
  if (Math.abs(number) > 2 ** 63) return text;
  if (!Number.isSafeInteger(number)) throw new Unsure('is an integer too large to compare');
  return number;
}

function set(parent: Value | undefined, [step, ...rest]: Step[], value: Value): Value {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    if (parent !== undefined && !isValues(parent))
      throw new Unsure('has a targetPath that leads through a value');
    const map = parent ?? emptyValues();
    const next = set(valueAt(map, step), rest, value);
    return Object.defineProperty(map, step, {
      value: next,
      enumerable: true,
      writable: true,
      configurable: true,
    });
  }
  if ((parent !== undefined && !Array.isArray(parent)) || step > HIGHEST_INDEX)
    throw new Unsure('has a targetPath that leads through a value');
  const list = parent ?? [];
  // Go drops an item's last key if the content is empty.
  if (value === '' && rest.length > 0 && typeof rest.at(-1) === 'string')
    throw new Unsure('is empty, inside a list');
  const item = typeof rest[0] === 'string' && !isValues(list[step]) ? undefined : (list[step] ?? undefined);
  // A list that grows is a new one, as a Go slice is.
  const grown = step < list.length ? list : Array.from({ length: step + 1 }, (_, n) => list[n] ?? null);
  grown[step] = set(item, rest, value);
  return grown;
}
