import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster/api.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { AUTO, DEPLOYMENT, envFrom, podTemplate, workload } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { argumentFor, type Commands, commandsOf, rule } from '../../support/program/commands.ts';
import { eventOn } from '../../support/scenes/records.ts';
import { type Scene, startScene } from '../../support/scenes/scene.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';

let scene: Scene;
let cli: Commands;
beforeAll(async () => {
  scene = await startScene({ fleet: {}, flags: ['--leader-elect'] });
  cli = commandsOf({
    namespace: scene.namespace,
    flags: ['--controller-namespace', scene.controller.namespace],
  });
});
afterAll(() => scene.stop());

describe('status', () => {
  test("lists Reloader's annotations that have no effect, and why explains them", async () => {
    const namespace = await cluster.namespace();
    const source = await api.create(secret(namespace, 'db', {}));
    await api.annotate(source, AUTO);
    const annotations = { 'configmap.reloader.stakater.com/reload': 'mesh/tag' };
    await api.create(workload(DEPLOYMENT, namespace, 'meshed', { annotations }));
    const template = podTemplate('report', { reads: [envFrom(source)] });
    await api.create({
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { namespace, name: 'report', annotations: AUTO },
      spec: {
        schedule: '0 0 * * *',
        jobTemplate: { spec: { template: { spec: { ...template.spec, restartPolicy: 'Never' } } } },
      },
    });
    const run = commandsOf({
      namespace,
      flags: ['--workloads', '-n', namespace, '--controller-namespace', namespace],
    });
    const { gaps } = (await run('status', '-o', 'json')).json;
    expect(gaps.map(({ reason, owners }) => `${reason} ${owners}`).sort()).toEqual([
      `InvalidConfiguration Deployment ${namespace}/meshed`,
      `KindNotSupported CronJob ${namespace}/report`,
      `MisplacedAnnotation Secret ${namespace}/db`,
    ]);
    expect((await run('why', 'cronjob/report')).stdout).toMatch(/auto has no effect on a CronJob/);
    expect((await run('why', 'secret/db')).stdout).toMatch(/CronJob.*report\n.*never triggered/);
    expect((await run('why', 'deployment/meshed')).stdout).toMatch(/"mesh\/tag" is skipped/);
  });

  test('lists every owner, and ends with what is not covered and the setting for it', async () => {
    const [app, repo] = await Promise.all([scene.release(), scene.gitRepo()]);
    await app.rotate('b');
    await api.create(
      workload(DEPLOYMENT, scene.namespace, 'reloaded', { reads: [envFrom(app.source)], annotations: AUTO }),
    );
    await api.create(
      workload(DEPLOYMENT, scene.namespace, 'plain', { reads: [envFrom(app.source)], annotations: {} }),
    );
    await api.create({
      ...ref({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' }, scene.namespace, 'rendered'),
      spec: { project: 'default', destination: {}, source: { repoURL: 'repo', plugin: { name: 'vault' } } },
    });
    await scene.fleet.addCluster('edge', { namespace: scene.namespace });
    await scene.fleet.bundle('far', bundleReading([app.source], ['edge']));
    await eventOn(api, scene.fleet.deployment('far', 'edge'), 'ClusterNotWatched');

    const { code, stdout } = await cli('status');
    const [owners, gaps] = stdout.split('Not covered:');
    expect(code).toBe(0);
    expect(
      owners
        .trim()
        .split('\n')
        .map((line) => line.split(/ {2,}/).slice(1, 5)),
    ).toEqual([
      ['OWNER', 'PHASE', 'REASON', 'LAST CHANGE'],
      [`Bundle/${repo.owner.metadata.name}`, 'Current', 'Baselined', '-'],
      [
        `HelmRelease/${app.owner.metadata.name}`,
        'Current',
        'Deployed',
        `Secret ${scene.namespace}/${app.source.metadata.name}`,
      ],
    ]);
    expect(gaps).toMatch(/AdapterOff: .*--workloads.*\n +Deployment \S+\/reloaded$/m);
    expect(gaps).toMatch(
      /ClusterNotWatched: .*--fleet-downstream.*\n +Bundle default\/far on cluster edge$/m,
    );
    expect(gaps).toMatch(/NoSourcesDeclared: .*gitops-resync.io\/sources.*\n +Application \S+\/rendered$/m);
    expect(gaps).toMatch(/NotRestarted: .*directly.*\n.*\/plain\n/);
  });

  test('exits with 2 when an owner is Failed or Blocked, and says why', async () => {
    const [failed, blocked] = await Promise.all([scene.release(), scene.release()]);
    await api.delete(blocked.source);
    await failed.write({ 'values.yaml': 'broken: true' });
    const waited = await cli('status', argumentFor(failed.source), '--wait', '-o', 'json');
    expect(waited).toMatchObject({
      code: 2,
      json: { owners: [{ phase: 'Failed', name: failed.owner.metadata.name }] },
    });

    await blocked.is('Blocked');
    const { code, stdout, stderr } = await cli('status', argumentFor(blocked.owner));
    expect(code).toBe(2);
    expect(stdout).toMatch(/Blocked +SourceMissing[^]*does not exist/);
    expect(stderr).toContain(blocked.owner.metadata.name);
    await Promise.all([api.delete(failed.owner), api.delete(blocked.owner)]);
  });

  test('is an error, not a success, when the records cannot be read', async () => {
    const user = await cluster.createUser([
      { namespace: scene.namespace, rules: [rule('', ['configmaps'])] },
    ]);
    const { code, stderr } = await commandsOf({ user, namespace: scene.namespace })('status');
    expect(code).toBe(1);
    expect(stderr).toMatch(/cannot read the records .*forbidden.*grant list and watch/);
  });
});

describe('status --wait', () => {
  /** Starts it, and resolves when it has read the cluster and is waiting. */
  async function startWaiting(rules: ReturnType<typeof rule>[], ...args: string[]) {
    const user = await cluster.createUser([{ rules }]);
    const flags = ['--controller-namespace', scene.controller.namespace];
    const result = commandsOf({ user, namespace: scene.namespace, flags })(
      'status',
      '--wait',
      '-o',
      'json',
      ...args,
    );
    await eventually(
      () => cluster.requests({ user: user.name, resource: 'resyncs', verb: 'list' }).length > 0,
    );
    return { result };
  }
  const onlyGet = [
    rule('', ['secrets'], ['get']),
    rule('gitops-resync.io', ['resyncs']),
    rule('coordination.k8s.io', ['leases']),
  ];

  test('does not return before the controller has seen a write, and delivered it', async () => {
    const [app, repo, relabelled] = await Promise.all([scene.release(), scene.gitRepo(), scene.release()]);
    await scene.controller.stop();
    await Promise.all([app.set('b'), repo.set('b'), api.annotate(relabelled.source, { touched: 'yes' })]);

    const early = await cli('status', '-n', scene.namespace, '--wait', '--timeout', '200ms');
    expect(early.code).toBe(3);
    expect(early.stdout).toContain(
      `has not yet seen the last write to Secret ${scene.namespace}/${repo.source.metadata.name}`,
    );
    expect(early.stdout).toMatch(/^The controller is not running/);
    expect(early.stderr).toMatch(/timed out waiting for/);

    const waiting = await Promise.all([
      // The BundleDeployment is in another namespace, and counts because its source is in this one.
      startWaiting([rule('*', ['*'])], '-n', scene.namespace),
      startWaiting(onlyGet, argumentFor(app.source)),
    ]);
    await scene.controller.start();
    const [everything, one] = await Promise.all(waiting.map(({ result }) => result));
    const reasons = Object.fromEntries(everything.json.owners.map(({ name, reason }: any) => [name, reason]));
    expect([app, repo, relabelled].map(({ owner }) => reasons[owner.metadata.name])).toEqual([
      'Deployed',
      'Deployed',
      'Baselined',
    ]);
    expect(everything.code).toBe(0);
    expect(one).toMatchObject({ code: 0, json: { owners: [{ reason: 'Deployed' }] } });
  });

  test('times out while the tool has not confirmed', async () => {
    const app = await scene.release();
    const install = scene.flux.gates.hold(app.owner, 'install');
    await app.set('b');
    await install.reached();
    const result = await cli('status', argumentFor(app.owner), '--wait', '--timeout=200ms', '-ojson');
    expect(result).toMatchObject({ code: 3, json: { owners: [{ phase: 'Resyncing' }] } });
    install.release();
  });

  test('is an error when it has nothing to wait for, or cannot see a source', async () => {
    const app = await scene.release();
    const [typo, blind] = await Promise.all([
      cli('status', '--wait', 'secret/typo'),
      startWaiting(onlyGet.slice(1), argumentFor(app.source)).then(({ result }) => result),
    ]);
    expect(typo).toMatchObject({ code: 1, stderr: expect.stringMatching(/no tracked owner.*typo/) });
    expect(blind).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot tell whether.*grant get/) });
  });
});

