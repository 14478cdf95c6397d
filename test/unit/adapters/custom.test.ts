import { describe, expect, test } from 'vitest';
import { custom } from '../../../adapters/custom/index.ts';

const BASE = {
  name: 'reports',
  group: 'example.com',
  kind: 'Report',
  references: [{ kind: 'Secret', name: '$.spec.secret' }],
  trigger: { annotation: 'example.com/run' },
};
const COUNTER = { trigger: { counter: '$.spec.restart.count' } };
const rule = (fields: object) => ({ references: [{ ...BASE.references[0], ...fields }] });

function adapt(definition: object, { metadata = {}, ...object }: any) {
  const [kind] = custom.create({ customAdapters: [{ ...BASE, ...definition }] })[0].owners;
  const full = { ...object, metadata: { name: 'r', namespace: 'ns', generation: 1, ...metadata } };
  const owner: any = { type: kind, name: 'r', namespace: 'ns', state: kind.reduce(full, undefined) };
  return {
    described: kind.describe(owner, undefined),
    step: (request = {}) =>
      kind.step(owner, { token: 'T', memo: {}, isLive: () => true, ...request } as any, undefined),
  };
}

describe('the definition', () => {
  test('may be absent', () => expect(custom.create({ customAdapters: undefined })).toEqual([]));

  test.for([
    [{ referenes: [], references: undefined }, '[0]: unknown key "referenes"; the keys are name, group'],
    [{ group: 'example.com/v1' }, '[0].group: must be an API group without a version'],
    [{ references: [] }, '[0].references: must be a list of references, and not empty'],
    [rule({ kind: 'secret' }), '[0].references[0].kind: must be Secret or ConfigMap, or a JSONPath'],
    [rule({ name: undefined }), '[0].references[0].name: must be a name'],
    [rule({ name: '.spec.secret' }), '[0].references[0].name: must be a name, or a JSONPath'],
    [rule({ name: '$.spec[' }), '[0].references[0].name: is not a valid JSONPath'],
    [rule({ name: '@.name' }), '[0].references[0].name: starts with @, so add "each"'],
    [rule({ key: '$.spec.refs[*].key' }), '[0].references[0].key: must select one value'],
    [{ trigger: undefined }, '[0].trigger: must be a map with the keys annotation, counter'],
    [{ trigger: { annotation: 'a', counter: '$.spec.n' } }, '[0].trigger: must have either'],
    [{ trigger: { annotation: 'a b' } }, '[0].trigger.annotation: must be an annotation key'],
    [{ trigger: { annotation: '$.spec[' } }, '[0].trigger.annotation: is not a valid JSONPath'],
    [
      { trigger: { annotation: '$.spec.pods[*].a' } },
      '[0].trigger.annotation: must be a chain of field names',
    ],
    [
      { trigger: { annotation: '$.metadata.name' } },
      '[0].trigger.annotation: must be a chain of field names',
    ],
    [{ trigger: { counter: '$.spec[' } }, '[0].trigger.counter: is not a valid JSONPath'],
    [{ trigger: { counter: 'spec.n' } }, '[0].trigger.counter: must be a JSONPath such as'],
    [{ trigger: { counter: '$.spec.runs[0]' } }, '[0].trigger.counter: must be a chain of field names'],
    [{ trigger: { counter: '$.status.n' } }, '[0].trigger.counter: must be a chain of field names'],
    [{ confirm: {} }, '[0].confirm: must have "condition", "handled" or both'],
    [{ confirm: { handled: '$..token' } }, '[0].confirm.handled: must select one value'],
  ] as const)('%j is refused with its place and the fix', ([fields, message]) => {
    expect(() => adapt(fields, {})).toThrow(`customAdapters${message}`);
  });

  test.for([
    [BASE, 'customAdapters: must be a list'],
    [[BASE, { ...BASE, kind: 'Other' }], 'customAdapters[1].name: is used twice'],
    [[BASE, { ...BASE, name: 'other' }], 'customAdapters[1].kind: already has an adapter'],
  ] as const)('is checked as a whole (%#)', ([customAdapters, message]) => {
    expect(() => custom.create({ customAdapters })).toThrow(message);
  });
});

