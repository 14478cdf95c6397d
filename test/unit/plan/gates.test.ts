import { describe, expect, it } from 'vitest';
import { Digester } from '../../../src/api/digest.ts';
import { OwnerModel, reads } from './owner-model.ts';

const owner = (more = {}) => new OwnerModel([reads('a', more)], { a: 'one' });

describe('an owner rests', () => {
  it.each([
    ['on first sight', () => {}],
    ['after an identical rewrite', (model) => model.write('a', 'one')],
    ['when an unused key changes', (model) => model.write('a', { values: 'one', other: 'x' })],
    ['when an ignored source changes', (model) => model.write('a', 'two', true)],
    ['when its source cannot be read', (model) => model.sources.set('a', 'unreadable')],
    ['when it gains a reference', (model) => (model.write('b', 'new'), model.references.push(reads('b')))],
    [
      'under a new key, if the source is at the recorded version',
      (model) => (model.digester = new Digester(Buffer.alloc(32, 2))),
    ],
  ])('%s', (_, change) => {
    const model = owner();
    change(model);
    expect([model.verdict(), model.verdict(60_000)]).toEqual(['rest', 'rest']);
  });

  it('when a change is undone within the debounce', () => {
    const model = owner();
    model.write('a', 'two');
    expect(model.verdict()).toBe('Debouncing');
    model.write('a', 'one');
    expect(model.verdict(1000)).toBe('rest');
  });

  it('when a passive reference changes or goes', () => {
    const model = owner({ passive: true });
    model.write('a', 'two');
    expect(model.verdict(5000)).toBe('rest');
    model.sources.delete('a');
    expect(model.verdict(5000)).toBe('rest');
  });

  it('when an ignored source is deleted', () => {
    const model = owner();
    model.write('a', 'one', true);
    model.look();
    model.sources.delete('a');
    expect([model.verdict(), model.verdict(60_000)]).toEqual(['rest', 'rest']);
  });

  it('when an optional source appears with no keys', () => {
    const model = new OwnerModel([reads('a', { key: undefined, optional: true })]);
    model.write('a', {});
    expect(model.verdict()).toBe('rest');
  });
});

describe('a change', () => {
  it('is delivered once the debounce has passed since the last one', () => {
    const model = owner();
    model.write('a', 'two');
    model.look();
    model.write('a', 'three');
    expect([model.verdict(1500), model.verdict(1999), model.verdict(1)]).toEqual([
      'Debouncing',
      'Debouncing',
      'deliver',
    ]);
  });

  it('is not held back by metadata writes', () => {
    const model = owner();
    model.write('a', 'two');
    model.look();
    model.write('a', 'two');
    expect(model.verdict(2000)).toBe('deliver');
  });

  it('is delivered at the maximum delay if the source never falls quiet', () => {
    const model = owner();
    const verdicts = Array.from({ length: 31 }, (_, second) => {
      model.write('a', `value ${second}`);
      return model.verdict(1000);
    });
    expect(verdicts.indexOf('deliver')).toBe(30);
  });

  it('waits for a debounce that is longer than the maximum delay', () => {
    const model = owner();
    model.timing.debounce = 60_000;
    model.write('a', 'two');
    expect([model.verdict(), model.verdict(59_000), model.verdict(1000)]).toEqual([
      'Debouncing',
      'Debouncing',
      'deliver',
    ]);
  });

  it('is not held back by a time from a clock that ran ahead', () => {
    const model = owner();
    model.write('a', 'two');
    model.look();
    expect(model.verdict(-3_600_000)).toBe('deliver');
  });

  it('is kept during a hold', () => {
    const model = owner();
    model.timing.hold = true;
    model.write('a', 'two');
    expect([model.verdict(), model.verdict(86_400_000)]).toEqual(['Held', 'Held']);
    model.timing.hold = false;
    expect(model.verdict()).toBe('deliver');
  });

  it('survives the loss of another reference', () => {
    const model = new OwnerModel([reads('a'), reads('b')], { a: 'one', b: 'one' });
    model.write('a', 'two');
    model.look();
    model.references.pop();
    expect(model.verdict(2000)).toBe('deliver');
  });

  it('that is undone after the trigger gets another round, with a new token', () => {
    const model = owner();
    model.write('a', 'two');
    model.look();
    const first = model.look(2000).request.token;
    model.start();
    model.write('a', 'three');
    model.look();
    model.write('a', 'two');
    model.look();
    const second = model.look(2000);
    expect(second.type).toBe('deliver');
    expect(second.request.token).not.toBe(first);
    expect(second.request.startedAt).toBeUndefined();
  });

  it.each([
    ['a new version of the source counts as one', (model) => model.write('a', 'one')],
    ['one that was pending stays so', (model) => (model.write('a', 'two'), model.look())],
  ])('under a new key: %s', (_, change) => {
    const model = owner();
    change(model);
    model.digester = new Digester(Buffer.alloc(32, 2));
    model.look();
    expect(model.verdict(2000)).toBe('deliver');
  });

  it('is known to be a creation only for a source that was never there', () => {
    const model = new OwnerModel([reads('a')]);
    model.write('a', 'one');
    model.look();
    expect(model.status.request.created).toBe(true);
    model.write('a', 'two');
    model.look();
    expect(model.status.request.created).toBeUndefined();
  });
});

describe('a missing source', () => {
  it('blocks if it is required, and is compared as usual on its return', () => {
    const model = owner();
    model.sources.delete('a');
    expect([model.verdict(), model.verdict(2000), model.verdict(600_000)]).toEqual([
      'Debouncing',
      'SourceMissing',
      'SourceMissing',
    ]);
    model.write('a', 'one');
    expect(model.verdict()).toBe('rest');
  });

  it('is told apart from a missing key', () => {
    const model = new OwnerModel([reads('a')], { a: {} });
    expect(model.look().gate.message).toContain('ConfigMap apps/a has no key "values"');
  });

  it('holds back other changes during its grace if it is optional, and then counts as one', () => {
    const model = new OwnerModel([reads('a', { optional: true }), reads('b')], { a: 'one', b: 'one' });
    model.sources.delete('a');
    model.write('b', 'two');
    expect([model.verdict(), model.verdict(29_999), model.verdict(1)]).toEqual([
      'DeleteGrace',
      'DeleteGrace',
      'deliver',
    ]);
  });

  it('is dropped without a trigger if it had been discovered', () => {
    const model = owner({ optional: true, discovered: true });
    model.sources.delete('a');
    expect([model.verdict(), model.verdict(30_000)]).toEqual(['DeleteGrace', 'rest']);
    expect(model.status.references).toEqual([]);
  });
});

it('a person gets one resync for each value of the trigger annotation, without a debounce', () => {
  const model = owner();
  model.trigger = 'please';
  expect(model.look()).toMatchObject({ type: 'deliver', request: { manual: true } });
  model.finish();
  expect(model.verdict()).toBe('rest');
});
