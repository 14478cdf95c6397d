import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseDuration } from '../../src/adapter.ts';
import { readSettings } from '../../src/api/annotations.ts';
import { parseReferences } from '../../src/api/references.ts';
import { LineSplitter } from '../../src/kube/informer/lines.ts';

const RUNS = { seed: 20_300_101, numRuns: 5000 };
const soup = (...pieces) =>
  fc.oneof(fc.string({ unit: fc.constantFrom(...pieces), size: 'medium' }), fc.string({ unit: 'binary' }));

describe('durations', () => {
  it.each([
    ['0', 0],
    ['500ms', 500],
    ['1m30s', 90_000],
    ['1.5h', 5_400_000],
    ['.5s', 500],
    [' 2s ', 2000],
    ['1000us', 1],
  ])('reads "%s"', (text, milliseconds) => {
    expect(parseDuration(text)).toBe(milliseconds);
  });

  it.each(['', '10', 's', '-1s', '1d', '1 s', '1s2', '1e3s', '1,5s', '.s', '9999999999h'])(
    'rejects "%s"',
    (text) => {
      expect(parseDuration(text)).toBeUndefined();
    },
  );

  it('adds up any terms', () => {
    const term = fc.tuple(
      fc.nat(9999),
      fc.constantFrom(['ms', 1], ['s', 1000], ['m', 60_000], ['h', 3_600_000]),
    );
    const property = fc.property(fc.array(term, { minLength: 1 }), (terms) => {
      const total = terms.reduce((sum, [count, [, unit]]) => sum + count * unit, 0);
      expect(parseDuration(terms.map(([count, [unit]]) => count + unit).join(''))).toBe(total);
    });
    fc.assert(property, RUNS);
  });

  it('gives a usable number or nothing for any text', () => {
    const property = fc.property(soup('0', '9', '.', 's', 'm', 'h', 'n', '-', '+', ' ', 'e'), (text) => {
      const result = parseDuration(text);
      return result === undefined || (Number.isFinite(result) && result >= 0);
    });
    fc.assert(property, RUNS);
  });

  it('refuses an annotation-sized number without backtracking for ever', () => {
    expect(parseDuration('1'.repeat(256 * 1024))).toBeUndefined();
  });
});

describe('references', () => {
  it('reads every spelling', () => {
    expect(parseReferences('Secret/a,CM/b#k.yaml\n  configmaps/other/c , ', 'own').valid).toEqual([
      { kind: 'Secret', namespace: 'own', name: 'a' },
      { kind: 'ConfigMap', namespace: 'own', name: 'b', key: 'k.yaml' },
      { kind: 'ConfigMap', namespace: 'other', name: 'c' },
    ]);
  });

  it.each([
    'a',
    'secret',
    'secret/',
    'pod/a',
    'secret/a/b/c',
    'secret/..',
    'secret/A',
    'secret/a#',
    'secret/a#b#c',
    'secret//a',
  ])('rejects "%s" and keeps its neighbours', (entry) => {
    expect(parseReferences(`secret/x ${entry} secret/y`, 'own')).toMatchObject({
      valid: [{ name: 'x' }, { name: 'y' }],
      invalid: [entry],
    });
  });

  it('accounts for every entry of any text, and accepts only what is safe in a URL', () => {
    const property = fc.property(
      soup('secret/', 'cm/', 'a', 'b', '/', '#', ',', ' ', '\n', '.', '-', '?', '%'),
      (text) => {
        const { valid, invalid } = parseReferences(text, 'own');
        expect(valid.length + invalid.length).toBe(text.match(/[^\s,]+/g)?.length ?? 0);
        for (const { namespace, name } of valid)
          expect(`${namespace}/${name}`).toMatch(/^\w[\w-]*\/\w[\w.-]*$/);
      },
    );
    fc.assert(property, RUNS);
  });

  it('turns any annotation into a setting or a short warning', () => {
    const name = fc.constantFrom('enabled', 'hold', 'debounce', 'min-interval', 'mode', 'typo');
    const property = fc.property(name, soup('true', 'FALSE', '1', 's', ' ', 'on'), (key, value) => {
      const { warnings, adapter, sources, exclude, ...rest } = readSettings({ [key]: value }, 'own', {
        mode: ['on'],
      });
      const settings = Object.values({ ...rest, ...adapter }).filter((setting) => setting !== undefined);
      expect(settings.length + warnings.length).toBe(1);
      expect(warnings.join('').length).toBeLessThan(250);
    });
    fc.assert(property, RUNS);
  });
});

describe('the watch stream', () => {
  it('yields the same events wherever it is cut, also inside a character', () => {
    const events = fc.array(fc.string({ unit: 'binary' }).map((text) => JSON.stringify({ text })));
    const property = fc.property(
      events,
      fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 }),
      (lines, sizes) => {
        const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(''));
        const splitter = new LineSplitter(1000);
        const received = [];
        for (let at = 0, i = 0; at < bytes.length; at += sizes[i++ % sizes.length]) {
          received.push(...splitter.push(bytes.subarray(at, at + sizes[i % sizes.length])));
        }
        expect(received).toEqual(lines);
      },
    );
    fc.assert(property, RUNS);
  });

  it('yields nothing of a line that is cut off', () => {
    expect([...new LineSplitter(1000).push(Buffer.from('{"a":1}\n{"b":'))]).toEqual(['{"a":1}']);
  });
});
