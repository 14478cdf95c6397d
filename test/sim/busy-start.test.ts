// A new leader that has more to do than it can keep up with.
import { expect, test } from 'vitest';
import { inFaultScene } from '../support/faults/fault-scene.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { now, sleep } from '../support/time.ts';

test.each([
  ['was waiting in its record', 'before the stop'],
  ['came while nobody led', 'before the start'],
  ['comes just after the start', 'after the start'],
])('a change that %s does not queue behind owners that have none', (_, when) =>
  inFaultScene({}, async (scene, proxy) => {
    const { controller, namespace } = scene;
    const [restless, quiet, source] = await Promise.all([scene.source(), scene.source(), scene.source()]);
    const [busy] = await Promise.all(Array.from({ length: 16 }, () => scene.release({ source: restless })));
    await Promise.all(Array.from({ length: 100 }, () => scene.release({ source: quiet })));
    // Lists are in the order of names, so this owner is the last.
    const last = await scene.fluxApp(helmRelease(namespace, 'z', [entryFor(source)]), source);
    await last.settled();

    const flags = ['--debounce', '0'];
    if (when === 'before the stop') {
      await controller.restart({ flags: ['--hold'] });
      await last.set('b');
      await last.is('Pending/Held');
    }
    await controller.stop();
    if (when === 'before the start') await last.set('b');
    proxy.fail({ verb: 'get', resource: 'secrets' }, { type: 'slow', milliseconds: 400 });
    await busy.set('v0');
    await controller.start({ flags });
    const began = now();
    if (when === 'after the start') await last.set('b');
    for (let count = 1; last.triggers.length === 0 && count < 600; count++)
      await Promise.all([busy.set(`v${count}`), sleep(100)]);
    expect(last.triggers[0].at - began).toBeLessThan(5000);
  })(),
);
