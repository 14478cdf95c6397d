import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../../support/cluster/api.ts';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { configMap, secret } from '../../../support/cluster/objects.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { valuesOf } from '../../../support/scenes/app.ts';
import { eventOn, recordOf } from '../../../support/scenes/records.ts';
import { inScene, type Scene, startScene } from '../../../support/scenes/scene.ts';
import { BUNDLE, bundleReading } from '../../../support/stand-ins/fleet/objects.ts';

let scene: Scene;
beforeAll(async () => {
  scene = await startScene({ fleet: {}, flags: ['--fleet-strategy=owner'] });
});
afterAll(() => scene.stop());

const bundleOf = ({ metadata }) => ref(BUNDLE, scene.fleet.workspace, metadata.name);

describe.concurrent('what is bumped', () => {
  test('is the GitRepo of the bundle that reads the Secret, once, and no other', async () => {
    const [web, db] = await Promise.all([scene.gitRepo(), scene.gitRepo()]);
    await web.rotate('b');
    await scene.caughtUp();
    expect(web.history).toEqual(['a', 'b']);
    expect(await scene.fleet.bumps(web.target)).toBe(1);
    expect(scene.controller.writes({ name: web.owner.metadata.name })).toMatchObject([
      { resource: 'gitrepos' },
    ]);
    expect(scene.controller.writes({ name: db.owner.metadata.name })).toEqual([]);
    expect(db.history).toEqual(['a']);
    expect((await eventOn(api, web.owner, 'Triggered')).message).toContain(web.source.metadata.name);
  });

  test('is one GitRepo, once, for twenty BundleDeployments that share a Secret', async () => {
    const source = await scene.source();
    const names = Array.from({ length: 20 }, () => uniqueName('shared'));
    const commit = Object.fromEntries(names.map((name) => [name, bundleReading([source])]));
    const repo = await scene.fleet.gitRepo(uniqueName('repo'), commit);
    const apps = names.map((name) => scene.fleetApp(repo, source, scene.fleet.deployment(name)));
    // One wait at a time: twenty that poll together would starve the server.
    for (const app of apps) await app.settled();
    await apps[0].set('b');
    for (const app of apps) await app.delivered('b');
    await scene.caughtUp();
    expect(await scene.fleet.bumps(repo)).toBe(1);
    for (const app of apps) expect(app.history).toEqual(['a', 'b']);
  });

  test('rises by one from the number that it has', async () => {
    const app = await scene.gitRepo({ spec: { forceSyncGeneration: 41 } });
    await app.rotate('b');
    expect(await scene.fleet.bumps(app.target)).toBe(42);
  });

  test.each([
    ['helmOp', 'helmops'],
    ['bundle', 'bundles'],
  ] as const)('is the %s itself where there is no GitRepo', async (create, resource) => {
    const source = await scene.source(configMap);
    const app = await scene
      .fleetApp(await scene.fleet[create](uniqueName('app'), bundleReading([source])), source)
      .settled();
    await app.rotate('b');
    expect(scene.controller.writes({ name: app.owner.metadata.name })).toMatchObject([{ resource }]);
    expect(app.history).toEqual(['a', 'b']);
  });
});

describe.concurrent("a reference's namespace", () => {
  test.each([
    ['namespace', () => ({ namespace: scene.namespace, defaultNamespace: 'elsewhere' })],
    ['defaultNamespace', () => ({ defaultNamespace: scene.namespace })],
  ])("is by default the bundle's %s", async (_, options) => {
    const { name } = (await api.apply(secret(scene.namespace, uniqueName('values'), { custom: 'value: a' })))
      .metadata;
    const bundle = { ...options(), helm: { valuesFrom: [{ secretKeyRef: { name, key: 'custom' } }] } };
    const app = await scene.gitRepo({ source: secret(scene.namespace, name, {}), bundle });
    await app.write({ custom: 'value: a', ...valuesOf('unused') });
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    await app.write({ custom: 'value: b' });
    await app.delivered('b');
  });
});

describe.concurrent('a source in downstreamResources', () => {
  async function deploy(where: Scene) {
    const source = await api.apply(secret(where.fleet.workspace, uniqueName('values'), valuesOf('a')));
    const name = uniqueName('repo');
    const downstreamResources = [{ kind: 'Secret', name: source.metadata.name }];
    const bundle = { ...bundleReading([source]), namespace: where.namespace, downstreamResources };
    return where.fleetApp(await where.fleet.gitRepo(name, { [name]: bundle }), source);
  }

  test('is left to Fleet, which copies it and redeploys', async () => {
    const app = await (await deploy(scene)).running();
    await scene.caughtUp();
    await app.set('b');
    await scene.fleet.releases.deployed(app.owner, { value: 'b' });
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    expect(app.history).toEqual(['a', 'b']);
  });

  test(
    'triggers where that feature of Fleet is off',
    inScene({ fleet: { copies: false } }, async (own) => {
      const app = await (await deploy(own)).settled();
      await app.rotate('b');
      expect(app.triggers).toHaveLength(1);
    }),
  );
});

