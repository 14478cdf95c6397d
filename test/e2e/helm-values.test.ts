// Generated values go through the real helm, and through our reading of them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { applyLayer, type Layer } from '../../src/helm/compose.ts';
import { differences } from '../../src/helm/diff.ts';
import { MOST_TOKENS } from '../../src/helm/parse.ts';
import { Unsure, type Values } from '../../src/helm/values.ts';
import { helm } from '../support/chart/chart.ts';
import { Random } from '../support/checker/random.ts';
import { targetPathCase, valuesText } from '../support/checker/values.ts';
import { lacks } from '../support/cluster/binaries.ts';
import { temporaryFolder } from '../support/program/processes.ts';

const seeds = (count: number) => Array.from({ length: count }, (_, seed) => seed);

function ours(layers: Layer[]) {
  try {
    return layers.reduce<Values | undefined>(
      (below, layer) => applyLayer(below, layer, MOST_TOKENS.command),
      undefined,
    );
  } catch (error) {
    if (error instanceof Unsure) return undefined;
    throw error;
  }
}

/** Gives what the expression makes of the files and flags, through JSON as a stored release does. */
async function rendered(
  expression: string,
  files: Record<string, string>,
  flags: (folder: string) => string[] = () => [],
) {
  const folder = temporaryFolder('chart');
  mkdirSync(join(folder, 'templates'));
  const all = {
    ...files,
    'Chart.yaml': 'apiVersion: v2\nname: echo\nversion: 1.0.0\n',
    'templates/echo.yaml': expression,
  };
  for (const [name, text] of Object.entries(all)) writeFileSync(join(folder, name), text);
  const { code, stdout, stderr } = await helm(['template', folder, ...flags(folder)]);
  expect(code, stderr).toBe(0);
  return [...stdout.matchAll(/^echo\d*: (.*)$/gm)].map(([, json]) =>
    JSON.parse(Buffer.from(json, 'base64').toString()),
  );
}

/** The texts that we are sure of, each with how our reading differs from helm's. */
async function readByBoth(texts: string[]) {
  const theirs = await rendered(
    `{{- range until ${texts.length} }}\necho{{ . }}: {{ $.Files.Get (print .) | fromYaml | toJson | b64enc }}\n{{- end }}`,
    { ...texts } as unknown as Record<string, string>,
  );
  return texts.flatMap((text, seed) => {
    const values = ours([{ bytes: Buffer.from(text) }]);
    return values ? { seed, text, wrong: differences(theirs[seed], values) } : [];
  });
}

describe.skipIf(lacks('helm'))('the real helm', () => {
  test('reads 2,000 generated files as we do, and we are sure of nine in ten', async () => {
    const texts = seeds(2000).map(valuesText);
    const sure = await readByBoth(texts);
    expect(sure.filter(({ wrong }) => wrong.length > 0)).toEqual([]);
    expect(sure.length).toBeGreaterThan(1800);
  });

  test('reads tabs in blocks of text as we do, with any line ends', async () => {
    const LINES = [
      '  x',
      '  x',
      '  \tx',
      '  \t',
      '   \tx y',
      '  x\ty\t',
      '',
      '    x',
      ' \tx',
      '\t',
      '  \t# x',
    ];
    const texts = seeds(1500).map((seed) => {
      const random = new Random(seed, 'tabs');
      const header = `a: ${random.pick(['|', '|-', '|+', '>', '>-', '|2', '>2-'])}`;
      const lines = Array.from({ length: 1 + random.below(4) }, () => random.pick(LINES));
      const end = random.pick([[], [''], ['b: 1', '']]);
      return [header, ...lines, ...end].join(random.pick(['\n', '\r\n', '\r']));
    });
    const sure = await readByBoth(texts);
    expect(sure.filter(({ wrong }) => wrong.length > 0)).toEqual([]);
    expect(sure.filter(({ text }) => /^ +\t/m.test(text)).length).toBeGreaterThan(200);
  });

  test('merges files and sets paths as we do', async () => {
    // Each case lives under a key of its own, so that one run serves them all.
    const under = (key: string, text: string) =>
      `${key}:\n${text
        .replace(/\r/g, '')
        .replace(/^---\n|\n---[^]*/g, '')
        .trimEnd()
        .replace(/^(?=.)/gm, '  ')}\n  last: 1\n`;
    const cases = seeds(400).flatMap((seed) => {
      const texts = [seed, seed + 10_000].map((each) => under(`case${seed}`, valuesText(each)));
      const { targetPath, content } = targetPathCase(seed);
      const set = { bytes: Buffer.from(content), targetPath: `case${seed}.${targetPath}` };
      const values = ours([...texts.map((text) => ({ bytes: Buffer.from(text) })), set]);
      // Only the quotes are Flux's own addition to --set.
      return values && !/^["']/.test(content)
        ? { seed, texts, values, flag: `--set=${set.targetPath}=${content}` }
        : [];
    });
    const file = (index: number) => cases.map(({ texts }) => texts[index]).join('');
    const [theirs] = await rendered(
      'echo: {{ .Values | toJson | b64enc }}',
      { first: file(0), second: file(1) },
      (folder) => [
        ...['-f', join(folder, 'first'), '-f', join(folder, 'second')],
        ...cases.map(({ flag }) => flag),
      ],
    );
    const wrong = cases.filter(
      ({ seed, values }) =>
        differences(withoutNulls(theirs[`case${seed}`]), withoutNulls(values[`case${seed}`])).length > 0,
    );
    expect(wrong).toEqual([]);
    expect(cases.length).toBeGreaterThan(200);
  });
});

/** A template may not see the keys that are null, although the release stores them. */
function withoutNulls(value) {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, each]) => (each === null ? [] : [[key, withoutNulls(each)]])),
  );
}
