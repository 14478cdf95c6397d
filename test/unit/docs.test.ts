import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { ADAPTER_OPTIONS, flagOf, RUN_OPTIONS } from '../../src/config/options.ts';

const ROOT = join(import.meta.dirname, '../..');
const DOCS = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const MANUAL = DOCS.filter((page) => !page.startsWith('docs/development/'));
const read = (page) => readFileSync(join(ROOT, page), 'utf8');

it('the configuration page has a row for every option, with its default', () => {
  const rows = read('docs/configuration.md')
    .split('## Options')[1]
    .split('\n')
    .map((line) => line.split('|'));
  for (const [name, option] of Object.entries<any>({ ...RUN_OPTIONS, ...ADAPTER_OPTIONS })) {
    const row = rows.find((cells) => cells[1]?.includes(`\`--${flagOf(name)}\``));
    expect(row, name).toBeDefined();
    if (option.default === undefined || name.startsWith('notify')) continue;
    expect(row[2], name).toContain({ true: 'on', false: 'off' }[option.default] ?? `\`${option.default}\``);
  }
});

const PAGES = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...DOCS];

it.each(PAGES)('every link in %s leads to a file and a heading that exist', (page) => {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .trim()
      .replaceAll(' ', '-');
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(join(ROOT, target))) return true;
      return (
        anchor !== '' &&
        !read(target)
          .match(/^#+ .*/gm)
          .map(slug)
          .includes(anchor)
      );
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

it('the README lists every page of the manual', () => {
  expect(MANUAL.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

it.each(DOCS)('%s opens with an example', (page) => {
  expect(read(page)).toMatch(/^# .+\n\n```/);
});

it.each(PAGES)('no table cell in %s is a paragraph', (page) => {
  const cells = (read(page).match(/^\|(?! -{3}).*/gm) ?? []).flatMap((line) =>
    line.replace(/\]\(.*?\)|[`[]/g, '').split('|'),
  );
  expect(cells.map((cell) => cell.trim()).filter((cell) => cell.length > 150)).toEqual([]);
});
