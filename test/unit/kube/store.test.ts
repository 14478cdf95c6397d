import { expect, it } from 'vitest';
import { Store } from '../../../src/kube/informer/store.ts';

const version = (number, name = 'a'): any => ({
  metadata: { namespace: 'n', name, resourceVersion: String(number) },
});

async function mirrorAt(number) {
  const mirror = new Store<any>({
    reduce: ({ metadata }, previous) => ({
      resourceVersion: metadata.resourceVersion,
      follows: previous?.resourceVersion,
    }),
    onChange() {},
  });
  const relist = (at, ...objects) => mirror.replace(async (visit) => (objects.forEach(visit), String(at)));
  await relist(number, version(number));
  return { mirror, relist, seen: () => mirror.get('n/a')?.resourceVersion };
}

it('never goes back behind an answer while the watch catches up', async () => {
  const { mirror, seen } = await mirrorAt(8);
  mirror.learn(version(10));
  mirror.changed(version(9));
  expect(seen()).toBe('10');
  mirror.changed(version(11));
  expect(seen()).toBe('11');
});

it('does not revive a deleted object from a late answer', async () => {
  const { mirror, seen } = await mirrorAt(1);
  mirror.deleted(version(3));
  mirror.learn(version(2));
  expect(seen()).toBeUndefined();
});

it('hides an object that a read found missing, until it is created again', async () => {
  const { mirror, seen } = await mirrorAt(1);
  mirror.learnMissing('n/a', mirror.get('n/a'));
  expect([seen(), [...mirror.entries()]]).toEqual([undefined, []]);
  mirror.deleted(version(2));
  mirror.changed(version(3));
  expect(seen()).toBe('3');
});

it('passes on the previous state only when no version was skipped', async () => {
  const { mirror, relist } = await mirrorAt(1);
  mirror.changed(version(2));
  await relist(3, version(2));
  expect(mirror.get('n/a').follows).toBe('1');
  await relist(9, version(7));
  expect(mirror.get('n/a').follows).toBeUndefined();
});

it('takes a list for the truth, also after a restore to lower versions', async () => {
  const { mirror, relist, seen } = await mirrorAt(50);
  mirror.learn(version(60));
  mirror.changed(version(51, 'b'));
  await relist(20, version(10));
  expect([seen(), mirror.get('n/b')]).toEqual(['10', undefined]);
});
