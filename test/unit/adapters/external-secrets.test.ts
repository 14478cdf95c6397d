import { describe, expect, test } from 'vitest';
import { clusterExternalSecret, externalSecret } from '../../../adapters/external-secrets/external-secret.ts';
import { pushSecret } from '../../../adapters/external-secrets/push-secret.ts';
import { clusterSecretStore, secretStore } from '../../../adapters/external-secrets/stores.ts';
import { sharesProviderKey } from '../../../src/adapter.ts';
import { reduced, viewOf } from './resources.ts';

const AT = '2030-01-01T00:00:00Z';
const HOUR = 3_600_000;
const vault = (fields = {}) => ({ vault: { server: 'https://vault', path: 'kv', ...fields } });
const STORES = {
  vault: vault({ auth: { kubernetes: { role: 'shop' } } }),
  'other-team': vault({ server: 'https://vault/', auth: { tokenSecretRef: { name: 'token' } } }),
  'no-mount': vault({ path: undefined }),
  'other-vault': vault({ server: 'https://other' }),
  'other-tenant': vault({ namespace: 'tenant' }),
  aws: { aws: { service: 'SecretsManager', region: 'eu-west-1' } },
  'other-region': { aws: { service: 'SecretsManager', region: 'us-east-1' } },
  fake: { fake: { data: [] } },
  'other-fake': { fake: { data: [] } },
};
const view = viewOf([
  ...Object.entries(STORES).map(([name, provider]) =>
    reduced(secretStore, { metadata: { namespace: 'shop', name, labels: { name } }, spec: { provider } }),
  ),
  reduced(clusterSecretStore, { metadata: { name: 'shared' }, spec: { provider: vault() } }),
]);

const ready = (status: string, fields = {}) => ({ conditions: [{ type: 'Ready', status, ...fields }] });
const SYNCED = {
  refreshTime: AT,
  syncedResourceVersion: '2-a',
  ...ready('True', { reason: 'SecretSynced' }),
};

function make(type, spec = {}, status = {}, metadata = {}) {
  return reduced(type, {
    metadata: { namespace: 'shop', name: 'db', generation: 2, ...metadata },
    spec: { secretStoreRef: { name: 'vault' }, ...spec },
    status: { ...SYNCED, ...status },
  });
}
const produce = (...fields: Parameters<typeof make>) => fields[0].produce(make(...fields), view);
const reading = (remoteRef, name = 'vault', kind = 'SecretStore') => ({
  data: [{ secretKey: 'password', remoteRef, sourceRef: { storeRef: { name, kind } } }],
});

