// The forms in which a credential travels. All text here is Latin-1, one character for each byte.
import { gunzipSync } from 'node:zlib';

/** Shorter values turn up by chance, in words and in base64. */
export const SHORTEST_VALUE = 6;

/** Of a Docker config in a Secret in a manifest in a Helm release. */
const MOST_LAYERS = 4;
const LARGEST_UNPACKED = 32 * 2 ** 20;
/** One pattern for a whole private key would overflow the regular expression compiler. */
const CHARACTERS_PER_PATTERN = 256;
const ENTITIES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };
const LINE_END = String.raw`\s|\\{1,4}[nrt]|%(?:25)?(?:0[9aAdD]|20)`;
/** A run of base64 in either alphabet. Tools wrap long ones at 64 or 76 characters. */
const BASE64_RUN = /[\w+/-]{60,}(?:(?:\r?\n|\\n) *[\w+/-]+)+|[\w+/-]{8,}/g;

const hex = (code: number, digits: number) =>
  code
    .toString(16)
    .padStart(digits, '0')
    .replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

/** One character as it is, or as URLs, JSON, YAML, XML, shells and properties files escape it. */
function patternOf(token: string, encoding: 'utf8' | 'latin1'): string {
  if (/^[A-Za-z0-9]+$/.test(token)) return token;
  // Text that is pasted into YAML is indented, and its line ends may be another system's.
  if (/^[ \t\r\n]/.test(token)) return `(?:${LINE_END}|\\+|\\\\ ){1,200}`;
  if (token.startsWith('\\')) return String.raw`(?:\\|%(?:25)?5[cC]){${token.length},${token.length * 8}}`;
  const bytes = [...Buffer.from(token, encoding)];
  const plain = bytes.map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');
  const code = token.codePointAt(0) ?? 0;
  const forms = [
    `\\\\{0,7}${plain}`,
    bytes.map((byte) => `%(?:25)?${hex(byte, 2)}`).join(''),
    token.replace(/[^]/g, (unit) => `\\\\{1,4}u${hex(unit.charCodeAt(0), 4)}`),
    `&#${code};|&#x${hex(code, 1)};`,
    ...(ENTITIES[token] ? [`&${ENTITIES[token]};`] : []),
    ...(`'"$%`.includes(token) ? [plain + plain] : []),
    ...(token === "'" ? [String.raw`'\\{1,2}''|'\\?"'\\?"'`] : []),
  ];
  return `(?:${forms.join('|')})`;
}

function patternsOf(bytes: Buffer): RegExp[] {
  const encoding = Buffer.from(bytes.toString()).equals(bytes) ? 'utf8' : 'latin1';
  const tokens = bytes.toString(encoding).match(/[ \t\r\n]+|\\+|[^]/gu) ?? [];
  return Array.from({ length: Math.ceil(tokens.length / CHARACTERS_PER_PATTERN) }, (_, index) => {
    const part = tokens.slice(index * CHARACTERS_PER_PATTERN, (index + 1) * CHARACTERS_PER_PATTERN);
    return new RegExp(part.map((token) => patternOf(token, encoding)).join(''), 'g');
  });
}

/** A value to look for. It never leaves the process. */
export class Needle {
  readonly length: number;
  readonly #patterns: RegExp[];
  readonly #hex: RegExp;
  readonly #longer: Needle[];
  /** For each of the three offsets, base64 characters that depend on the value alone. */
  readonly #cores: string[];

  /** An occurrence inside one of `longer` does not count, as when `hunter2` has become `hunter22`. */
  constructor(value: Buffer, longer: Buffer[] = []) {
    this.length = value.length;
    this.#patterns = patternsOf(value);
    this.#longer = longer
      .filter((other) => other.length > value.length && other.includes(value))
      .map((other) => new Needle(other));
    this.#hex = new RegExp(value.subarray(0, CHARACTERS_PER_PATTERN).toString('hex'), 'gi');
    this.#cores = [0, 1, 2].map((skipped) => {
      const encoded = value.subarray(skipped, skipped + 48).toString('base64');
      const parts = encoded.replace(/.?=+$/, '').split(/[+/]/);
      return parts.reduce((longest, part) => (part.length > longest.length ? part : longest));
    });
  }

  /** In this text as it stands. `holdersIn` also looks inside encodings. */
  isIn(text: string): boolean {
    const rest = this.#longer.reduce((remaining, other) => other.#removeFrom(remaining), text);
    if (this.#patterns.every((pattern) => rest.search(pattern) >= 0)) return true;
    return this.length <= CHARACTERS_PER_PATTERN && rest.search(this.#hex) >= 0;
  }

  mayBeEncodedIn(text: string): boolean {
    return this.#cores.some((core) => text.includes(core));
  }

  #removeFrom(text: string): string {
    return [...this.#patterns, this.#hex].reduce((rest, pattern) => rest.replace(pattern, '\0'), text);
  }
}

/** The needles that are in these bytes, be it inside base64 or gzip. */
export function needlesIn(bytes: Buffer, needles: readonly Needle[]): Set<Needle> {
  const found = new Set<Needle>();
  const search = (layer: Buffer, depth: number) => {
    const wanted = needles.filter((needle) => !found.has(needle) && needle.length <= layer.length);
    if (wanted.length === 0) return;
    const text = layer.toString('latin1');
    for (const needle of wanted) if (needle.isIn(text)) found.add(needle);
    if (depth < MOST_LAYERS) for (const inner of innerLayers(layer, text, wanted)) search(inner, depth + 1);
  };
  search(unpacked(bytes), 0);
  return found;
}

function unpacked(bytes: Buffer): Buffer {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: LARGEST_UNPACKED });
  } catch (error) {
    // Other data can begin with the same two bytes. Only the size limit leaves something unsearched.
    if (error instanceof RangeError) throw error;
    return bytes;
  }
}

/** All runs are decoded into one buffer, since a pod has hundreds of words that look like base64. */
function innerLayers(layer: Buffer, text: string, needles: Needle[]): Buffer[] {
  const plain = text.includes('%2')
    ? text.replace(/%2([bf])/gi, (escape) => decodeURIComponent(escape))
    : text;
  const runs = plain.replaceAll('\\/', '/').match(BASE64_RUN) ?? [];
  if (runs.length === 0) return [];
  // A run may begin with a word or a path, which shifts the rest.
  const shifts = needles.some((needle) => needle.mayBeEncodedIn(plain)) ? [0, 1, 2, 3] : [0];
  const decoded = Buffer.alloc(shifts.length * (layer.length + runs.length));
  const packed: Buffer[] = [];
  let end = 0;
  for (const run of runs.map((each) => (each.length > 60 ? each.replaceAll('\\n', '') : each))) {
    if (run.startsWith('H4sI')) packed.push(unpacked(Buffer.from(run, 'base64')));
    else for (const shift of shifts) end += decoded.write(run.slice(shift), end, 'base64') + 1;
  }
  return [decoded.subarray(0, end), ...packed];
}
