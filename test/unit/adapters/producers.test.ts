import { expect, test } from 'vitest';
import { copiers } from '../../../adapters/copiers/index.ts';
import { certificate } from '../../../adapters/producers/cert-manager.ts';
import { sealedSecret } from '../../../adapters/producers/sealed-secrets.ts';
import { vaultKinds } from '../../../adapters/producers/vault-secrets.ts';
import { reduced, source, viewOf } from './resources.ts';

const [vaultStatic, vaultDynamic] = vaultKinds;
const AT = '2030-01-01T00:00:00Z';
const SPEC = { secretName: 'db', destination: { name: 'db' }, mount: 'kv', path: 'db', refreshAfter: '1m' };

const produce = (type, status) =>
  type.produce(
    reduced(type, { metadata: { namespace: 'shop', name: 'db', generation: 2 }, spec: SPEC, status }),
    viewOf([]),
  );
const condition = (type, status, fields = {}) => ({ type, status, message: 'hunter2', ...fields });
const READY = condition('Ready', 'True', { lastTransitionTime: AT });

test.each([
  ['a Certificate that is ready', certificate, { conditions: [READY] }, []],
  [
    'one that is being issued',
    certificate,
    { conditions: [READY, condition('Issuing', 'True')] },
    ['behind'],
  ],
  ['one whose renewal fails', certificate, { failedIssuanceAttempts: 1, conditions: [READY] }, ['failing']],
  ['one with a newer spec', certificate, { conditions: [{ ...READY, observedGeneration: 1 }] }, ['behind']],
  ['one without a status', certificate, undefined, ['behind']],
  [
    'a SealedSecret that is synced',
    sealedSecret,
    { observedGeneration: 2, conditions: [condition('Synced', 'True')] },
    [],
  ],
  [
    'one that cannot be opened',
    sealedSecret,
    { observedGeneration: 2, conditions: [condition('Synced', 'False')] },
    ['failing'],
  ],
  ['one that was sealed again', sealedSecret, { observedGeneration: 1 }, ['behind']],
  [
    'a VaultStaticSecret that has recovered',
    vaultStatic,
    { lastGeneration: 2, conditions: [condition('SecretSynced', 'False'), READY] },
    [],
  ],
  [
    'one that fails',
    vaultStatic,
    { lastGeneration: 2, conditions: [condition('Ready', 'False')] },
    ['failing'],
  ],
  ['one with another path', vaultStatic, { lastGeneration: 1, conditions: [READY] }, ['behind']],
])('%s', (_, type, status, expected) => {
  const production = produce(type, status);
  expect(production.writes).toEqual([{ kind: 'Secret', namespace: 'shop', name: 'db' }]);
  expect(['failing', 'behind'].filter((trouble) => production[trouble])).toEqual(expected);
  expect(JSON.stringify(production)).not.toContain('hunter2');
});

test('a Certificate is due at its renewal time', () => {
  expect(produce(certificate, { renewalTime: AT }).expiresAt).toBe(Date.parse(AT));
});

test('a VaultStaticSecret has asked Vault no later than its condition says, and a dynamic one generates', () => {
  expect(produce(vaultStatic, { conditions: [READY] }).syncedAt).toBeLessThan(Date.parse(AT));
  expect(produce(vaultDynamic, { conditions: [READY] })).toMatchObject({ generates: {} });
});

const REPLICATOR = 'replicator.v1.mittwald.de';
const ORIGINAL = { namespace: 'shop', name: 'db' };

test.each([
  ['reflector', { 'reflector.v1.k8s.emberstack.com/reflects': 'shop/db' }, ORIGINAL],
  ['reflector', { 'reflector.v1.k8s.emberstack.com/reflects': ' shop/db ' }, ORIGINAL],
  ['reflector', {}, undefined],
  [
    'replicator',
    { [`${REPLICATOR}/replicate-from`]: 'shop/db', [`${REPLICATOR}/replicated-keys`]: 'a,b' },
    { ...ORIGINAL, keys: ['a', 'b'] },
  ],
  [
    'replicator',
    { [`${REPLICATOR}/replicated-from-version`]: '7' },
    { name: source.name, markedWith: [`${REPLICATOR}/replicate-to`, `${REPLICATOR}/replicate-to-matching`] },
  ],
  ['replicator', { [`${REPLICATOR}/replicate-to`]: 'apps' }, undefined],
  ['kyverno', { 'generate.kyverno.io/source-uid': 'uid' }, { uid: 'uid' }],
  ['fluxOperator', { 'fluxcd.controlplane.io/copyFrom': 'shop/db' }, ORIGINAL],
])('the original of what %s has marked with %j', (option, marks, expected) => {
  const [copier] = copiers.flatMap((module) => module.create({ [option]: true })).flatMap((it) => it.copiers);
  expect(copier.marks).toEqual(expect.arrayContaining(Object.keys(marks)));
  expect(copier.originalOf(source, marks)).toEqual(expected);
});
