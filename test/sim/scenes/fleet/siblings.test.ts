// What a GitRepo's other Bundles, and its other writers, mean for a change to one of them.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Manifest, ref } from '../../../support/cluster/api.ts';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import type { ProxiedRequest } from '../../../support/faults/fault-rules.ts';
import { inFaultScene } from '../../../support/faults/fault-scene.ts';
import { eventOn, eventsOf } from '../../../support/scenes/records.ts';
import { inScene, type Scene, startScene } from '../../../support/scenes/scene.ts';
import { BUNDLE, bundleReading } from '../../../support/stand-ins/fleet/objects.ts';

const HOLD = 'gitops-resync.io/hold';
const strategy = (name: string) => ({ 'gitops-resync.io/fleet-strategy': name });

let scene: Scene;
beforeAll(async () => {
  scene = await startScene({ fleet: {}, flags: ['--fleet-strategy=owner'] });
});
afterAll(() => scene.stop());

/** Two Bundles of one GitRepo. `more` goes into the second one. */
async function pair(annotations = {}, { shared = false, more = {} } = {}) {
  const source = await scene.source();
  const [theirs, name] = [shared ? source : await scene.source(), uniqueName('sibling')];
  const others = { [name]: { ...bundleReading([theirs]), ...more } };
  const app = await scene.gitRepo({ source, annotations, others });
  const sibling = await scene.fleetApp(app.target, theirs, scene.fleet.deployment(name)).settled();
  return { app, sibling, siblingBundle: ref(BUNDLE, scene.fleet.workspace, name) };
}

function setManager(repo: Manifest, manager: string, operation: string) {
  const fieldsV1 = { 'f:spec': { 'f:forceSyncGeneration': {} } };
  const managedFields = [
    { manager, operation, apiVersion: repo.apiVersion, fieldsType: 'FieldsV1', fieldsV1 },
  ];
  return api.patch(repo, { metadata: { managedFields } });
}

describe.concurrent('strategy auto', () => {
  test('raises the number once when every Bundle has the change', async () => {
    const { app, sibling } = await pair(strategy('auto'), { shared: true });
    await Promise.all([app.rotate('b'), sibling.delivered('b')]);
    await scene.caughtUp();
    expect([app.history, sibling.history]).toEqual(Array(2).fill(['a', 'b']));
    expect(await scene.fleet.bumps(app.target)).toBe(1);
    expect(scene.controller.writes({ name: sibling.owner.metadata.name })).toEqual([]);
  });

  test('leaves a sibling without a change alone, and says why it did not raise', async () => {
    const { app, sibling } = await pair(strategy('auto'));
    await app.rotate('b');
    await scene.caughtUp();
    expect([app.history, sibling.history, app.triggers]).toEqual([['a', 'b'], ['a'], []]);
    expect((await eventOn(api, app.owner, 'Triggered')).message).toMatch(
      /sibling-\w+ on cluster local, which has no change/,
    );
  });

  test('leaves a held sibling alone until its hold is lifted', async () => {
    const more = { annotations: { [HOLD]: 'true' } };
    const { app, sibling, siblingBundle } = await pair(strategy('auto'), { shared: true, more });
    await app.rotate('b');
    await sibling.is('Pending/Held');
    expect(sibling.history).toEqual(['a']);
    await api.annotate(siblingBundle, { [HOLD]: null });
    await sibling.delivered('b');
    expect([app.history, sibling.history, app.triggers]).toEqual([['a', 'b'], ['a', 'b'], []]);
  });

  test('does not hurry a sibling with a long debounce of its own', async () => {
    const more = { annotations: { 'gitops-resync.io/debounce': '1h' } };
    const { app, sibling } = await pair(strategy('auto'), { shared: true, more });
    await app.rotate('b');
    await sibling.is('Pending/Debouncing');
    expect(sibling.history).toEqual(['a']);
  });

  test('waits a moment for a sibling, so that one raise serves both', async () => {
    const more = { annotations: { 'gitops-resync.io/debounce': '3s' } };
    const { app, sibling } = await pair(strategy('auto'), { shared: true, more });
    await Promise.all([app.rotate('b'), sibling.delivered('b')]);
    expect([app.history, sibling.history, app.triggers.length]).toEqual([['a', 'b'], ['a', 'b'], 1]);
  });

  test.each([
    ['be read', { verb: 'get', resource: 'bundledeployments' }],
    ['write its record', { verb: 'write', resource: 'resyncs' }],
  ])('does not raise for a sibling that cannot %s, which would then be redeployed twice', (_, request) =>
    inFaultScene({ fleet: {}, flags: ['--fleet', '--fleet-strategy', 'auto'] }, async (own, proxy) => {
      const source = await own.source();
      const app = await own.gitRepo({ source, others: { twin: bundleReading([source]) } });
      const twin = await own.fleetApp(app.target, source, own.fleet.deployment('twin')).settled();
      const isTwins = ({ verb, resource, name }: ProxiedRequest) =>
        verb === request.verb && resource === request.resource && Boolean(name?.includes('twin'));
      const fault = proxy.fail(isTwins, { type: 'status', code: 500 });
      await app.rotate('b');
      await own.controller.restart();
      fault.lift();
      await twin.delivered('b');
      expect([app.history, twin.history]).toEqual(Array(2).fill(['a', 'b']));
    })(),
  );

  test('does not ship a commit that waits for want of polling', async () => {
    const app = await scene.gitRepo({ annotations: strategy('auto'), spec: { disablePolling: true } });
    const unreleased = uniqueName('unreleased');
    scene.fleet.git.push(app.target, { [unreleased]: bundleReading([]) });
    await app.rotate('b');
    await scene.caughtUp();
    expect(await api.find(ref(BUNDLE, scene.fleet.workspace, unreleased))).toBeUndefined();
    expect(app.triggers).toEqual([]);
  });

  test('delivers while git is down, after one raise', async () => {
    const app = await scene.gitRepo({ annotations: strategy('auto') });
    scene.fleet.git.setReachable(app.target, false);
    await app.rotate('b');
    await app.rotate('c');
    expect([app.history, app.triggers.length]).toEqual([['a', 'b', 'c'], 1]);
  });
});

