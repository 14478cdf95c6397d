// The forms in which a credential travels. All text here is Latin-1, one character for each byte.
import { isUtf8 } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import { RE2JS } from 're2js';

/** Shorter values turn up by chance, in words and in base64. */
export const SHORTEST_VALUE = 6;

/** Of a Docker config in a Secret in a manifest in a Helm release. */
const MOST_LAYERS = 4;
const LARGEST_UNPACKED = 32 * 2 ** 20;
/** A pattern takes memory and time to compile, so a longer value is matched in pieces. */
const TOKENS_PER_PATTERN = 4096;
const ENTITIES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };
const LINE_END = String.raw`\s|\\+[nrt]|%(?:25)?(?:0[9aAdD]|20)`;
/** No gzip archive that holds a value is shorter in base64, however well the value packs. */
const SHORTEST_ARCHIVE = 32;

const hex = (code: number, digits: number) =>
  code
    .toString(16)
    .padStart(digits, '0')
    .replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

/** One character as it is, or as URLs, JSON, YAML, XML, shells and properties files escape it. */
function patternOf(token: string, encoding: 'utf8' | 'latin1'): string {
  if (/^[A-Za-z0-9]+$/.test(token)) return token;
  // Text that is pasted into YAML is indented, and its line ends may be another system's.
  if (/^[ \t\r\n]/.test(token)) return `(?:${LINE_END}|\\+|\\\\ )+`;
  if (token.startsWith('\\')) return String.raw`(?:\\|%(?:25)?5[cC])+`;
  const bytes = [...Buffer.from(token, encoding)];
  const plain = bytes.map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');
  const code = token.codePointAt(0) ?? 0;
  const forms = [
    `\\\\*${plain}`,
    bytes.map((byte) => `%(?:25)?${hex(byte, 2)}`).join(''),
    token.replace(/[^]/g, (unit) => `\\\\+u${hex(unit.charCodeAt(0), 4)}`),
    `&#${code};|&#x${hex(code, 1)};`,
    ...(ENTITIES[token] ? [`&${ENTITIES[token]};`] : []),
    ...(`'"$%`.includes(token) ? [plain + plain] : []),
    ...(token === "'" ? [String.raw`'\\{1,2}''|'\\?"'\\?"'`] : []),
  ];
  return `(?:${forms.join('|')})`;
}

/** A value to look for. It never leaves the process. */
export class Needle {
  readonly length: number;
  readonly #value: Buffer;
  /** The value itself, and in hexadecimal. */
  readonly #literals: string[];
  /** Its runs of letters and digits, which no escaping changes. */
  readonly #words: string[];
  readonly #longestWord: string;
  readonly #longer: Needle[];
  /** For each of the three offsets, base64 characters that depend on the value alone. */
  readonly #cores: string[];
  #pieces: string[] | undefined;
  #firstPattern: RE2JS | undefined;

