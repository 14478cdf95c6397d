import { generateKeyPairSync } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Needle, needlesIn } from '../../../src/search/forms.ts';

const finds = (value, text, longer = []) =>
  needlesIn(Buffer.from(text), [
    new Needle(
      Buffer.from(value),
      longer.map((each) => Buffer.from(each)),
    ),
  ]).size === 1;

const base64 = (text, alphabet = 'base64') => Buffer.from(text).toString(alphabet);
const wrapped = (text, end) =>
  base64(`${'.'.repeat(50)}${text}${'.'.repeat(60)}`).replace(/.{76}/g, `$&${end}`);
const inUnicode = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
const XML = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

const FORMS = {
  'a longer text': (value) => `password=${value};`,
  'a URL': (value) => `postgres://app:${encodeURIComponent(value)}@db`,
  'a URL with lower-case escapes': (value) =>
    encodeURIComponent(value).replace(/%../g, (it) => it.toLowerCase()),
  'a URL in a URL': (value) => encodeURIComponent(encodeURIComponent(value)),
  'a form': (value) => new URLSearchParams({ value }).toString(),
  JSON: (value) => JSON.stringify({ value }),
  'JSON in JSON in JSON': (value) => JSON.stringify(JSON.stringify(JSON.stringify({ value }))),
  "Go's JSON": (value) => JSON.stringify(value).replace(/[<>&]/g, inUnicode),
  "Python's JSON": (value) => JSON.stringify(value).replace(/[^ -~]/g, inUnicode),
  XML: (value) => `<p>${value.replace(/[&<>"']/g, (sign) => XML[sign])}</p>`,
  "a shell's single quotes": (value) => `'${value.replaceAll("'", "'\\''")}'`,
  "a shell's double quotes": (value) => `"${value.replace(/["$\\`]/g, '\\$&')}"`,
  "Kubernetes' doubled dollars": (value) => value.replaceAll('$', '$$$$'),
  "YAML's single quotes": (value) => stringify({ value }, { defaultStringType: 'QUOTE_SINGLE' }),
  "YAML's double quotes": (value) =>
    stringify({ value }, { defaultStringType: 'QUOTE_DOUBLE', lineWidth: 0, doubleQuotedAsJSON: true }),
  'an indented block with CRLF': (value) => `a:\r\n  b: |\r\n    ${value.replaceAll('\n', '\r\n    ')}\r\n`,
  hex: (value) => Buffer.from(value).toString('hex'),
  'upper-case hex': (value) => Buffer.from(value).toString('hex').toUpperCase(),
  base64: (value) => `a: ${base64(value)}`,
  'base64 at offset 1': (value) => base64(`:${value}`),
  'base64 at offset 2': (value) => base64(`u:${value}!`),
  'URL-safe base64 after a path': (value) => `/cb/x${base64(`u:${value}`, 'base64url')}`,
  'base64 in a URL': (value) => `?auth=${encodeURIComponent(base64(`u:${value}`))}`,
  'wrapped base64': (value) => wrapped(value, '\r\n  '),
  'wrapped base64 in JSON': (value) => JSON.stringify(wrapped(value, '\r\n')),
  'a Docker config in a manifest': (value) =>
    `data:\n  c: ${base64(JSON.stringify({ auth: base64(`u:${value}`) }))}`,
  gzip: (value) => gzipSync(`a=${value}`),
  'gzip in base64, on a line of its own in JSON': (value) => JSON.stringify(`a:\n${base64(gzipSync(value))}`),
  'gzip in base64': (value) => `a: ${base64(gzipSync(JSON.stringify({ value })))}`,
};

const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-521' });
const PEM = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString().trim();

describe.for([
  ['a word', 'hunter1', 'hunter2'],
  ['signs', `p@s/s"w'o\\rd &<$%41>+1`, `p@s/s"w'o\\rd &<$%41>+2`],
  ['only signs', '!#$%&*?!', '!#$%&*?@'],
  ['letters beyond ASCII', 'pässwörd😀1', 'pässwörd😁1'],
  ['a private key', PEM, PEM.replace(/\n(.)(.*\n.*\n-----END)/, '\n.$2')],
])('a value of %s', ([, value, other]) => {
  test.for(Object.entries(FORMS))('is found in %s, and a similar one is not', ([, encode]) => {
    expect([finds(value, encode(value)), finds(value, encode(other))]).toEqual([true, false]);
  });
});

test('a value that is no text is found', () => {
  const value = Buffer.from([0xff, 0xfe, 0, 1, 0x80, 0x41, 0x0a, 0xc3]);
  expect([finds(value, base64(value)), finds(value, base64(value.toReversed()))]).toEqual([true, false]);
});

test('a value with CRLF is found where the line ends are LF', () => {
  expect(finds(PEM.replaceAll('\n', '\r\n'), PEM)).toBe(true);
});

test('a value is found in an archive that is shorter than it', () => {
  const value = 'secret-'.repeat(100);
  expect(finds(value, base64(gzipSync(value)))).toBe(true);
});

describe.for([
  ['a password', 'hunter2!', 'hunter2!2'],
  ['a bundle of keys', PEM, `${PEM}\n${PEM.toLowerCase()}`],
  ['a long text', 'a-1;'.repeat(3000), `${'a-1;'.repeat(3000)}end`],
])('%s that the new value contains', ([, old, longer]) => {
  test('is not found inside the new value', () => {
    expect([longer, base64(longer)].map((text) => finds(old, text, [longer]))).toEqual([false, false]);
  });

  test('is found beside it, and alone', () => {
    expect([`${old} and ${longer}`, JSON.stringify(old)].map((text) => finds(old, text, [longer]))).toEqual([
      true,
      true,
    ]);
  });
});

test('nor is it found inside an escaped new value', () => {
  expect(finds('hunter2!', 'hunter2%212', ['hunter2!2'])).toBe(false);
});

// With a backtracking engine, none of these would end within the test's time.
test.for([
  ['quotes', `${"'".repeat(60)}!`, `${"'".repeat(110)}?`],
  ['escaped quotes', `${'\\"'.repeat(60)}!`, `${'\\\\\\"'.repeat(60)}?`],
  ['spaces and signs', `${' +'.repeat(60)}!`, `${'+'.repeat(400)}?`],
])('a value of many %s is told from a near miss', ([, value, text]) => {
  expect(finds(value, text)).toBe(false);
});

test('a value of 1 MiB is found, and told from one that differs in its last line', () => {
  const value = Array.from({ length: 2 ** 14 }, (_, line) => `${line}`.padEnd(63, 'x')).join('\n');
  expect(finds(value, base64(value))).toBe(true);
  expect(finds(value, JSON.stringify(`${value.slice(0, -1)}y`))).toBe(false);
});

test('an archive that unpacks to more than the limit is not passed over', () => {
  expect(() => finds('hunter2', gzipSync(Buffer.alloc(33 * 2 ** 20)))).toThrow(RangeError);
});
