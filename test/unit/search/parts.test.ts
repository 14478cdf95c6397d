import { describe, expect, test } from 'vitest';
import { readingsOf, withOldParts } from '../../../src/search/old-value.ts';
import { partsOf, retiredParts } from '../../../src/search/parts.ts';

const texts = (parts: Buffer[]) => parts.map(String);

describe('the parts that a change retires', () => {
  test.each([
    ['a password', 'hunter1\n', 'hunter2\n', ['hunter1']],
    ['a password that starts as a comment does', '#hunter1', '#hunter2', ['#hunter1']],
    ['a password with signs', 'a=b;c=d;hunter', 'a=b;c=e;hunter', ['a=b;c=d;hunter']],
    ['a key that is removed', 'hunter1', undefined, ['hunter1']],
    ['only a line end', 'hunter1\n', 'hunter1', []],
    [
      'YAML',
      'db:\n  user: shop-app\n  password: hunter1\n',
      'db:\n  user: shop-app\n  password: hunter2\n',
      ['hunter1'],
    ],
    ['YAML with CRLF', 'a: shop-app\r\nb: "hunter1"\r\n', 'a: shop-app\nb: hunter2\n', ['hunter1']],
    ['YAML that is not plain', 'a:\tb\nkey: "hunter1"\r\n', 'a:\tb\nkey: "hunter2"\r\n', ['hunter1']],
    ['a comment in YAML', 'a: hunter1 # old\n', 'a: hunter1 # new\n', []],
    ['a short value in YAML', 'a: hunter1\nport: 80\n', 'a: hunter1\nport: 81\n', ['80']],
    [
      'JSON',
      '{"user":"shop-app","password":"hunter1"}',
      '{"user":"shop-app","password":"hunter2"}',
      ['hunter1'],
    ],
    [
      'an env file',
      'USER=shop-app\nexport PASSWORD="hunter 1"\n',
      'USER=shop-app\nexport PASSWORD=b\n',
      ['hunter 1'],
    ],
    ['a comment in an env file', '# old\nA=hunter1\nB=2\n', '# new\nA=hunter1\nB=2\nC=3\n', []],
    ['a connection string', 'Server=db;Password=hunter1', 'Server=db;Password=hunter2', ['hunter1']],
    ['a URL', 'postgres://app:hunter%401@db/shop', 'postgres://app:hunter2@db/shop', ['hunter@1']],
    [
      "a URL's path",
      'https://app:hunter1@hook/token1',
      'https://app:hunter1@hook/token2',
      ['https://app:hunter1@hook/token1'],
    ],
  ])('of %s', (_, before, after, expected) => {
    expect(texts(retiredParts(Buffer.from(before), after && Buffer.from(after)))).toEqual(expected);
  });
});

// With a pattern that takes quadratic time, none of these would end within the test's time.
test.each([' ', '://a:', ' a="'])('a megabyte of %j has its whole as its first part', (unit) => {
  const text = `x${unit.repeat(2 ** 20 / unit.length)}x`;
  expect(partsOf(Buffer.from(text))[0]).toHaveLength(text.length);
});

describe('a file with the old value', () => {
  test.each([
    ['as it is', 'hunter2', ['hunter2']],
    ['with a line end', 'hunter2\n', ['hunter2']],
    ['from Notepad', '\ufeffhunter2\r\n\r\n', ['hunter2']],
    ["from cmd's echo", '"hunter2" \r\n', ['"hunter2"', 'hunter2']],
    ['in base64', 'aHVudGVyMgo=\n', ['aHVudGVyMgo=', 'hunter2']],
    ['with a space inside', 'hunter 2\n', ['hunter 2']],
  ])('%s', (_, text, expected) => {
    expect(texts(readingsOf(Buffer.from(text), 'old'))).toEqual(expected);
  });

  test.each([
    ['is empty', Buffer.from('\n')],
    ['is shorter than 6 bytes', Buffer.from('hunte\n')],
    ['is saved as UTF-16', Buffer.from('\ufeffhunter2', 'utf16le')],
    ['is saved as UTF-16', Buffer.from('hunter2', 'utf16le')],
    ['is saved as UTF-16', Buffer.from('hunter2', 'utf16le').swap16()],
    ['is larger than 1 MiB', Buffer.alloc(2 ** 20 + 1, 'hunter2')],
  ])('is refused, unquoted, if it %s', (why, file) => {
    expect(() => readingsOf(file, 'old')).toThrow(`the old value in old ${why}`);
    expect(() => readingsOf(file, 'old')).not.toThrow(/hunte/);
  });
});

test.each([
  ['a password', 'hunter1', 'hunter2', []],
  ['a line of an env file', 'export DB_PASSWORD="hunter1"', 'hunter2', ['hunter1']],
  ['a variable of any name', "DB_PW = 'hunter1'", 'hunter2', ['hunter1']],
  ['base64', 'aHVudGVyMQ==', 'hunter2', []],
  ['a note with a title', '# production\n\nhunter1', 'hunter2', ['hunter1']],
  ['a list', 'hunter0\r\nhunter1', 'hunter2', ['hunter0', 'hunter1']],
  ['a key in PEM', '-----BEGIN KEY-----\naHVudGVyMQ\n-----END KEY-----', 'hunter2', []],
  ['a line of YAML', 'password: hunter1', 'hunter2', ['hunter1']],
  ['a URL', 'postgres://app:hunter1@db/shop', 'hunter2', ['hunter1']],
  ['a values file', 'user: shop-app\r\npassword: hunter1', 'user: shop-app\npassword: hunter2', ['hunter1']],
  [
    'JSON',
    '{"user":"shop-app","password":"hunter1"}',
    '{"user":"shop-app","password":"hunter2"}',
    ['hunter1'],
  ],
  ['a line that the source still has', 'PASSWORD=hunter1', 'password: hunter1', ['hunter1']],
  [
    'an env file whose password the source still has',
    'HOST=db.internal\nPASSWORD=hunter1',
    'hunter1',
    ['db.internal', 'hunter1'],
  ],
])('an old value that is %s is searched for with its parts', (_, old, present, parts) => {
  expect(texts(withOldParts(Buffer.from(old), [Buffer.from(present)]))).toEqual([old, ...parts]);
});

test('an old value with too many values in it is refused', () => {
  const file = Array.from({ length: 201 }, (_, n) => `key${n}: hunter${n}`).join('\n');
  expect(() => withOldParts(Buffer.from(file), [])).toThrow(/^the old value has more than 200 [^\d]*$/);
});