describe('trigger', () => {
  test('resyncs an owner once through the controller, and waits for the outcome', async () => {
    const repo = await scene.gitRepo();
    const rules = [rule('*', ['*']), rule('gitops-resync.io', ['resyncs'], ['patch'])];
    const user = await cluster.createUser([{ rules }]);
    const flags = ['--controller-namespace', scene.controller.namespace];
    const operator = commandsOf({ user, namespace: scene.fleet.workspace, flags });
    const { code, stdout } = await operator('trigger', argumentFor(repo.target), '--wait');
    expect(code).toBe(0);
    expect(stdout).toMatch(/Current +Deployed[^]*every Bundle of GitRepo/);
    expect(repo.history).toEqual(['a', 'a']);
    await eventually(() => expect(repo.triggers).toHaveLength(1));
  });

  test('--baselined resyncs those that never were, and then has nothing to do', async () => {
    const source = await scene.source();
    const done = await scene.release({ source });
    await done.rotate('b');
    const fresh = await scene.release({ source });
    const preview = await cli('trigger', '--baselined', '--dry-run', '-o', 'json');
    const names = preview.json.owners.map(({ name }: any) => name);
    expect(names).toContain(fresh.owner.metadata.name);
    expect(names).not.toContain(done.owner.metadata.name);
    await scene.caughtUp();
    expect(fresh.triggers).toEqual([]);

    expect((await cli('trigger', '--baselined', '--wait')).code).toBe(0);
    await fresh.is('Current/Unchanged');
    await eventually(() => expect([fresh, done].map(({ triggers }) => triggers.length)).toEqual([1, 1]));
    expect((await cli('trigger', '--baselined')).stdout).toContain('Nothing to do');
  });

  test('refuses an owner without a record, a caller without the right, and no argument', async () => {
    const app = await scene.release();
    await api.create(workload(DEPLOYMENT, scene.namespace, 'untracked', { reads: [envFrom(app.source)] }));
    const user = await cluster.createUser([{ namespace: scene.namespace, rules: [rule('*', ['*'])] }]);
    const results = await Promise.all([
      cli('trigger', argumentFor(app.owner), 'deployment/untracked'),
      commandsOf({ user, namespace: scene.namespace })('trigger', argumentFor(app.owner)),
      cli('trigger'),
    ]);
    expect(results).toMatchObject([
      { code: 1, stderr: expect.stringMatching(/cannot trigger Deployment.*--workloads/) },
      { code: 1, stderr: expect.stringContaining('grant patch on resyncs') },
      { code: 1, stderr: expect.stringContaining('--baselined') },
    ]);
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
  });

  test('says so when no controller takes the request up, which then waits for one', async () => {
    const app = await scene.release();
    await scene.controller.stop();
    const { code, stderr } = await cli('trigger', argumentFor(app.owner), '--timeout', '200ms');
    expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining('The request stays') });
    await scene.controller.start();
    await app.is('Current/Unchanged');
  });
});