describe('references', () => {
  const EACH = rule({
    each: '$.spec.from[*]',
    kind: '@.kind',
    name: '@.name',
    key: '@.key',
    optional: '@.optional',
  });

  test('come from each item, and a bad one is skipped without its value being shown', () => {
    const from = [
      { kind: 'secret', name: 'a', key: 'k' },
      { kind: 'ConfigMap', name: 'b', optional: true },
      { kind: 'Secret' },
      { kind: 'Vault', name: 'c' },
      { kind: 'Secret', name: '../hunter2' },
    ];
    expect(adapt(EACH, { spec: { from } }).described).toEqual({
      references: [
        { kind: 'Secret', namespace: 'ns', name: 'a', key: 'k', declared: true },
        { kind: 'ConfigMap', namespace: 'ns', name: 'b', optional: true, binary: true, declared: true },
      ],
      warnings: [
        'Adapter reports skips a reference (references[0]): @.kind must be Secret or ConfigMap.',
        "Adapter reports skips a reference (references[0]): @.name must be an object's name.",
      ],
    });
  });

  test('may leave the namespace only if the definition says so or the owner has none', () => {
    const other = rule({ namespace: 'other' });
    const declared = (definition: object, metadata = {}) =>
      adapt(definition, { metadata, spec: { secret: 'a' } }).described.references[0].declared;
    expect(declared(other)).toBe(true);
    expect(declared({ ...other, crossNamespace: true })).toBeUndefined();
    expect(declared(other, { namespace: undefined })).toBeUndefined();
  });

  test('of a cluster-scoped owner need a namespace', () => {
    const { described } = adapt({}, { metadata: { namespace: undefined }, spec: { secret: 'a' } });
    expect(described).toEqual({
      references: [],
      warnings: [expect.stringContaining('must give a namespace')],
    });
  });

  test('can be required to opt in', () =>
    expect(adapt({ optIn: true }, {}).described.optIn).toBe('required'));

  test.for([
    ['match', ['aa']],
    ['search', ['aa', 'aab']],
  ] as const)('are filtered by %s without backtracking', ([name, expected]) => {
    // JavaScript's engine would take 2^60 steps on the last name.
    const spec = { pattern: '(a+)+[b]?[^b-]', names: ['aa', 'aab', 'b', `${'a'.repeat(60)}-`] };
    const { references } = adapt(rule({ name: `$.spec.names[?${name}(@, $.spec.pattern)]` }), {
      spec,
    }).described;
    expect(references.map((it) => it.name).filter((it) => name === 'match' || it.length < 9)).toEqual(
      expected,
    );
  });
});

