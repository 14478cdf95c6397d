import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { goesApart, place, selectedLabels, slotsOf } from '../../../src/rollout/policy.ts';
import { readPolicies } from '../../../src/rollout/policy-schema.ts';

const read = (text) => readPolicies(parse(text), 'config.yaml');
const POLICIES = read(`
- name: production
  namespaces: [shop, pay]
  selector: { matchLabels: { team: payments } }
  waves:
    - { selector: { matchLabels: { tier: canary } }, soak: 5m }
    - clusterSelector: { matchExpressions: [{ key: region, operator: notin, values: [eu] }] }
      maxUpdate: 25%
  approval: Yes
- { name: edge, clusterSelector: {}, waves: [{ maxUpdate: 2 }], skew: 10m }
`);

describe('a policy', () => {
  it('has defaults, and a last wave for the owners that are left', () => {
    expect(POLICIES).toMatchObject([
      {
        approval: true,
        skew: 3_600_000,
        waves: [{ soak: 300_000 }, { soak: 0, maxUpdate: { percent: 25 } }, { soak: 0 }],
      },
      { approval: false, skew: 600_000, waves: [{ maxUpdate: { count: 2 } }] },
    ]);
    expect(selectedLabels(POLICIES)).toEqual(['team', 'tier', 'region']);
  });

  it.each([
    ['shop', { team: 'payments', tier: 'canary' }, { region: 'us' }, ['production', 0]],
    ['pay', { team: 'payments' }, { region: 'us' }, ['production', 1]],
    ['pay', { team: 'payments' }, { region: 'eu' }, ['production', 2]],
    ['pay', { team: 'payments' }, undefined, ['production', 2]],
    ['pay', { team: 'web' }, {}, ['edge', 0]],
    ['other', { team: 'payments' }, undefined, undefined],
  ])('places an owner in %s with %j in a cluster with %j', (deploysTo, labels, clusterLabels, expected) => {
    const placement = place(POLICIES, { deploysTo, labels, clusterLabels });
    expect(placement && [placement.policy.name, placement.wave]).toEqual(expected);
  });

  it.each([
    [undefined, 9, Infinity],
    [{ count: 2 }, 9, 2],
    [{ percent: 25 }, 11, 2],
    [{ percent: 25 }, 3, 1],
  ])('with maxUpdate %j and %i members, lets %d go at once', (maxUpdate, members, slots) => {
    expect(slotsOf({ maxUpdate }, members)).toBe(slots);
  });

  const window = (fields) =>
    `[{name: a, windows: [${JSON.stringify({ kind: 'allow', schedule: '0 22 * * *', duration: '1h', ...fields })}]}]`;
  it.each([
    ['{name: a}', '', 'write a list of policies'],
    ['[a]', '[0]', 'write a map with the keys name, namespaces'],
    ['[{waves: []}]', '[0].name', 'it is missing; write a name'],
    ['[{Name: a}]', '[0]', 'unknown key "Name"; did you mean "name"?'],
    ['[{name: a}, {name: a}]', '[1].name', 'another policy has this name'],
    ['[{name: a, namespaces: []}]', '[0].namespaces', 'it is empty'],
    ['[{name: a, namespaces: shop}]', '[0].namespaces', 'write a list of namespace names'],
    [
      '[{name: a, selector: {team: x}}]',
      '[0].selector',
      'unknown key "team"; the keys are matchLabels, matchExpressions',
    ],
    ['[{name: a, selector: {matchLabels: {"a b": x}}}]', '[0].selector.matchLabels.a b', 'write a label key'],
    [
      '[{name: a, selector: {matchLabels: {a: [x]}}}]',
      '[0].selector.matchLabels.a',
      'that is not valid; write a label value',
    ],
    [
      '[{name: a, selector: {matchExpressions: [{key: a, operator: In}]}}]',
      '[0].selector.matchExpressions[0].values',
      'write at least one',
    ],
    ['[{name: a, waves: [{soak: 5}]}]', '[0].waves[0].soak', '"5" is not valid; write a duration'],
    [
      '[{name: a, waves: [{maxUpdate: 0}]}]',
      '[0].waves[0].maxUpdate',
      '"0" is not valid; write a number of 1 or more',
    ],
    ['[{name: a, waves: [{maxUpdate: 101%}]}]', '[0].waves[0].maxUpdate', '"101%" is not valid'],
    [
      '[{name: a, waves: [{max-update: 1}]}]',
      '[0].waves[0]',
      'unknown key "max-update"; did you mean "maxUpdate"?',
    ],
    [
      '[{name: a, waves: [{maxUpdate: 1}, {maxUpdate: 5}]}]',
      '[0].waves[0]',
      'it has no selector and takes every owner',
    ],
    ['[{name: a, approval: maybe}]', '[0].approval', '"maybe" is not valid; write true or false'],
    [window({ kind: 'open' }), '[0].windows[0].kind', '"open" is not valid; write one of allow, deny'],
    [
      window({ schedule: '0 0 22 * * 1' }),
      '[0].windows[0].schedule',
      '"0 0 22 * * 1" is not valid; write five cron fields',
    ],
    [window({ schedule: '0 0 30 2 *' }), '[0].windows[0].schedule', '"0 0 30 2 *" is not valid'],
    [window({ duration: '0' }), '[0].windows[0].duration', '"0" is not valid'],
    [window({ timeZone: 'Berlin' }), '[0].windows[0].timeZone', '"Berlin" is not valid; write a time zone'],
    [JSON.stringify(Array(101).fill({})), '', 'there are more than 100 policies'],
  ])('refuses %s', (text, key, message) => {
    expect(() => read(text)).toThrow(`policies${key} in config.yaml: ${message}`);
  });
});

