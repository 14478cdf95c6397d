// Sources that hold one credential are one rollout.
import { beforeAll, describe, expect, test } from 'vitest';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { secret } from '../../../support/cluster/objects.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { valuesOf } from '../../../support/scenes/app.ts';
import { installExternalSecrets, syncFromProvider } from '../../../support/scenes/external-secrets.ts';
import { BROKEN, CANARY_FIRST, under } from '../../../support/scenes/rollout.ts';
import { inScene } from '../../../support/scenes/scene.ts';

const HALTED = 'Blocked/RolloutHalted';

beforeAll(() => installExternalSecrets(api));

async function synced(scene, tier: string, keys = { 'values.yaml': 'db' }, more = {}) {
  const source = await api.apply(secret(scene.namespace, uniqueName(tier), { ...valuesOf('a'), ...more }));
  await syncFromProvider(api, source, keys);
  return scene.release({ source, labels: { tier } });
}

function copyOf(original, annotations) {
  const copy = secret(original.metadata.namespace, uniqueName('copy'), valuesOf('a'));
  return api.create({ ...copy, metadata: { ...copy.metadata, ...annotations } });
}

/** It keeps the marks of a copy. */
function update({ source }, data) {
  return api.patch(source, { data: secret('', '', data).data });
}

async function wrongThenRight(scene, canary, rest) {
  await scene.caughtUp();
  await update(rest, BROKEN);
  expect((await rest.is('Pending/AwaitingWave')).message).toContain(canary.owner.metadata.name);
  await update(canary, BROKEN);
  await rest.is(HALTED);
  await scene.controller.restart();
  await update(rest, valuesOf('c'));
  await rest.is('Pending/AwaitingWave');
  await update(canary, valuesOf('c'));
  await rest.delivered('c');
  expect([canary.history, rest.history]).toEqual([
    ['a', 'bad', 'c'],
    ['a', 'c'],
  ]);
}

describe.concurrent('a bad value stops at the canary, whichever source has it first', () => {
  test.each([
    ['with the same content', {}],
    ['with other content', { host: 'elsewhere' }],
  ])('in Secrets from one provider key, %s', (_, more) =>
    inScene(under(CANARY_FIRST), async (scene) => {
      await wrongThenRight(
        scene,
        await synced(scene, 'canary'),
        await synced(scene, 'rest', undefined, more),
      );
      expect(scene.controller.writes({ resource: 'externalsecrets' })).toEqual([]);
    })(),
  );

  test.each([
    [
      'name',
      ({ namespace, name }) => ({
        annotations: { 'reflector.v1.k8s.emberstack.com/reflects': `${namespace}/${name}` },
      }),
    ],
    ['uid', ({ uid }) => ({ labels: { 'generate.kyverno.io/source-uid': uid } })],
  ])('in a copy that is marked with the %s of its original', (_, marksFor) =>
    inScene(under(CANARY_FIRST), async (scene) => {
      const original = await scene.source();
      const canary = await scene.release({ source: original, labels: { tier: 'canary' } });
      const source = await copyOf(original, marksFor(original.metadata));
      await wrongThenRight(scene, canary, await scene.release({ source, labels: { tier: 'rest' } }));
    })(),
  );

  test(
    'in a Secret that gets its ExternalSecret after its reader is tracked',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = [
        await scene.release({ labels: { tier: 'canary' } }),
        await synced(scene, 'rest'),
      ];
      await syncFromProvider(api, canary.source, { 'values.yaml': 'db' });
      await wrongThenRight(scene, canary, rest);
    }),
  );
});

describe.concurrent('a change waits for no canary of another credential', () => {
  test(
    'also if their Secrets share another key of the provider',
    inScene(under(CANARY_FIRST), async (scene) => {
      await synced(scene, 'canary', { 'values.yaml': 'mail' });
      const rest = await synced(scene, 'rest', { 'values.yaml': 'db', mail: 'mail' }, { mail: 'x' });
      await scene.caughtUp();
      await update(rest, valuesOf('b'));
      expect((await rest.delivered('b')).rollout.turns[0].credentials).toBeUndefined();
    }),
  );
});

test(
  'two records do not show that their sources hold the same',
  inScene(under(CANARY_FIRST), async (scene) => {
    const apps = [await synced(scene, 'canary'), await synced(scene, 'rest')];
    const [one, other] = await Promise.all(
      apps.map(async (app) => (await app.is('Current')).references[0].contents),
    );
    expect(one).toHaveLength(1);
    expect(one).not.toEqual(other);
  }),
);

test(
  'without a policy no producer is read',
  inScene({}, async (scene) => {
    await (await synced(scene, 'any')).rotate('b');
    expect(scene.controller.requests({ resource: 'externalsecrets' })).toEqual([]);
  }),
);
