import { expect, test } from 'vitest';
import { allAre, releasesIn, tier, under } from '../support/scenes/rollout.ts';
import { inScene } from '../support/scenes/scene.ts';
import { sleep } from '../support/time.ts';

const WAVES = { waves: ['one', 'two'].map((name) => ({ ...tier(name), soak: '5s' })) };

test(
  'a policy costs each record at most three more writes, also if the canary is the last to see the change',
  inScene({ ...under(WAVES), quick: false }, async (scene) => {
    const apps = await releasesIn(scene, 'rest', 'rest', 'two', 'two', 'one');
    const free = await scene.release({ source: apps[0].source });
    await sleep(10_000);
    const before = scene.controller.writes({ resource: 'resyncs' }).length;
    await free.rotate('b');
    await allAre(apps, 'Current/Deployed');
    await sleep(10_000);
    const writes = scene.controller.writes({ resource: 'resyncs' }).slice(before);
    const [plain, ...governed] = [free, ...apps].map(
      ({ owner }) => writes.filter(({ name }) => name!.includes(owner.metadata.name)).length,
    );
    expect(plain).toBeGreaterThan(0);
    expect(Math.max(...governed)).toBeLessThanOrEqual(plain + 3);
  }),
);
