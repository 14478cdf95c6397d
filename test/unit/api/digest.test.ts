import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ABSENT, Digester, EMPTY, encode } from '../../../src/api/digest.ts';

const digester = new Digester(Buffer.alloc(32, 7));
const SOURCE = { kind: 'ConfigMap', namespace: 'apps', name: 'values' } as const;
const RUNS = { seed: 20_300_101, numRuns: 5000 };

function digestOf(content, part = {}, source: any = SOURCE, cluster = '', using = digester) {
  return using.of(using.snapshot(cluster, source, { metadata: { resourceVersion: '1' }, ...content }), part);
}

// Few letters, and those that separators and lengths are made of, so that near misses are common.
const tricky = fc.string({ unit: fc.constantFrom('a', '=', ';', '\0', '\x01'), maxLength: 5 });

describe('the encoding', () => {
  it('can be read back, so no two lists of fields share one', () => {
    const decode = (bytes) => {
      if (bytes.length === 0) return [];
      const end = 4 + bytes.readUInt32BE();
      return [bytes.subarray(4, end), ...decode(bytes.subarray(end))];
    };
    const fields = fc.array(fc.oneof(fc.uint8Array(), tricky).map((field) => Buffer.from(field as string)));
    fc.assert(
      fc.property(fields, (list) => void expect(decode(encode(list))).toEqual(list)),
      RUNS,
    );
  });

  it('gives each content, key and source a digest of its own', () => {
    const seen = new Map();
    const data = fc.dictionary(tricky, tricky, { minKeys: 1, maxKeys: 3 });
    const property = fc.property(data, tricky, tricky, tricky, (values, cluster, namespace, name) => {
      const input = JSON.stringify([Object.entries(values).sort(), cluster, namespace, name]);
      const digest = digestOf({ data: values }, {}, { ...SOURCE, namespace, name }, cluster);
      expect(seen.get(digest) ?? input).toBe(input);
      seen.set(digest, input);
    });
    fc.assert(property, RUNS);
    expect(digestOf({ data: { a: '1;b=2' } })).not.toBe(digestOf({ data: { a: '1', b: '2' } }));
  });
});

describe('a digest', () => {
  it('depends on neither the order of keys nor keys that are not consumed', () => {
    expect(digestOf({ data: { a: '1', b: '2' } })).toBe(digestOf({ data: { b: '2', a: '1' } }));
    expect(digestOf({ data: { a: '1', b: '2' } }, { key: 'a' })).toBe(
      digestOf({ data: { a: '1' } }, { key: 'a' }),
    );
    expect(digestOf({ data: { a: '1', b: '2' } }, { except: ['b'] })).toBe(digestOf({ data: { a: '1' } }));
  });

  it('covers binaryData only for a reader of it', () => {
    const binary = { binaryData: { a: btoa('1') } };
    expect([digestOf(binary), digestOf(binary, { key: 'a' })]).toEqual([EMPTY, ABSENT]);
    expect(digestOf(binary, { binary: true })).toBe(digestOf({ data: { a: '1' } }));
  });

  it('tells an empty value from a missing key', () => {
    expect(digestOf({ data: { a: '' } }, { key: 'a' })).not.toBe(ABSENT);
    expect(digestOf({ data: {} }, { key: 'constructor' })).toBe(ABSENT);
  });

  it('of another key cannot be compared', () => {
    const other = digestOf({ data: { a: '1' } }, {}, SOURCE, '', new Digester(Buffer.alloc(32, 8)));
    const own = digestOf({ data: { a: '1' } });
    expect([digester.canCompare(own), digester.canCompare(other)]).toEqual([true, false]);
    expect(other.split('.')[2]).not.toBe(own.split('.')[2]);
  });
});