describe('an ExternalSecret', () => {
  test.each([
    [{}, ['Secret/db']],
    [{ name: 'other', creationPolicy: 'Merge' }, ['Secret/other']],
    [{ creationPolicy: 'Orphan' }, ['Secret/db']],
    [{ creationPolicy: 'None' }, []],
    [{ manifest: { apiVersion: 'v1', kind: 'ConfigMap' } }, ['ConfigMap/db']],
    [{ manifest: { apiVersion: 'example.com/v1', kind: 'Report' } }, []],
  ])('with the target %j writes %j', (target, expected) => {
    expect(produce(externalSecret, { target }).writes.map(({ kind, name }) => `${kind}/${name}`)).toEqual(
      expected,
    );
  });

  test.each([
    ['the same key', reading({ key: 'db' }), true],
    ['the same property', reading({ key: 'db', property: 'password' }), true],
    ['another property', reading({ key: 'db', property: 'user' }), false],
    ['another key', reading({ key: 'mail' }), false],
    ['the key with its mount', reading({ key: 'kv/data/db' }), true],
    ['it through a store without a mount', reading({ key: 'kv/db' }, 'no-mount'), true],
    ['it with other credentials', reading({ key: 'db' }, 'other-team'), true],
    ['it through a ClusterSecretStore', reading({ key: 'db' }, 'shared', 'ClusterSecretStore'), true],
    ['it on another server', reading({ key: 'db' }, 'other-vault'), false],
    ["it in another of Vault's namespaces", reading({ key: 'db' }, 'other-tenant'), false],
    ['all its fields', { dataFrom: [{ extract: { key: 'db' } }] }, true],
    ['a pattern that fits', { dataFrom: [{ find: { name: { regexp: '^d' } } }] }, true],
    ['a pattern that does not', { dataFrom: [{ find: { name: { regexp: '^mail' } } }] }, false],
    ['tags, which we cannot see', { dataFrom: [{ find: { tags: { team: 'shop' } } }] }, true],
  ])('that reads %s', (_, spec, expected) => {
    const [[own], [other]] = [reading({ key: 'db', property: 'password' }), spec].map(
      (each) => produce(externalSecret, each).syncs,
    );
    expect([sharesProviderKey(own, other), sharesProviderKey(other, own)]).toEqual([expected, expected]);
  });

  test.each([
    ['aws', 'other-region'],
    ['fake', 'other-fake'],
  ])('shares none between the stores %s and %s', (...stores) => {
    const [[own], [other]] = stores.map(
      (store) => produce(externalSecret, reading({ key: 'db' }, store)).syncs,
    );
    expect(sharesProviderKey(own, other)).toBe(false);
  });

  test.each([
    ['as it is', {}, undefined, 'password'],
    ['decoded', { decodingStrategy: 'Base64' }, undefined, undefined],
    ['for its tags', { metadataPolicy: 'Fetch' }, undefined, undefined],
    ['into a template', {}, { data: { url: '{{ .password }}' } }, undefined],
    ['beside a template', {}, { mergePolicy: 'Merge', data: { url: '{{ .password }}' } }, 'password'],
    ['under a template', {}, { mergePolicy: 'Merge', data: { password: '{{ .password }}!' } }, undefined],
  ])('that reads an entry %s', (_, fields, template, verbatimIn) => {
    const spec = { ...reading({ key: 'db', ...fields }), target: { template } };
    expect(produce(externalSecret, spec).syncs[0].verbatimIn).toBe(verbatimIn);
  });

  test.each([
    ['AWSCURRENT', false],
    ['3', true],
  ])('that asks for version %s is pinned: %s', (version, pinned) => {
    expect(produce(externalSecret, reading({ key: 'db', version })).syncs[0].pinned).toBe(pinned);
  });

  const due = Date.parse(AT) + HOUR;
  test.each([
    ['has synced', {}, {}, due, []],
    [
      'has never synced',
      {},
      { refreshTime: null, syncedResourceVersion: undefined },
      undefined,
      ['NotSynced'],
    ],
    ['has a newer spec', {}, { syncedResourceVersion: '1-a' }, undefined, ['NotSynced']],
    ['fails', {}, ready('False', { message: 'hunter2' }), undefined, ['SyncFailing']],
    [
      'found no target to merge into',
      {},
      ready('True', { reason: 'SecretMissing' }),
      due,
      ['NothingWritten'],
    ],
    [
      'found no entry',
      {},
      ready('True', { message: 'secret retained due to DeletionPolicy=Retain' }),
      due,
      ['NothingWritten'],
    ],
    ['is OnChange', { refreshPolicy: 'OnChange', refreshInterval: '0s' }, {}, Infinity, []],
    ['is CreatedOnce', { refreshPolicy: 'CreatedOnce' }, {}, Infinity, ['SyncIgnored']],
    ['has an interval of 0', { refreshInterval: '0s' }, {}, Infinity, ['SyncIgnored']],
    [
      'has an immutable target',
      { target: { immutable: true } },
      {},
      due,
      ['ImmutableTarget', 'ImmutableTarget'],
    ],
  ])('that %s', (_, spec, status, dueAt, reasons) => {
    const production = produce(externalSecret, spec, status);
    const { failing, behind, frozen, unforceable } = production;
    expect([
      production.dueAt,
      [failing, behind, frozen, unforceable].flatMap((it) => it?.reason ?? []),
    ]).toEqual([dueAt, reasons]);
    expect(JSON.stringify(production)).not.toContain('hunter2');
  });

  test.each([
    ['Password', undefined],
    ['Grafana', 120_000],
  ])('with a %s generator makes a new credential', (kind, revokesAfter) => {
    const { generates } = produce(externalSecret, { dataFrom: [{ sourceRef: { generatorRef: { kind } } }] });
    expect(generates).toEqual({ revokesAfter });
  });

  test('reads the sources of its templates', () => {
    const templateFrom = [
      { secret: { name: 'a', items: [{ key: 'k' }] } },
      { configMap: { name: 'b' } },
      { literal: 'c' },
    ];
    expect(produce(externalSecret, { target: { template: { templateFrom } } }).reads).toEqual([
      { kind: 'Secret', namespace: 'shop', name: 'a', key: 'k' },
      { kind: 'ConfigMap', namespace: 'shop', name: 'b' },
    ]);
  });

  test('of a ClusterExternalSecret names it, and that names its namespaces', () => {
    const ownerReferences = [{ kind: 'ClusterExternalSecret', name: 'all' }];
    expect(produce(externalSecret, {}, {}, { ownerReferences }).parent).toMatchObject({
      namespace: '',
      name: 'all',
    });
    expect(produce(clusterExternalSecret, {}, { provisionedNamespaces: ['shop'] }).provisions).toEqual([
      'shop',
    ]);
  });

  const failed = (lastTransitionTime) => ready('False', { lastTransitionTime });
  test.each([
    ['nothing', {}, {}, undefined],
    ['only a later time', {}, { refreshTime: '2031-01-01T00:00:00Z' }, undefined],
    ['another synced version', {}, { syncedResourceVersion: '2-b' }, 'synced'],
    ['a failure', {}, failed('1'), 'failed'],
    ['the failure from before', failed('1'), failed('1'), undefined],
    ['a recovery', failed('1'), { syncedResourceVersion: '2-b' }, 'synced'],
  ])('that is forced, and then shows %s', (_, asked, now, expected) => {
    expect(externalSecret.force.outcome(make(externalSecret, {}, asked), make(externalSecret, {}, now))).toBe(
      expected,
    );
  });
});

describe('a PushSecret', () => {
  const PUSH = {
    secretStoreRefs: [{ name: 'vault' }],
    selector: { secret: { name: 'origin' } },
    data: [{ match: { secretKey: 'password', remoteRef: { remoteKey: 'db' } } }],
  };

  test.each([
    ['a store by name', {}, true],
    [
      'stores by label',
      { secretStoreRefs: [{ labelSelector: { matchLabels: { name: 'other-team' } } }] },
      true,
    ],
    ['another store', { secretStoreRefs: [{ name: 'aws' }] }, false],
    ['every key, each to an entry of its own', { data: [], dataTo: [{}] }, true],
  ])('with %s', (_, spec, expected) => {
    const [read] = produce(externalSecret, reading({ key: 'db' })).syncs;
    const { pushes, reads } = produce(pushSecret, { ...PUSH, ...spec });
    expect(pushes.map((push) => sharesProviderKey(push, read))).toEqual([expected]);
    expect(reads).toEqual([{ kind: 'Secret', namespace: 'shop', name: 'origin' }]);
  });

  test('that keeps an existing entry cannot be forced', () => {
    expect(produce(pushSecret, { ...PUSH, updatePolicy: 'IfNotExists' }).unforceable.reason).toBe(
      'NothingWritten',
    );
  });
});
