// A change that waits outlasts every edit of our annotations, as long as the owner still reads it.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import type { App } from '../../support/scenes/app.ts';
import { inScene, type Scene, startScene } from '../../support/scenes/scene.ts';
import { entryFor, kustomization } from '../../support/stand-ins/flux/objects.ts';

const ours = (name: string) => `gitops-resync.io/${name}`;

let scene: Scene;
beforeAll(async () => {
  scene = await startScene();
});
afterAll(() => scene.stop());

/** A held Kustomization that reads a whole Secret, and declares another. */
async function held(where: Scene, annotations: (whole: string, declared: string) => Record<string, string>) {
  const data = { value: 'a', other: 'a', third: 'a' };
  const [source, declared] = await Promise.all(
    ['whole', 'declared'].map((name) => api.apply(secret(where.namespace, uniqueName(name), data))),
  );
  const annotationsFor = (make: typeof annotations) =>
    Object.fromEntries(
      Object.entries(make(`secret/${source.metadata.name}`, `secret/${declared.metadata.name}`)).map(
        ([name, value]) => [ours(name), value],
      ),
    );
  const extras = { annotations: { ...annotationsFor(annotations), [ours('hold')]: 'true' } };
  const app = await where.fluxApp(
    kustomization(where.namespace, uniqueName('app'), [entryFor(source)], extras),
    source,
  );
  await app.settled();
  return {
    app,
    change: (which: 'whole' | 'declared', key: string) =>
      api.patch(which === 'whole' ? source : declared, { data: { [key]: btoa('b') } }),
    edit: (make: typeof annotations) => api.annotate(app.owner, annotationsFor(make)),
    lift: () => api.annotate(app.owner, { [ours('hold')]: null }),
  };
}

async function expectTriggers(where: Scene, app: App, count: number) {
  await eventually(() => expect(app.triggers).toHaveLength(count));
  await where.caughtUp();
  await app.is('Current');
  expect(app.triggers).toHaveLength(count);
}

type Edit = (whole: string, declared: string) => Record<string, string>;
const EDITS: [string, Edit, Edit, 'whole' | 'declared'][] = [
  ['exclude names a first key', () => ({}), (whole) => ({ exclude: `${whole}#other` }), 'whole'],
  [
    'exclude names another key',
    (whole) => ({ exclude: `${whole}#other` }),
    (whole) => ({ exclude: `${whole}#third` }),
    'whole',
  ],
  ['exclude is emptied', (whole) => ({ exclude: `${whole}#other` }), () => ({ exclude: '' }), 'whole'],
  [
    'sources narrows to the key',
    (_, declared) => ({ sources: declared }),
    (_, declared) => ({ sources: `${declared}#value` }),
    'declared',
  ],
  [
    'sources widens from the key',
    (_, declared) => ({ sources: `${declared}#value` }),
    (_, declared) => ({ sources: declared }),
    'declared',
  ],
];

describe.concurrent.each(EDITS)('when %s', (_, before, after, which) => {
  test('a change that is held is delivered once', async () => {
    const { app, change, edit, lift } = await held(scene, before);
    await change(which, 'value');
    await app.is('Pending/Held');
    await edit(after);
    await scene.caughtUp();
    await lift();
    await expectTriggers(scene, app, 1);
  });

  test(
    'a change that the controller was not there to see is delivered once',
    inScene({}, async (own) => {
      const { app, change, edit, lift } = await held(own, before);
      await own.controller.kill();
      await change(which, 'value');
      await edit(after);
      await lift();
      await own.controller.start();
      await expectTriggers(own, app, 1);
    }),
  );

  test('nothing is triggered without a change', async () => {
    const { app, edit, lift } = await held(scene, before);
    await api.annotate(app.source, { touched: 'true' });
    await edit(after);
    await lift();
    await expectTriggers(scene, app, 0);
  });
});

describe.concurrent('a change that is held', () => {
  test('is dropped with the only key that it was in', async () => {
    const { app, change, edit, lift } = await held(scene, (_, declared) => ({
      sources: `${declared}#value`,
    }));
    await change('declared', 'value');
    await app.is('Pending/Held');
    await edit((_, declared) => ({ sources: `${declared}#other` }));
    await lift();
    await expectTriggers(scene, app, 0);
  });

  test('is set aside while its source is ignored, and delivered afterwards', async () => {
    const { app, change, lift } = await held(scene, () => ({}));
    await change('whole', 'value');
    await app.is('Pending/Held');
    await api.annotate(app.source, { [ours('ignore')]: 'true' });
    await app.is('Current');
    await lift();
    await expectTriggers(scene, app, 0);
    await api.annotate(app.source, { [ours('ignore')]: null });
    await expectTriggers(scene, app, 1);
  });
});
