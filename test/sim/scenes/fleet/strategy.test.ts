import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../../support/cluster/api.ts';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import type { App } from '../../../support/scenes/app.ts';
import { eventOn } from '../../../support/scenes/records.ts';
import { inScene, type Scene, startScene } from '../../../support/scenes/scene.ts';
import { BUNDLE, bundleReading } from '../../../support/stand-ins/fleet/objects.ts';

let scene: Scene;
beforeAll(async () => {
  scene = await startScene({ fleet: {}, flags: ['--fleet-strategy=owner'] });
});
afterAll(() => scene.stop());

const strategy = (name: string) => ({ 'gitops-resync.io/fleet-strategy': name });

/** A GitRepo with more Bundles, which read nothing. */
async function withBystanders(where: Scene, count: number) {
  const names = Array.from({ length: count }, () => uniqueName('bystander'));
  const app = await where.gitRepo({
    others: Object.fromEntries(names.map((name) => [name, bundleReading([])])),
  });
  const deployments = names.map((name) => where.fleet.deployment(name));
  for (const deployment of deployments) await where.fleet.releases.deployed(deployment);
  const revisions = () =>
    new Set(deployments.map((deployment) => where.fleet.releases.of(deployment).length));
  return { app, revisions };
}

/** Changes the source, and checks that the remedy in the message works. */
async function expectBlockedUntilAuto(app: App, reason: string) {
  await app.set('b');
  const { message } = await app.is(`Blocked/${reason}`);
  expect(message).toMatch(/fleet-strategy.*auto/);
  expect((await eventOn(api, app.owner, reason)).type).toBe('Warning');
  await api.annotate(app.target, strategy('auto'));
  await app.delivered('b');
  expect(app.triggers).toEqual([]);
  expect(app.history).toEqual(['a', 'b']);
  return message;
}

describe.concurrent('strategy owner', () => {
  test('is Blocked by 41 bystanders; with auto, the one Bundle alone redeploys', async () => {
    const { app, revisions } = await withBystanders(scene, 41);
    const message = await expectBlockedUntilAuto(app, 'TooManyBystanders');
    expect(message).toContain('41');
    expect(message).toMatch(/\bowner\b|--fleet-max-bystanders/);
    expect(revisions()).toEqual(new Set([1]));
  });

  test(
    'goes past --fleet-max-bystanders when it is chosen explicitly, and says how many',
    inScene({ fleet: {}, flags: ['--fleet-strategy=owner', '--fleet-max-bystanders', '2'] }, async (own) => {
      const [within, past] = await Promise.all([withBystanders(own, 2), withBystanders(own, 3)]);
      await within.app.rotate('b');
      await past.app.set('b');
      await past.app.is('Blocked/TooManyBystanders');
      await api.annotate(past.app.target, strategy('Owner'));
      await past.app.delivered('b');
      expect((await eventOn(api, past.app.owner, 'Triggered')).message).toMatch(/\s3\s/);
      await eventually(() => expect(past.revisions()).toEqual(new Set([2])));
    }),
  );

  test('is Blocked where a target has a number of its own', async () => {
    const app = await scene.gitRepo({
      bundle: { targets: [{ clusterName: 'local', forceSyncGeneration: 5 }] },
    });
    await expectBlockedUntilAuto(app, 'TargetMasked');
  });

  test.each(['', '^1.2.0', '1.x', '>=1.0.0 <2.0.0'])(
    'is Blocked for a HelmOp with chart version "%s"',
    async (version) => {
      const source = await scene.source();
      const spec = bundleReading([source]);
      const helmOp = await scene.fleet.helmOp(uniqueName('app'), {
        ...spec,
        helm: { ...spec.helm, version },
      });
      const message = await expectBlockedUntilAuto(
        await scene.fleetApp(helmOp, source).settled(),
        'ChartNotPinned',
      );
      expect(message).toMatch(/pin/i);
    },
  );

  test('stays in force, with a Warning, when the annotation is mistyped', async () => {
    const app = await scene.gitRepo({ annotations: strategy('deploymnet') });
    expect((await eventOn(api, app.owner, 'InvalidConfiguration')).message).toContain('deploymnet');
    await app.rotate('b');
    expect(app.triggers).toHaveLength(1);
  });
});

describe.concurrent('strategy deployment', () => {
  const resets = ({ owner }: App, where = scene) => where.controller.writes({ name: owner.metadata.name });

  test(
    'as a flag needs no git, and writes only the status, once for each change',
    inScene({ fleet: {}, flags: ['--fleet-strategy', 'deployment'] }, async (own) => {
      const app = await own.gitRepo();
      own.fleet.git.setReachable(app.target, false);
      await app.rotate('b');
      await app.rotate('c');
      await own.caughtUp();
      const reset = { resource: 'bundledeployments', subresource: 'status' };
      expect(resets(app, own)).toMatchObject([reset, reset]);
      expect(app.history).toEqual(['a', 'b', 'c']);
    }),
  );

  test('waits for a deploy in flight, which may have read the old values', async () => {
    const app = await scene.gitRepo({ annotations: strategy('deployment') });
    const install = scene.fleet.gates.hold(app.owner, 'install');
    await api.patch(app.target, { spec: { forceSyncGeneration: 1 } });
    await install.reached();
    await app.set('b');
    await scene.caughtUp();
    expect(resets(app)).toEqual([]);
    install.release();
    await app.delivered('b');
    expect(app.history).toEqual(['a', 'a', 'b']);
  });

  test('waits for a held rollout, which a reset would release', async () => {
    const app = await scene.gitRepo({ annotations: strategy('deployment') });
    const rollout = scene.fleet.bundles.holdRollout(
      ref(BUNDLE, scene.fleet.workspace, app.owner.metadata.name),
    );
    await api.patch(app.target, { spec: { forceSyncGeneration: 1 } });
    await eventually(async () => (await api.get(app.owner)).spec.stagedOptions.forceSyncGeneration === 1);
    await app.set('b');
    await app.is('Pending/RolloutHeld');
    expect(resets(app)).toEqual([]);
    rollout.release();
    await app.delivered('b');
  });

  test('takes another round when the source goes back before the agent confirms', async () => {
    const app = await scene.gitRepo({ annotations: strategy('deployment') });
    const install = scene.fleet.gates.hold(app.owner, 'install');
    await app.set('b');
    await install.reached();
    await app.set('a');
    await scene.caughtUp();
    install.release();
    await eventually(() => expect(app.history).toEqual(['a', 'b', 'a']));
    await app.is('Current/Deployed');
  });

  test('reports failed installs, and recovers from them', async () => {
    const app = await scene.gitRepo({ annotations: strategy('deployment') });
    for (const value of ['b', 'c']) {
      await app.write({ 'values.yaml': `value: ${value}\nbroken: true` });
      await app.delivered(value, 'Failed/InstallFailed');
    }
    await app.rotate('d');
    expect(app.history).toEqual(['a', 'b', 'c', 'd']);
  });
});
