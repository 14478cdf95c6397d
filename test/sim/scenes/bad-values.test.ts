import { describe, expect, test } from 'vitest';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { api } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, envKey, tokenOf, workload } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { eventsOf, recordIn } from '../../support/scenes/records.ts';
import { approve, releasesIn, under } from '../../support/scenes/rollout.ts';
import { inScene } from '../../support/scenes/scene.ts';

const BEFORE = 'value: a\ndb: { password: hunter1 }\nlist: [x, z]\nunset: ""';
const SOPS = 'ENC[AES256_GCM,data:hunter2,iv:aXY=,tag:dGFn,type:str]';

async function releaseWithValues(scene, options = {}) {
  const app = await scene.release(options);
  await app.write({ 'values.yaml': BEFORE });
  await scene.flux.releases.deployed(app.owner, { unset: '' });
  await app.is('Current/Deployed');
  return app;
}

describe.concurrent('Helm values', () => {
  test.each([
    ['value: b\npassword: hunter2: x', 'InvalidValues', 'see line 2'],
    ['hunter2', 'InvalidValues', 'see line 1'],
    ['', 'ValuesEmptied', 'had values and now has none'],
    ['# hunter2\n', 'ValuesEmptied', 'had values and now has none'],
    [BEFORE.replace('hunter1', '""'), 'ValuesEmptied', '"" or null'],
    [BEFORE.replace('{ password: hunter1 }', ''), 'ValuesEmptied', '"" or null'],
    [BEFORE.replace('x,', 'null,'), 'ValuesEmptied', '"" or null'],
    [`value: ${SOPS}`, 'ValuesEncrypted', 'ciphertext'],
  ])('%j are blocked as %s, through a restart, until they are corrected', (text, reason, words) =>
    inScene({}, async (scene) => {
      const app = await releaseWithValues(scene);
      await app.write({ 'values.yaml': text });
      const status = await app.is(`Blocked/${reason}`);
      expect(status.message).toContain(words);
      const shown = [status, await eventsOf(api, app.owner), scene.controller.logs];
      expect(JSON.stringify(shown)).not.toMatch(/hunter|password/);
      await scene.controller.restart();
      await api.annotate(app.source, { touched: 'yes' });
      await scene.caughtUp();
      await app.is(`Blocked/${reason}`);
      await app.rotate('c');
      expect(app.history).toEqual(['a', 'a', 'c']);
    })(),
  );

  test.each([
    ['lose a value', 'value: b'],
    ['gain an empty one', `${BEFORE.replace('value: a', 'value: b')}\nmore: ""`],
    ['have a list of another length', BEFORE.replace('value: a', 'value: b').replace('x,', '"", x,')],
  ])('that %s are delivered', (_, text) =>
    inScene({}, async (scene) => {
      const app = await releaseWithValues(scene);
      await app.write({ 'values.yaml': text });
      await app.delivered('b');
    })(),
  );

  test(
    'in a ConfigMap may be set to ""',
    inScene({}, async (scene) => {
      const app = await scene.release({ source: await scene.source(configMap) });
      await app.write({ 'values.yaml': 'value: ""' });
      await app.delivered('');
    }),
  );

  test(
    'that are emptied on purpose go with an approval, or at once for an owner that has the check off',
    inScene(under({}), async (scene) => {
      const [governed] = await releasesIn(scene, 'any');
      const { source } = governed;
      const free = await scene.release({ source });
      const unchecked = await scene.release({
        source,
        annotations: { 'gitops-resync.io/check-values': 'false' },
      });
      await governed.write({ 'values.yaml': '{}' });
      await unchecked.is('Current/Deployed');
      for (const app of [governed, free]) {
        await app.is('Blocked/ValuesEmptied');
        await approve(api, app.owner);
        await app.is('Current/Deployed');
      }
    }),
  );
});

describe.concurrent("a Secret's key", () => {
  const TLS = { 'tls.crt': 'certificate', 'tls.key': 'key', 'ca.crt': '' };
  const oneKey = (source) => envKey(source, 'tls.crt');
  test.each([
    ['is emptied', envFrom, { ...TLS, 'tls.key': '' }, 'ValuesEmptied'],
    ['is left with a line end', envFrom, { ...TLS, 'tls.key': '\n' }, 'ValuesEmptied'],
    ['goes with all the others', envFrom, {}, 'ValuesEmptied'],
    ['is applied undecrypted', oneKey, { ...TLS, 'tls.crt': SOPS }, 'ValuesEncrypted'],
    ['was always empty', envFrom, { ...TLS, 'tls.key': 'new' }, undefined],
    ['is emptied, and is not read', oneKey, { ...TLS, 'tls.crt': 'new', 'tls.key': '' }, undefined],
  ])('that %s', (_, reads, data, reason) =>
    inScene({ flags: ['--workloads'] }, async (scene) => {
      const source = await api.apply(secret(scene.namespace, 'tls', TLS));
      const owner = await api.create(
        workload(DEPLOYMENT, scene.namespace, 'web', { reads: [reads(source)] }),
      );
      await recordIn(api, owner, 'Current');
      await api.apply(secret(scene.namespace, 'tls', data));
      if (!reason) return void (await eventually(async () => Boolean(tokenOf(await api.get(owner)))));
      await recordIn(api, owner, `Blocked/${reason}`);
      expect(tokenOf(await api.get(owner))).toBeUndefined();
    })(),
  );
});
