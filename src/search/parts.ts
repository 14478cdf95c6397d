// A key often holds a file or a URL, and only one part of that is the credential that gets copied.
import { orUnsure } from '../helm/manifest.ts';
import { MOST_TOKENS, parseValues } from '../helm/parse.ts';
import type { Value } from '../helm/values.ts';
import { SHORTEST_VALUE } from './forms.ts';

const LOOKS_LIKE_A_MAP = /:[\s"]/;
const URL_PASSWORD = /:\/\/[^\s:/@]*:((?:(?!:\/\/)[^\s@])+)@/g;
const ASSIGNMENT =
  /(?:^|[\n;&? ])(?:export +)?[A-Za-z_][\w. -]{0,63}= *("[^"\n]*"|'[^'\n]*'|[^\s;&=][^\s;&]*)/g;

export function leavesOf(value: Value, path = '', leaves = new Map<string, string>()): Map<string, string> {
  if (typeof value === 'object' && value !== null)
    for (const [key, each] of Object.entries(value)) leavesOf(each, `${path}/${key}`, leaves);
  else if (value !== null && typeof value !== 'boolean') leaves.set(path, String(value));
  return leaves;
}

/** Undefined unless it is a map in YAML or JSON. */
function parsedLeaves(bytes: Buffer): string[] | undefined {
  if (!LOOKS_LIKE_A_MAP.test(bytes.toString())) return undefined;
  const values = orUnsure(() => parseValues(bytes, 'yaml', MOST_TOKENS.command));
  return values && [...leavesOf(values).values()];
}

function yamlLeaves(bytes: Buffer): string[] {
  if (!LOOKS_LIKE_A_MAP.test(bytes.toString())) return [];
  return (
    parsedLeaves(bytes) ??
    linesOf(bytes).map((line) => line.replace(/^[^:]*: +/, '').replace(/^["']|["']$/g, ''))
  );
}

/** Without comments and blank lines. */
export function linesOf(bytes: Buffer): string[] {
  const lines = bytes
    .toString()
    .split('\n')
    .map((line) => line.trim());
  return lines.filter((line) => line !== '' && !line.startsWith('#'));
}

/** A single `a=b` is as likely a password with that sign in it. */
function assignedIn(text: string): string[] {
  const values = [...text.matchAll(ASSIGNMENT)].map(([, value = '']) =>
    value.replace(/^(["'])(.*)\1$/, '$2'),
  );
  return values.length > 1 || /^(export +)?\w*(pass|secret|token|key)\w* *=/i.test(text) ? values : [];
}

function passwordsIn(text: string): string[] {
  const unescaped = (password: string) =>
    new URLSearchParams(`=${password.replace(/[+&]/g, encodeURIComponent)}`);
  return [...text.matchAll(URL_PASSWORD)].map(([, password = '']) => unescaped(password).get('') ?? password);
}

/** Without the line end or the spaces around it. A search for the rest finds the whole as well. */
export function trimmed(bytes: Buffer): Buffer {
  return Buffer.from(
    bytes.toString('latin1').replace(/^[ \t\r\n]+|(?<![ \t\r\n])[ \t\r\n]+$/g, ''),
    'latin1',
  );
}

/** The whole value, and the values in it if it is YAML, JSON, a list of assignments or a URL with a password. */
export function partsOf(bytes: Buffer): Buffer[] {
  const texts = [bytes.toString(), ...yamlLeaves(bytes)];
  const inner = [...texts.slice(1), ...texts.flatMap(assignedIn)];
  const parts = new Set([...inner, ...[...texts, ...inner].flatMap(passwordsIn)]);
  return [bytes, ...[...parts].map((part) => Buffer.from(part))].map(trimmed);
}

/** What `before` had and `after` lacks. Of a part and what contains it, only the part is needed. */
export function retiredParts(before: Buffer, after: Buffer | undefined): Buffer[] {
  const kept = new Set((after ? partsOf(after) : []).map((part) => part.toString('latin1')));
  const isGone = (part: Buffer) => part.length > 0 && !kept.has(part.toString('latin1'));
  const [whole = before, ...inner] = partsOf(before);
  if (!isGone(whole)) return [];
  const gone = distinct(inner.filter(isGone));
  // In a map, everything but the values is syntax or a comment.
  if (gone.some(isSearchable) || (inner.length > 0 && parsedLeaves(before))) return gone;
  if (gone.length > 0) return isSearchable(whole) ? [whole] : gone;
  // In other text a credential can be outside every part that is recognised, so only a comment may have changed.
  const lines = new Set(after && linesOf(after));
  return inner.length > 0 && linesOf(before).every((line) => lines.has(line)) ? [] : [whole];
}

export function isSearchable(value: Buffer): boolean {
  return value.length >= SHORTEST_VALUE;
}

export function distinct(values: Buffer[]): Buffer[] {
  return [...new Map(values.map((value) => [value.toString('latin1'), value])).values()];
}