  /** An occurrence inside one of `longer` does not count, as when `hunter2` has become `hunter22`. */
  constructor(value: Buffer, longer: Buffer[] = []) {
    const [text, inHex] = [value.toString('latin1'), value.toString('hex')];
    this.length = value.length;
    this.#value = value;
    this.#literals = [...new Set([text, inHex, inHex.toUpperCase()])];
    this.#words = text.match(/[A-Za-z0-9]+/g) ?? [];
    this.#longestWord = longestOf(this.#words);
    this.#longer = longer
      .filter((other) => other.length > value.length && other.includes(value))
      .map((other) => new Needle(other));
    this.#cores = [0, 1, 2].map((skipped) => {
      const encoded = value.subarray(skipped, skipped + 48).toString('base64');
      return longestOf(encoded.replace(/.?=+$/, '').split(/[+/]/));
    });
  }

  /** In this text as it stands. `needlesIn` also looks inside encodings. */
  isIn(text: string): boolean {
    if (!this.#occursIn(text)) return false;
    if (this.#longer.length === 0) return true;
    return this.#occursIn(this.#longer.reduce((rest, other) => other.#removeFrom(rest), text));
  }

  mayBeEncodedIn(text: string): boolean {
    return this.#cores.some((core) => text.includes(core));
  }

  #occursIn(text: string): boolean {
    if (this.#literals.some((literal) => text.includes(literal))) return true;
    return (
      this.#hasWordsIn(text) &&
      this.#escaped().every((piece, index) => this.#compile(piece, index).test(text))
    );
  }

  /** This rules nearly every text out, so that few need the patterns. */
  #hasWordsIn(text: string): boolean {
    if (!text.includes(this.#longestWord)) return false;
    let at = 0;
    return this.#words.every((word) => (at = text.indexOf(word, at)) >= 0);
  }

  /** The patterns of its pieces. */
  #escaped(): string[] {
    if (this.#pieces) return this.#pieces;
    const encoding = isUtf8(this.#value) ? 'utf8' : 'latin1';
    const tokens = this.#value.toString(encoding).match(/[A-Za-z0-9]{1,16}|[ \t\r\n]+|\\+|[^]/gu) ?? [];
    this.#pieces = Array.from({ length: Math.ceil(tokens.length / TOKENS_PER_PATTERN) }, (_, index) => {
      const piece = tokens.slice(index * TOKENS_PER_PATTERN, (index + 1) * TOKENS_PER_PATTERN);
      return piece.map((token) => patternOf(token, encoding)).join('');
    });
    return this.#pieces;
  }

  /**
   * RE2, because escapes are ambiguous, and JavaScript's engine would try every reading of them in turn. Only the
   * first piece is kept, as those of a large value would take hundreds of megabytes.
   */
  #compile(piece: string, index: number): RE2JS {
    return index > 0 ? RE2JS.compile(piece) : (this.#firstPattern ??= RE2JS.compile(piece));
  }

  #removeFrom(text: string): string {
    const rest = this.#literals.reduce((remaining, literal) => remaining.replaceAll(literal, '\0'), text);
    const [whole, more] = this.#hasWordsIn(rest) ? this.#escaped() : [];
    // One piece of a longer value may be all of the shorter one, so pieces are not removed.
    return whole && !more ? this.#compile(whole, 0).matcher(rest).replaceAll('\0') : rest;
  }
}

function longestOf(texts: string[]): string {
  return texts.reduce((longest, text) => (text.length > longest.length ? text : longest), '');
}

/** The needles that are in these bytes, be it inside base64 or gzip. */
export function needlesIn(bytes: Buffer, needles: readonly Needle[]): Set<Needle> {
  const found = new Set<Needle>();
  const search = (layer: Buffer, depth: number) => {
    const text = layer.toString('latin1');
    for (const needle of needles) if (!found.has(needle) && needle.isIn(text)) found.add(needle);
    const wanted = needles.filter((needle) => !found.has(needle));
    if (wanted.length === 0 || depth === MOST_LAYERS) return;
    for (const inner of innerLayers(text, wanted)) search(inner, depth + 1);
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

/** The runs of base64, in either alphabet, that are long enough for a needle. Tools wrap them at 64 or 76 characters. */
function base64Runs(text: string, needles: Needle[]): string[] {
  const shortest = needles.reduce((least, { length }) => Math.min(least, length), SHORTEST_ARCHIVE);
  const run = String.raw`(?<![\w+/-])(?:[\w+/-]{60,}(?:\r?\n *[\w+/-]+)*|[\w+/-]{${shortest},})`;
  return text.match(new RegExp(run, 'g')) ?? [];
}

/** All runs are decoded into one buffer, since a pod has hundreds of words that look like base64. */
function innerLayers(text: string, needles: Needle[]): Buffer[] {
  const plain = text
    .replace(/%2[bf]/gi, (escape) => decodeURIComponent(escape))
    .replaceAll('\\/', '/')
    .replace(/(?:\\r)?\\n/g, '\n');
  const runs = base64Runs(plain, needles);
  if (runs.length === 0) return [];
  // A run may begin with a word or a path, which shifts the rest.
  const shifts = needles.some((needle) => needle.mayBeEncodedIn(plain)) ? [0, 1, 2, 3] : [0];
  const decoded = Buffer.alloc(shifts.length * runs.reduce((sum, run) => sum + run.length, 0));
  const packed: Buffer[] = [];
  let end = 0;
  for (const run of runs) {
    if (run.startsWith('H4sI')) packed.push(unpacked(Buffer.from(run, 'base64')));
    else for (const shift of shifts) end += decoded.write(run.slice(shift), end, 'base64') + 1;
  }
  return [decoded.subarray(0, end), ...packed];
}