describe.concurrent('the outcome', () => {
  test('is Deployed only when the agent has installed', async () => {
    const app = await scene.gitRepo();
    const install = scene.fleet.gates.hold(app.owner, 'install');
    await app.set('b');
    await install.reached();
    await scene.caughtUp();
    await app.is('Resyncing');
    install.release();
    await app.delivered('b');
  });

  test.each([
    ['InstallFailed', 'value: hunter2\nbroken: true'],
    ['DeployFailed', 'hunter2'],
  ])("is %s, without Fleet's text, until the values are corrected", async (reason, text) => {
    const app = await scene.gitRepo({ annotations: { 'gitops-resync.io/check-values': 'false' } });
    await app.write({ 'values.yaml': text });
    const status = await app.is(`Failed/${reason}`);
    expect(JSON.stringify((await api.get(app.owner)).status)).toContain('hunter2');
    expect(
      JSON.stringify([status, await eventOn(api, app.owner, reason), scene.controller.logs]),
    ).not.toContain('hunter2');
    await app.rotate('b');
  });

  test('is Failed while git is down, and then the last value is deployed', async () => {
    const app = await scene.gitRepo();
    scene.fleet.git.setReachable(app.target, false);
    await app.set('b');
    await app.is('Failed/JobFailed');
    expect(app.history).toEqual(['a']);
    scene.fleet.git.setReachable(app.target, true);
    await app.rotate('c');
  });

  test('follows a bump of its own when git returns and nothing else changes', async () => {
    const app = await scene.gitRepo();
    scene.fleet.git.setReachable(app.target, false);
    await app.set('b');
    await app.is('Failed/JobFailed');
    scene.fleet.git.setReachable(app.target, true);
    await app.delivered('b');
    expect(app.history).toEqual(['a', 'b']);
  });

  test('takes another round when the source goes back before Fleet confirms', async () => {
    const app = await scene.gitRepo();
    const install = scene.fleet.gates.hold(app.owner, 'install');
    await app.set('b');
    await install.reached();
    await app.set('a');
    await scene.caughtUp();
    install.release();
    await eventually(() => expect(app.history).toEqual(['a', 'b', 'a']));
    await app.is('Current/Deployed');
  });
});

describe.concurrent('a bump waits', () => {
  test('for a running Job, which it would kill', async () => {
    const app = await scene.gitRepo();
    const job = scene.fleet.gates.hold(app.target, 'job');
    const spec = { ...bundleReading([app.source]), resources: [{ name: 'new.yaml', content: '' }] };
    scene.fleet.git.push(app.target, { [app.owner.metadata.name]: spec });
    await job.reached();
    await app.set('b');
    await app.is('Pending/JobRunning');
    expect(app.triggers).toEqual([]);
    job.release();
    await app.delivered('b');
    expect(scene.fleet.git.results(app.target)).not.toContain('killed');
  });

  test('and one that is on its way covers a second change', async () => {
    const app = await scene.gitRepo();
    const job = scene.fleet.gates.hold(app.target, 'job');
    await app.set('b');
    await job.reached();
    await app.set('c');
    await scene.caughtUp();
    job.release();
    await app.delivered('c');
    await scene.caughtUp();
    expect(app.history).toEqual(['a', 'c']);
    expect(await scene.fleet.bumps(app.target)).toBe(1);
  });

  test('while the GitRepo is paused', async () => {
    const app = await scene.gitRepo();
    await api.patch(app.target, { spec: { paused: true } });
    await eventually(async () => (await api.get(app.owner)).spec.paused === true);
    await app.set('b');
    await app.is('Pending/Paused');
    expect(app.triggers).toEqual([]);
    await api.patch(app.target, { spec: { paused: false } });
    await app.delivered('b');
    expect(app.history).toEqual(['a', 'b']);
  });

  test('behind a held rollout, and is not repeated', async () => {
    const app = await scene.gitRepo();
    const rollout = scene.fleet.bundles.holdRollout(bundleOf(app.owner));
    await app.set('b');
    await eventually(async () => (await api.get(app.owner)).spec.stagedOptions.forceSyncGeneration === 1);
    await eventually(async () => (await recordOf(api, app.owner))?.status.reason === 'RolloutHeld');
    rollout.release();
    await app.delivered('b');
    expect(app.triggers).toHaveLength(1);
  });

  test.each(['GitRepo', 'Bundle'])('for a hold on the %s', async (kind) => {
    const annotations = { 'gitops-resync.io/hold': 'true' };
    const app = await scene.gitRepo(kind === 'GitRepo' ? { annotations } : { bundle: { annotations } });
    await app.set('b');
    await app.is('Pending/Held');
    await api.annotate(kind === 'GitRepo' ? app.target : bundleOf(app.owner), {
      'gitops-resync.io/hold': null,
    });
    await app.delivered('b');
  });
});