const tiers = (operator: string, ...values: string[]) => ({
  matchExpressions: [{ key: 'tier', operator, values }],
});
const GOLD = { matchLabels: { tier: 'gold' } };

it.each([
  [[{}, { namespaces: ['shop'] }], true],
  [[{ namespaces: ['shop'] }, { namespaces: ['pay'] }, { namespaces: ['pay', 'shop'] }], true],
  [[{ selector: tiers('Exists') }, { selector: GOLD }], true],
  [[{ selector: tiers('In', 'gold', 'iron') }, { selector: GOLD, clusterSelector: GOLD }], true],
  [[{ selector: tiers('NotIn', 'iron') }, { selector: tiers('DoesNotExist') }], true],
  [[{ namespaces: ['shop'] }, {}], false],
  [[{ namespaces: ['shop'] }, { namespaces: ['pay', 'shop'] }], false],
  [[{ selector: GOLD }, { selector: tiers('Exists') }], false],
  [[{ selector: tiers('NotIn', 'iron') }, { selector: tiers('Exists') }], false],
  [[{ clusterSelector: {} }, { selector: GOLD }], false],
])('the last of %j is shadowed: %s', (scopes, isShadowed) => {
  const read = () => readPolicies(scopes.map((scope, index) => ({ name: `p${index}`, ...scope })));
  if (isShadowed) expect(read).toThrow(new RegExp(`^policies\\[${scopes.length - 1}\\] .* is taken by "p`));
  else expect(read()).toHaveLength(scopes.length);
});

it.each([null, '', '~'])('an approval that is left as %j is refused', (approval) => {
  expect(() => readPolicies([{ name: 'prod', approval }])).toThrow(
    /^policies\[0\]\.approval .* it is empty; write true or false/,
  );
});

it.each([
  [undefined, 5, false],
  [2, 2, false],
  [2, 3, true],
  ['50%', 1, false],
  ['50%', 2, true],
])('with maxUpdate %s, %i readers of one wave go apart: %s', (maxUpdate, readers, apart) => {
  const [policy] = readPolicies([{ name: 'prod', waves: [{ maxUpdate }] }]);
  expect(goesApart({ policy, wave: 0 }, { policy, wave: 0 }, readers)).toBe(apart);
});