describe('the next step', () => {
  const annotated = { metadata: { annotations: { 'example.com/run': 'T' } } };
  const ready = (status: string, more = {}) => ({
    conditions: [{ type: 'Ready', status, reason: 'Why', ...more }],
  });
  const counted = (count: unknown, status = {}) => ({ spec: { restart: { count } }, status });
  const CONDITION = { confirm: { condition: 'Ready' } };
  const HANDLED = { confirm: { condition: 'Ready', handled: '$.status.handled' } };
  const BY_GENERATION = { ...COUNTER, ...CONDITION };

  /** The step once the trigger was written to `before`, and the object has become `after`. */
  function afterWrite(definition: object, before: object, after: object) {
    const { memo } = adapt(definition, before).step() as any;
    const step: any = adapt(definition, after).step({ memo, written: true });
    // A new memo is stored, and must be enough after a restart.
    return step.memo ? adapt(definition, after).step({ memo: step.memo }) : step;
  }

  test.for([
    [{}, {}, { metadata: { annotations: { 'example.com/run': 'T' } } }],
    [COUNTER, {}, { spec: { restart: { count: 1 } } }],
    [COUNTER, counted(7), { spec: { restart: { count: 8 } } }],
  ])('is first the trigger (%#)', ([definition, object, patch]) => {
    expect(adapt(definition, object).step()).toMatchObject({ action: 'write', patch });
  });

  test('is Blocked by a counter that is no whole number', () => {
    expect(adapt(COUNTER, counted('7')).step()).toMatchObject({
      action: 'blocked',
      reason: 'CounterInvalid',
    });
  });

  test('repeats a write that a crash kept from the server, and no other', () => {
    const { memo } = adapt(COUNTER, counted(7)).step() as any;
    expect(adapt(COUNTER, counted(7)).step({ memo }).action).toBe('write');
    expect(adapt(COUNTER, counted(8)).step({ memo }).action).toBe('done');
  });

  const stale = { status: ready('True', { observedGeneration: 1 }) };
  test.for([
    ['nothing confirms it', {}, {}, annotated, 'done Applied'],
    ['the tool takes the annotation and nothing confirms it', {}, {}, {}, 'done Applied'],
    ['the condition is the old one', CONDITION, stale, { ...annotated, ...stale }, 'progress'],
    [
      'the condition moved',
      CONDITION,
      stale,
      { status: ready('True', { lastTransitionTime: 'now' }) },
      'done Deployed',
    ],
    ['the condition is Unknown', CONDITION, stale, { ...annotated, status: ready('Unknown') }, 'progress'],
    ['the condition is False', CONDITION, stale, { ...annotated, status: ready('False') }, 'failed Why'],
    [
      'the reason is free text',
      CONDITION,
      stale,
      { status: ready('False', { reason: 'a=b' }) },
      'failed ConditionFalse',
    ],
    [
      'another token is echoed',
      HANDLED,
      {},
      { ...annotated, status: { ...ready('True'), handled: 'S' } },
      'progress',
    ],
    ['the token is echoed', HANDLED, stale, { status: { ...ready('True'), handled: 'T' } }, 'done Deployed'],
    ['the token is gone unhandled', HANDLED, {}, stale, 'failed Reverted'],
    ['the generation is not observed', BY_GENERATION, {}, counted(1, stale.status), 'progress'],
    [
      'the generation is observed',
      BY_GENERATION,
      stale,
      counted(1, ready('True', { observedGeneration: 2 })),
      'done Deployed',
    ],
    [
      'the counter is reset',
      BY_GENERATION,
      {},
      counted(0, ready('True', { observedGeneration: 3 })),
      'failed Reverted',
    ],
  ] as const)('when %s', ([, definition, before, after, expected]) => {
    const { action, reason } = afterWrite(definition, before, after);
    expect([action, reason].join(' ').trim()).toBe(expected);
  });
});

describe('a token in the spec', () => {
  const definition = {
    trigger: { annotation: "$.spec.template.metadata.annotations['example.com/resynced']" },
    confirm: { condition: 'Ready' },
  };
  const spec = { template: { metadata: { annotations: { 'example.com/resynced': 'T' } } } };
  const readyAt = (observedGeneration: number) => ({
    observedGeneration,
    conditions: [{ type: 'Ready', status: 'True' }],
  });

  test('is written at its path', () => {
    expect(adapt(definition, {}).step()).toMatchObject({ action: 'write', patch: { spec } });
  });

  test.for([
    ['is not answered by the status from before', { spec, status: readyAt(1) }, {}, { action: 'progress' }],
    ['is answered by the next generation', { spec, status: readyAt(2) }, {}, { reason: 'Deployed' }],
    ['that is taken out again fails', { status: readyAt(3) }, { vanished: true }, { reason: 'Reverted' }],
  ] as const)('%s', ([, object, memo, step]) => {
    const request = { memo: { wrote: 'T', generation: 1, ...memo } };
    expect(adapt(definition, object).step(request)).toMatchObject(step);
  });
});
