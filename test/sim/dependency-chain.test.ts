import { expect, test } from 'vitest';
import { inScene } from '../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';

async function reconcilesFor(length: number) {
  let count = 0;
  await inScene({ flags: ['--verify', 'off'] }, async (scene) => {
    const source = await scene.source();
    const apps = [];
    for (let link = 0; link < length; link++) {
      const spec = { dependsOn: link > 0 ? [{ name: `link-${link - 1}` }] : undefined };
      apps.push(
        await scene.fluxApp(
          helmRelease(scene.namespace, `link-${link}`, [entryFor(source)], { spec }),
          source,
        ),
      );
    }
    for (const app of apps) await app.running();
    await apps.at(-1).is('Current');
    const reconciles = async () =>
      (await scene.controller.metric('gitops_resync_reconcile_duration_seconds_count'))!;
    const before = await reconciles();
    await apps[0].set('b');
    await apps.at(-1).delivered('b');
    count = (await reconciles()) - before;
    const order = scene.controller.writes({ resource: 'helmreleases' }).map(({ name }) => name);
    expect(order).toEqual(apps.map(({ owner }) => owner.metadata.name));
  })();
  return count;
}

test('a chain of dependencies that is four times as long takes about four times the reconciles', async () => {
  expect(await reconcilesFor(60)).toBeLessThan(4.5 * (await reconcilesFor(15)));
});