describe.concurrent('strategy owner', () => {
  test('raises nothing while a sibling is held', async () => {
    const { app, sibling, siblingBundle } = await pair(
      {},
      { shared: true, more: { annotations: { [HOLD]: 'true' } } },
    );
    await app.set('b');
    expect((await app.is('Blocked/SiblingHeld')).message).toContain('fleet-strategy: auto');
    await sibling.is('Pending/Held');
    expect(app.triggers).toEqual([]);
    await api.annotate(siblingBundle, { [HOLD]: null });
    await Promise.all([app.delivered('b'), sibling.delivered('b')]);
    expect(app.triggers).toHaveLength(1);
  });

  test.each([
    ['source', {}, (sibling) => api.delete(sibling.source)],
    ['key', {}, (sibling) => sibling.write({ other: '' })],
    [
      'source, and is not tracked',
      { 'gitops-resync.io/enabled': 'false' },
      (sibling) => api.delete(sibling.source),
    ],
  ])('raises nothing while a working sibling lacks its %s', async (_, annotations, remove) => {
    const { app, sibling } = await pair();
    await api.annotate(sibling.owner, annotations);
    await remove(sibling);
    await app.set('b');
    const { message } = await app.is('Blocked/SiblingSourceMissing');
    expect(message).toMatch(new RegExp(`${sibling.source.metadata.name}.*fleet-strategy: auto`));
    expect(app.triggers).toEqual([]);
    await sibling.set('a');
    await app.delivered('b');
  });

  test.each([
    ['fleetagent', 'Apply'],
    ['fleetagent', 'Update'],
  ])('raises no number that %s sets by %s, unless the annotation says so', async (manager, operation) => {
    const app = await scene.gitRepo({ spec: { forceSyncGeneration: 1 } });
    await setManager(app.target, manager, operation);
    await scene.caughtUp();
    await app.set('b');
    expect((await app.is('Blocked/NumberManaged')).message).toMatch(/fleetagent.*fleet-strategy: auto/);
    expect(app.triggers).toEqual([]);
    await api.annotate(app.target, strategy('owner'));
    await app.delivered('b');
  });

  test('raises a number that a person has patched in', async () => {
    const app = await scene.gitRepo({ spec: { forceSyncGeneration: 1 } });
    await setManager(app.target, 'rancher', 'Update');
    await app.rotate('b');
    expect(await scene.fleet.bumps(app.target)).toBe(2);
  });

  test(
    'gives up on a number that is put back, also after a restart, until auto is chosen',
    inScene({ fleet: {}, flags: ['--fleet-strategy=owner'] }, async (own) => {
      const source = await own.source();
      const app = await own.gitRepo({ source, others: { twin: bundleReading([source]) } });
      const twin = await own.fleetApp(app.target, source, own.fleet.deployment('twin')).settled();
      const job = own.fleet.gates.hold(app.target, 'job');
      await app.set('b');
      await Promise.all([job.reached(), app.is('Resyncing'), twin.is('Resyncing')]);
      await api.patch(app.target, { spec: { forceSyncGeneration: null } });
      job.release();
      for (const each of [app, twin])
        expect((await each.is('Failed/Reverted')).message).toContain('fleet-strategy: auto');
      await own.controller.restart();
      await own.caughtUp();
      expect(app.triggers).toHaveLength(1);
      expect(await eventsOf(api, app.owner, 'Flapping')).toEqual([]);
      await api.annotate(app.target, strategy('auto'));
      await Promise.all([app.delivered('b'), twin.delivered('b')]);
      expect(app.triggers).toHaveLength(1);
    }),
  );

  test('tells the GitRepo which source it was raised for, and warns of a commit that may go with it', async () => {
    const app = await scene.gitRepo({ spec: { disablePolling: true } });
    await app.rotate('b');
    const { message } = await eventOn(api, app.target, 'Triggered');
    expect(message).toMatch(
      new RegExp(`${app.source.metadata.name} changed.*any commit.*fleet-strategy: auto`),
    );
  });
});

describe.concurrent.each(['owner', 'deployment'])('readiness, under strategy %s', (name) => {
  const unready = (value: string) => ({ 'values.yaml': `value: ${value}\nunready: true` });

  test(
    'is waited for if it was ready before, also by the correction of a bad value',
    inScene({ fleet: {}, flags: ['--confirm-timeout', '3s', '--fleet-strategy', name] }, async (own) => {
      const app = await own.gitRepo();
      await app.write(unready('b'));
      await app.delivered('b', 'Resyncing/NotReady');
      expect((await app.is('Failed/ConfirmTimeout')).message).toContain('not ready');
      await app.write(unready('c'));
      await app.delivered('c', 'Resyncing/NotReady');
      await api.patchStatus(app.owner, { ready: true });
      expect((await app.is('Current/Deployed')).message).toContain('it is ready');
    }),
  );

  test('is not waited for if it was not, and the record says so', async () => {
    const app = await scene.gitRepo({ annotations: strategy(name) });
    await api.patchStatus(app.owner, { ready: false });
    await app.write(unready('b'));
    await eventually(async () => expect((await app.delivered('b')).message).toContain('not ready before'));
  });
});
