import { describe, expect, test } from 'vitest';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { until } from '../../support/eventually.ts';
import { argumentFor, commandsOf, rule } from '../../support/program/commands.ts';
import { runProgram } from '../../support/program/program.ts';
import { startReceiver } from '../../support/program/webhook-receiver.ts';
import { twoWaves, withPods } from '../../support/scenes/canary.ts';
import { allAre, BROKEN, CANARY_FIRST, releasesIn, tier, under } from '../../support/scenes/rollout.ts';
import { inScene, type Scene } from '../../support/scenes/scene.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { entryFor } from '../../support/stand-ins/flux/objects.ts';

const WAVES = [{ ...tier('canary'), soak: '1s' }, { maxUpdate: '50%' }];
const withLease = (policy: object) => ({
  ...under(policy),
  flags: ['--leader-elect', '--notify-secret', 'hook'],
});

/** The commands take the policy from the Lease. */
function commandsFor({ namespace, controller }: Scene, user?) {
  return commandsOf({ user, namespace, flags: ['--controller-namespace', controller.namespace] });
}

describe.concurrent('a rollout', () => {
  test(
    'is not begun by a `rotate` that does not know the policy, as no Lease tells it',
    inScene(under({ waves: WAVES }), async (scene) => {
      const source = await scene.source();
      const canary = await scene.release({ source, labels: { tier: 'canary' } });
      await allAre([canary], 'Current');
      const rotate = (...args) =>
        commandsFor(scene)('rotate', argumentFor(source), '--namespaces', scene.namespace, ...args);
      for (const command of [[], ['--', 'false']])
        expect(await rotate('--timeout=5s', ...command)).toMatchObject({
          code: 4,
          stdout: expect.stringMatching(/Nothing was changed\. Policy "prod": [^]*--policies/),
        });
      const told = await rotate(
        '--dry-run',
        '--policies',
        under({ waves: WAVES }).env.GITOPS_RESYNC_POLICIES,
      );
      expect(told).toMatchObject({ code: 0, stdout: expect.not.stringContaining('--policies') });
    }),
  );

  test(
    'is approved only for the named source, without its soak, in the name of the approver',
    inScene(
      withLease({ waves: [tier('empty'), { ...tier('canary'), soak: '1h' }], approval: true }),
      async (scene) => {
        const [db, other] = await Promise.all([scene.source(), scene.source()]);
        const valuesFrom = [entryFor(db), entryFor(other)];
        const [canary, rest, both] = await Promise.all([
          scene.release({ source: db, labels: { tier: 'canary' } }),
          scene.release({ source: db, labels: { tier: 'rest' } }),
          scene.release({ source: other, labels: { tier: 'rest' }, spec: { valuesFrom } }),
          scene.release({ labels: { tier: 'empty' } }),
        ]);
        await Promise.all([canary.set('b'), both.set('c')]);
        await allAre([canary, rest, both], 'Blocked/AwaitingApproval');
        const user = await cluster.createUser();
        const [cli, source] = [commandsFor(scene, user), argumentFor(db)];
        expect((await cli('status', source)).stdout).toMatch(/^ +1( +0){6} +\(skipped/m);

        const { code, stderr } = await cli('approve', source, '--no-soak', '--wait');
        expect([code, stderr]).toEqual([
          2,
          expect.stringMatching(`Blocked: HelmRelease \\S+/${both.owner.metadata.name}$`),
        ]);
        expect([canary, rest, both].map(({ history }) => history)).toEqual([['a', 'b'], ['a', 'b'], ['a']]);
        expect((await cli('history', source)).stdout).toContain(
          `by ${user.name} (as told by the command, not proven)`,
        );
      },
    ),
  );

  test(
    'is approved once for the whole chain, which approve --wait waits for',
    withPods(
      { approval: true, soak: '1h', flags: ['--workloads', '--leader-elect'] },
      async (scene, pods) => {
        const apps = await twoWaves(scene, 'tracked');
        await apps[0].set('b');
        await allAre(apps, 'Blocked/AwaitingApproval');
        const args = [argumentFor(apps[0].source), '--now', '--no-soak', '--wait'];
        const { code, stderr } = await commandsFor(scene)('approve', ...args);
        expect(code, stderr).toBe(0);
        expect(pods.runs.filter(({ password, endedAt }) => password === 'b' && endedAt)).toHaveLength(2);
      },
    ),
  );

  test.each([
    [1, 'SiblingGated', 0],
    [2, 'Raise', 1],
  ])('of two Fleet siblings with maxUpdate %i is what why forecasts: %s', (maxUpdate, reason, raises) =>
    inScene({ ...withLease({ waves: [{ maxUpdate }] }), fleet: {}, quick: false }, async (scene) => {
      const [source, name, labels] = [await scene.source(), uniqueName('sibling'), { tier: 'rest' }];
      const others = { [name]: { ...bundleReading([source]), labels } };
      const app = await scene.gitRepo({ source, bundle: { labels }, others });
      const sibling = await scene.fleetApp(app.target, source, scene.fleet.deployment(name)).settled();
      const { json } = await commandsFor(scene)('why', argumentFor(source), '-o', 'json');
      expect(json.items[0].triggers.map(({ forecast }) => forecast.reason)).toEqual([reason, reason]);
      await app.rotate('b');
      await sibling.delivered('b');
      expect(await scene.fleet.bumps(app.target)).toBe(raises);
    })(),
  );

  test(
    'ends status --wait when it halts, although a member is still held',
    inScene(withLease(CANARY_FIRST), async (scene) => {
      const [canary, , held] = await releasesIn(scene, 'canary', 'rest', 'rest');
      await api.annotate(held.owner, { 'gitops-resync.io/hold': 'true' });
      await canary.write(BROKEN);
      const { code, stdout } = await commandsFor(scene)(
        'status',
        argumentFor(canary.source),
        '--wait',
        '--timeout',
        '0',
      );
      expect([code, stdout]).toEqual([2, expect.stringContaining('RolloutHalted')]);
    }),
  );

  test(
    'is planned by why, shown by status, let go by approve, and announced once at each stop',
    inScene(withLease({ waves: WAVES, approval: true }), async (scene) => {
      const receiver = await startReceiver();
      await api.apply(secret(scene.controller.namespace, 'hook', { url: receiver.url }));
      const apps = await releasesIn(scene, 'canary', 'rest', 'rest');
      const [canary, ...rest] = apps;
      const [cli, source, { name }] = [commandsFor(scene), argumentFor(canary.source), canary.owner.metadata];
      const plan = (await cli('why', source)).stdout;
      expect(plan).toMatch(
        new RegExp(
          `Under policy prod:\n +WAVE.*\n +1 +all +1s +HelmRelease \\S+/${name}\n +2 +1 +- +HelmRelease.*, HelmRelease`,
        ),
      );
      expect(plan).toContain('Each change needs an approval.');
      expect((await cli('approve', source)).stdout).toContain('Nothing to do');

      await canary.write(BROKEN);
      await allAre(apps, 'Blocked/AwaitingApproval');
      const rehearsal = await cli('approve', source, '--dry-run', '-o', 'json');
      expect(rehearsal.json.approved.map(({ wave }) => wave).sort()).toEqual([1, 2, 2]);
      await scene.caughtUp();
      expect(canary.triggers).toEqual([]);
      expect((await cli('approve', source, '--wait')).code).toBe(2);
      await allAre(rest, 'Blocked/RolloutHalted');
      const halted = await cli('status', source);
      expect(halted.stdout).toMatch(
        new RegExp(
          `under policy prod \\(RolloutHalted\\):\n.*\n +1( +0){4} +1 +0 +HelmRelease \\S+/${name}\n +2 +2( +0){5}`,
        ),
      );
      expect(halted.code).toBe(2);

      await canary.set('c');
      const approved = await cli('approve', source, '--wait');
      expect(approved.code, approved.stdout + approved.stderr).toBe(0);
      expect(approved.stderr).toMatch(/under policy prod, wave \d: \d of 3 deployed/);
      expect(rest.map(({ history }) => history)).toEqual([
        ['a', 'c'],
        ['a', 'c'],
      ]);
      const { rotations, entries } = (await cli('history', source, '-o', 'json')).json;
      expect(
        rotations.map(({ state, steps }) => `${state}: ${steps.map(({ step }) => step).join(' ')}`),
      ).toEqual([
        expect.stringMatching(/^halted: written approved failed halted/),
        'deployed: written approved canary deployed',
      ]);
      const since = ['--since', rotations[1].steps[1].at];
      expect((await cli('history', source, ...since)).stdout.match(/^Secret .*/gm)).toEqual([
        expect.stringMatching(/: deployed in \d+s$/),
      ]);
      expect(entries.at(0)).toMatchObject({ cause: 'Change', keys: ['values.yaml'] });
      expect((await cli('history', argumentFor(canary.owner), '-o', 'wide')).stdout).toContain('(approval)');

      await until(
        () =>
          receiver.posts.filter(({ body }) => body.event === 'deployed' && body.owner.name !== 'sentinel')
            .length === 3,
      );
      const stops = receiver.posts
        .filter(({ body }) => body.event === 'blocked')
        .map(({ body }) => body.reason);
      receiver.stop();
      // The last change may be approved before any record has said that it waits.
      expect(stops.slice(0, 2)).toEqual(['AwaitingApproval', 'RolloutHalted']);
      expect(stops.length).toBeLessThanOrEqual(3);
    }),
  );

  test(
    'waits for its window, which why names, unless someone who may patch records approves it for now',
    inScene(
      withLease({ windows: [{ kind: 'allow', schedule: '0 0 29 2 *', duration: '1s' }] }),
      async (scene) => {
        const [app] = await releasesIn(scene, 'any');
        const [cli, source] = [commandsFor(scene), argumentFor(app.source)];
        expect((await cli('why', source)).stdout).toMatch(/The next window opens at \d+-02-29T00:00/);
        await app.set('b');
        await app.is('Pending/OutsideWindow');
        const waited = await cli('status', source, '--wait', '--timeout', '1s');
        expect([waited.code, waited.stderr]).toEqual([3, expect.stringContaining('it is OutsideWindow')]);

        const viewer = await cluster.createUser([{ rules: [rule('*', ['*'], ['get', 'list', 'watch'])] }]);
        const refused = await commandsFor(scene, viewer)('approve', source, '--now');
        expect([refused.code, refused.stderr]).toEqual([
          1,
          expect.stringContaining('grant patch on resyncs'),
        ]);
        expect((await cli('approve', argumentFor(app.owner), '--now', '--wait')).code).toBe(0);
        expect(app.history).toEqual(['a', 'b']);
      },
    ),
  );
});

test(
  'trigger --wait says that a held owner is held',
  inScene(withLease({}), async (scene) => {
    const app = await scene.release({ annotations: { 'gitops-resync.io/hold': 'true' } });
    const cli = commandsFor(scene);
    await cli('trigger', argumentFor(app.owner));
    await app.is('Pending/Held');
    const { code, stderr } = await cli('trigger', argumentFor(app.owner), '--wait', '--timeout', '3s');
    expect([code, stderr]).toEqual([3, expect.stringContaining('it is held')]);
    expect(stderr).not.toContain('controller runs');
  }),
);

test('an install that may not read Namespaces goes on, and says so', async () => {
  const groups = ['helm.toolkit.fluxcd.io', 'kustomize.toolkit.fluxcd.io', 'gitops-resync.io'];
  const rules = [
    rule('', ['secrets', 'configmaps', 'events'], ['*']),
    ...groups.map((group) => rule(group, ['*'], ['*'])),
  ];
  await inScene(
    { user: await cluster.createUser([{ rules }]), flags: ['--no-fleet', '--no-argocd'] },
    async (scene) => {
      await (await scene.release()).rotate('b');
      const said = scene.controller.logs.filter(({ level }) => level === 'warn');
      expect(said).toMatchObject([{ kind: 'Namespace', detail: expect.stringContaining('have no effect') }]);
      expect((await scene.controller.probe('/readyz')).status).toBe(200);
    },
  )();
});

test('a mistake in a policy stops the start, with the key and the fix', async () => {
  const file = cluster.writeFile(
    'config',
    'policies:\r\n  - name: prod\r\n    waves:\r\n      - soak: 5\r\n',
  );
  const { code, stderr } = await runProgram(['run', '--config', file], { KUBECONFIG: cluster.kubeconfig() });
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining(`policies[0].waves[0].soak in ${file}: "5" is not valid; write a duration`),
  ]);
});
