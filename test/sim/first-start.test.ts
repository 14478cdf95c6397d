// A first start with many owners. The simulated server's cache is always as old as a request allows.
import { expect, test } from 'vitest';
import { expectDeliveredOnce, inFaultScene } from '../support/faults/fault-scene.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';

const OWNERS = 200;

async function startWithMany(scene) {
  await scene.controller.stop();
  const create = async (_, index) => {
    const source = await scene.source();
    const owner = helmRelease(scene.namespace, `app-${index}`, [entryFor(source)]);
    return (await scene.fluxApp(owner, source)).running();
  };
  const apps = await Promise.all(Array.from({ length: OWNERS }, create));
  await scene.controller.start();
  await Promise.all(apps.map((app) => app.is('Current')));
  return apps;
}

const isCached = ({ uri }) => uri.includes('resourceVersion=');

test(
  "a first start reads each source once, and never from the server's cache",
  inFaultScene({ flags: ['--verify', 'off'] }, async (scene) => {
    const apps = await startWithMany(scene);
    await scene.caughtUp();
    const readsOf = ({ source }) => scene.controller.requests({ verb: 'get', name: source.metadata.name });
    expect(apps.map((app) => readsOf(app).length)).toEqual(Array(OWNERS).fill(1));
    expect(apps.flatMap(readsOf).filter(isCached)).toEqual([]);

    await apps[0].set('b');
    await expectDeliveredOnce(scene, apps[0], 'b');
    expect(readsOf(apps[0]).map(isCached)).toEqual([false, false]);
    expect(apps.flatMap((app) => app.triggers)).toHaveLength(1);
  }),
);

test(
  'an owner that is newer than the watch of its source is not baselined on what a cache holds',
  inFaultScene({}, async (scene, proxy) => {
    const [first] = await startWithMany(scene);
    const [watch] = proxy.watches({ resource: 'secrets' });
    watch.stall();
    await first.set('b');
    const second = await scene.release({ source: first.source });
    watch.drop();
    await expectDeliveredOnce(scene, first, 'b');
    expect(second.triggers).toEqual([]);
  }),
);
