// Seeded Helm values, rich in what YAML parsers disagree on.
import { Random } from './random.ts';

const SCALARS = [
  ...[
    'yes',
    'y',
    'on',
    'Off',
    'NO',
    'true',
    'tRUE',
    '~',
    'null',
    'Null',
    'nULL',
    'plain',
    'two words',
    'a#b',
    'a:b',
  ],
  ...[
    '0',
    '-0',
    '7',
    '+7',
    '0755',
    '089',
    '0o17',
    '0x1F',
    '0X1F',
    '0b11',
    '1_000',
    '1__0',
    '22:22',
    '9007199254740993',
  ],
  ...[
    '1.5',
    '1.',
    '.5',
    '1e3',
    '1E+3',
    'e3',
    '.',
    '12e3456',
    '1.10',
    '2001-12-14',
    '2001-12-14T21:59:43Z',
    '1.2.3',
  ],
  ...[
    '"yes"',
    "'0755'",
    '"a\\tb"',
    '"\\u00e9"',
    "'it''s'",
    '""',
    'é✓',
    '!!str 5',
    '{}',
    '[]',
    '[1, on, "x"]',
    '{a: 1, b: no}',
  ],
];
const KEYS = ['a', 'b', 'c', 'db', 'on', 'y', '1', '0x10', '"quoted key"', 'with.dot', 'é'];
const BLOCKS = ['|', '|-', '|+', '>', '>-'];

const PATHS = ['db.password', 'a', 'b.c', 'list[1]', 'list[0].name', 'with\\.dot', 'db.deep.er'];
const CONTENTS = [
  ...[
    'hunter2',
    'true',
    'TRUE',
    'null',
    '0',
    '007',
    '42',
    '-3',
    '1.5',
    'line\n',
    '"quoted"',
    "'42'",
    'a\\,b',
    'back\\slash',
  ],
  ...['{a,b}', '{1,true}', 'p=q', 'x y', 'é✓', 'trailing,', ''],
];

function map(random: Random, depth: number, anchors: string[]): string[] {
  const keys = Array.from({ length: 1 + random.below(4) }, () => random.pick(KEYS));
  const lines = keys.flatMap((key) => entry(random, key, depth, anchors));
  if (anchors.length > 0 && random.chance(0.2)) lines.push(`<<: *${random.pick(anchors)}`);
  return random.chance(0.2) ? ['# A comment.', '', ...lines] : lines;
}

function entry(random: Random, key: string, depth: number, anchors: string[]): string[] {
  const indented = (lines: string[]) => lines.map((line) => line && `  ${line}`);
  const kind = depth > 2 ? 0 : random.below(10);
  if (kind < 5) return [`${key}: ${random.pick(SCALARS)}${random.chance(0.1) ? ' # why' : ''}`];
  if (kind === 5) return [`${key}: ${random.pick(BLOCKS)}`, '  first', '  second', '', '    indented'];
  if (kind === 6) return [`${key}:`, ...Array.from({ length: 2 }, () => `- ${random.pick(SCALARS)}`)];
  const below = indented(map(random, depth + 1, anchors));
  const anchor = random.chance(0.3) ? `x${anchors.push(`x${anchors.length}`) - 1}` : undefined;
  return [`${key}:${anchor ? ` &${anchor}` : ''}`, ...below];
}

export function valuesText(seed: number) {
  const random = new Random(seed, 'values');
  const lines = [...(random.chance(0.1) ? ['---'] : []), ...map(random, 0, [])];
  if (random.chance(0.1)) lines.push('---', 'second: document');
  return `${lines.join(random.chance(0.1) ? '\r\n' : '\n')}${random.chance(0.8) ? '\n' : ''}`;
}

export function targetPathCase(seed: number) {
  const random = new Random(seed, 'targetPath');
  return { targetPath: random.pick(PATHS), content: random.pick(CONTENTS) };
}
