// Only its history tells whether a Kustomization applied anything new, and Flux writes that after Ready.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { secret } from '../../../support/cluster/objects.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { recordOf } from '../../../support/scenes/records.ts';
import { type Scene, startScene } from '../../../support/scenes/scene.ts';
import { entryFor, kustomization } from '../../../support/stand-ins/flux/objects.ts';

let scene: Scene;
beforeAll(async () => {
  scene = await startScene();
});
afterAll(() => scene.stop());

async function deploy(substitute = {}) {
  const source = await api.apply(secret(scene.namespace, uniqueName('vars'), { value: 'a' }));
  const manifest = kustomization(scene.namespace, uniqueName('app'), [entryFor(source)]);
  manifest.spec.postBuild.substitute = substitute;
  return (await scene.fluxApp(manifest, source)).settled();
}

describe.concurrent('a Kustomization', () => {
  test('that is resumed has no outcome until its history is written', async () => {
    const app = await deploy();
    await api.patch(app.owner, { spec: { suspend: true } });
    await app.write({ value: 'b' });
    await app.is('Pending/Suspended');

    const history = scene.flux.gates.hold(app.owner, 'acknowledge');
    await api.patch(app.owner, { spec: { suspend: false } });
    await history.reached();
    await scene.caughtUp();
    expect((await recordOf(api, app.owner))!.status.phase).not.toBe('Current');

    history.release();
    await app.delivered('b', 'Current/Applied');
  });

  test('is Applied when it returns to a build that is still in its history', async () => {
    const app = await deploy();
    for (const value of ['b', 'a', 'b']) {
      await app.write({ value });
      await app.delivered(value, 'Current/Applied');
    }
  });

  test('is Unchanged when the variable is overridden', async () => {
    const app = await deploy({ value: 'fixed' });
    await app.write({ value: 'b' });
    await app.is('Current/Unchanged');
    expect(app.history).toEqual(['fixed']);
  });
});
