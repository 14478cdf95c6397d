import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { type Manifest, ref } from '../../support/cluster/api.ts';
import { binary, lacks } from '../../support/cluster/binaries.ts';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { AUTO, DEPLOYMENT, envFrom, envKey, tokenOf, workload } from '../../support/cluster/workloads.ts';
import { argumentFor, type Commands, commandsOf, rule } from '../../support/program/commands.ts';
import { run, temporaryFolder } from '../../support/program/processes.ts';
import { isolatedEnv, programPath } from '../../support/program/program.ts';
import { eventOn, recordIn } from '../../support/scenes/records.ts';
import { type Scene, startScene } from '../../support/scenes/scene.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';

let scene: Scene;
let cli: Commands;
let excluded: string;
const lease = uniqueName('lease');
beforeAll(async () => {
  excluded = await cluster.namespace('excluded');
  const flags = ['--workloads', '--no-argocd', '--fleet-strategy=owner', '--exclude-namespaces', excluded];
  scene = await startScene({
    fleet: {},
    namespaces: [excluded],
    flags: [...flags, '--leader-elect', '--lease-name', lease],
  });
  // The Lease's name only tells this controller from those of other tests. Its settings are found.
  cli = commandsOf({ namespace: scene.namespace, flags: ['--lease-name', lease] });
});
afterAll(() => scene.stop());

const deployment = (source: Manifest, annotations?: Record<string, string>, reads = [envFrom(source)]) =>
  api.create(workload(DEPLOYMENT, scene.namespace, uniqueName('web'), { reads, annotations }));
const reasonsOf = (entries: any[]) =>
  Object.fromEntries(entries.map(({ owner, reason }) => [owner.name, reason]));

describe.concurrent('why, for a source', () => {
  test('lists what a change triggers by key, and the reason for each other reader', async () => {
    const name = uniqueName('db');
    const source = await api.apply(
      secret(scene.namespace, name, { 'values.yaml': 'value: hunter2', user: 'me' }),
    );
    const release = (annotations: Record<string, string>) =>
      api.create(helmRelease(scene.namespace, uniqueName('app'), [entryFor(source)], { annotations }));
    const [app, web, optedOut, excluding, silent, choosy] = await Promise.all([
      scene.release({ source }),
      deployment(source, AUTO, [envKey(source, 'user')]),
      release({ 'gitops-resync.io/enabled': 'false' }),
      release({ 'gitops-resync.io/exclude': `secret/${name}` }),
      deployment(source, {}),
      deployment(source, { 'configmap.reloader.stakater.com/auto': 'true' }),
    ]);
    await recordIn(api, web, 'Current');

    const user = await cluster.createUser([{ rules: [rule('*', ['*'])] }]);
    const reader = commandsOf({ user, namespace: scene.namespace, flags: ['--lease-name', lease] });
    const { code, json, stdout, stderr } = await reader('why', argumentFor(source), '-o', 'json');
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(json.items[0].triggers).toMatchObject([
      { owner: { kind: 'Deployment', name: web.metadata.name }, keys: ['user'], phase: 'Current' },
      { owner: { kind: 'HelmRelease', name: app.owner.metadata.name }, keys: ['values.yaml'] },
    ]);
    expect(reasonsOf(json.items[0].notTriggered)).toEqual({
      [optedOut.metadata.name]: 'OptedOut',
      [excluding.metadata.name]: 'Excluded',
      [silent.metadata.name]: 'NotOptedIn',
      [choosy.metadata.name]: 'NotSelected',
    });
    expect(stdout).not.toContain('hunter2');
    const verbs = cluster
      .requests({ user: user.name })
      .flatMap(({ resource, verb }) => (resource ? verb : []));
    expect(new Set([...verbs, 'watch'])).toEqual(new Set(['list', 'watch']));
  });

  test("names Reloader's annotation when it is on the Secret instead of the workload", async () => {
    const source = await scene.source();
    await api.annotate(source, { ...AUTO, 'gitops-resync.io/enabled': 'true' });
    const web = await deployment(source, {});
    await api.apply(secret(scene.namespace, source.metadata.name, { 'values.yaml': 'value: b' }));
    await scene.caughtUp();
    expect(tokenOf(await api.get(web))).toBeUndefined();

    const { stdout } = await cli('why', 'secret', source.metadata.name);
    expect(stdout).toContain('Nothing reads this Secret');
    expect(stdout).toMatch(/MisplacedAnnotation: reloader\.stakater\.com\/auto .*Move it to the workload/);
    expect(stdout).toContain('MisplacedAnnotation: gitops-resync.io/enabled');
    expect(stdout).toMatch(new RegExp(`${web.metadata.name}\\n +NotOptedIn`));
  });

  test('names the whole GitRepo that would redeploy, and a cluster that is not watched', async () => {
    const app = await scene.gitRepo({ others: { bystander: bundleReading([]) } });
    await scene.fleet.releases.deployed(scene.fleet.deployment('bystander'));
    await scene.fleet.addCluster('edge', { namespace: scene.namespace });
    await scene.fleet.bundle('far', bundleReading([app.source], ['edge']));
    await eventOn(api, scene.fleet.deployment('far', 'edge'), 'ClusterNotWatched');

    const { namespace, name } = app.target.metadata;
    const { stdout } = await cli('why', argumentFor(app.source), `gitrepo/${namespace}/${name}`);
    expect(stdout).toMatch(
      new RegExp(
        `every Bundle of GitRepo ${namespace}/${name}.*does not read it: Bundle default/bystander on cluster local`,
      ),
    );
    expect(stdout).toMatch(/\/far on cluster edge\n +ClusterNotWatched: .*--fleet-downstream/);
    expect(stdout).toMatch(/\/bystander on cluster local\n.*\n.*\n +Not tracked: +NoReferences/);
  });

  test('says that it is ignored, or that it is in another namespace', async () => {
    const app = await scene.release();
    await api.annotate(app.source, { 'gitops-resync.io/ignore': 'true' });
    const { name } = app.source.metadata;
    const { items } = parse(
      (await cli('why', `secret/${name}`, `secrets/${excluded}/${name}`, '-oyaml')).stdout,
    );
    expect(items).toMatchObject([
      { exists: true, triggers: [], notTriggered: [{ reason: 'Ignored' }] },
      {
        exists: false,
        findings: [{ reason: 'NotFound', message: expect.stringContaining(`-n ${scene.namespace}`) }],
      },
    ]);
  });
});

describe.concurrent('why, for an owner', () => {
  test('gives its references and its last resync', async () => {
    const app = await scene.release();
    await app.rotate('b');
    const { stdout } = await cli('why', argumentFor(app.owner));
    expect(stdout).toMatch(/Phase: +Current \(Deployed\)/);
    expect(stdout).toMatch(/Last resync: +Deployed, 20\S+ \(\d+s ago\)/);
    expect(stdout).toMatch(new RegExp(`Secret \\S+/${app.source.metadata.name} +values.yaml +Tracked`));
  });

  test("gives the setting that leaves it out, from the controller's own", async () => {
    const outside = await cluster.namespace();
    const entries = [{ kind: 'Secret', name: 'db' }];
    await Promise.all(
      [excluded, outside].map((namespace) => api.create(helmRelease(namespace, 'app', entries))),
    );
    await api.create({
      ...ref({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' }, scene.namespace, 'shop'),
      spec: { project: 'default', destination: {} },
    });
    const misplaced = workload(DEPLOYMENT, scene.namespace, 'misplaced', {
      annotations: {},
      templateAnnotations: { 'gitops-resync.io/enabled': 'true' },
    });
    await api.create(misplaced);
    const names = [
      `helmreleases/${excluded}/app`,
      `HelmRelease/${outside}/app`,
      'application.argoproj.io/shop',
      'deploy/misplaced',
    ];
    const { json } = await cli('why', ...names, '-o', 'json');
    expect(json.items).toMatchObject([
      { tracked: false, reason: 'OutOfScope', message: expect.stringContaining('--exclude-namespaces') },
      { tracked: false, reason: 'OutOfScope', message: expect.stringContaining('add it to --namespaces') },
      { tracked: false, reason: 'AdapterOff', message: expect.stringContaining('--argocd') },
      { tracked: false, reason: 'NotOptedIn', findings: [{ reason: 'MisplacedAnnotation' }] },
    ]);
  });

  test("never calls one with a record untracked, whatever the command's own flags say", async () => {
    const app = await scene.release();
    await scene.gitRepo({ source: app.source });
    const contrary = [
      '--no-flux',
      '--opt-in',
      '--fleet-local-cluster',
      'other/one',
      '--namespaces',
      scene.fleet.namespaces.join(),
      '-o',
      'json',
    ];
    const { json } = await cli('why', argumentFor(app.owner), argumentFor(app.source), ...contrary);
    expect(json.items).toMatchObject([
      { tracked: true, phase: 'Current', findings: [{ reason: 'OtherSettings' }] },
      { triggers: [{ adapter: 'fleet' }, { adapter: 'flux' }], notTriggered: [], findings: [] },
    ]);
  });

  test('answers a person who may read one namespace, and no Secret', async () => {
    const web = await deployment(await scene.source(), AUTO);
    await recordIn(api, web, 'Current');
    const ask = async (...rules: ReturnType<typeof rule>[]) => {
      const user = await cluster.createUser([{ namespace: scene.namespace, rules }]);
      return (await commandsOf({ user, namespace: scene.namespace })('why', argumentFor(web), '-o', 'json'))
        .json;
    };
    const viewer = await ask(rule('apps', ['deployments']), rule('gitops-resync.io', ['resyncs']));
    expect(viewer.items).toMatchObject([{ tracked: true, references: [{ state: 'Tracked' }], findings: [] }]);
    expect(viewer.notes.join()).toMatch(
      new RegExp(`only ${scene.namespace} was read.*list and watch on Secret`),
    );
    const blind = await ask(rule('apps', ['deployments']));
    expect(blind.items[0]).toMatchObject({ reason: 'RecordHidden' });
    expect(blind.items[0]).not.toHaveProperty('tracked');
  });

  test.each([
    [['db'], /write KIND\/NAME/],
    [['pod/db'], /kind "pod".*HelmRelease/],
    [['helmrelease/absent'], /no HelmRelease "absent" in namespace/],
    [['secret/db', '-n', 'Shop'], /a namespace name/],
  ])('%j ends with one line that names the mistake', async (args, wanted) => {
    const { code, stdout, stderr } = await cli('why', ...args);
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr.split('\n')).toEqual([expect.stringMatching(wanted)]);
  });
});

describe.concurrent('why and status, for Fleet', () => {
  const AUTO_STRATEGY = { 'gitops-resync.io/fleet-strategy': 'auto' };
  const idle = (count: number) =>
    Object.fromEntries(Array.from({ length: count }, () => [uniqueName('idle'), bundleReading([])]));

  test('foretell a guard, in the namespace that the Bundle deploys to', async () => {
    const namespace = await cluster.namespace('shop');
    const app = await scene.gitRepo({ bundle: { namespace }, others: idle(11) });
    const { name } = app.owner.metadata;
    const [why, status] = await Promise.all([
      cli('why', `bundle/${name}`, argumentFor(app.source), '-A'),
      cli('status', `bundle/${name}`, '-n', namespace),
    ]);
    const foretold = /TooManyBystanders: A change would be Blocked.* 11 Bundles.*fleet-strategy: auto/g;
    expect(why.stdout.match(foretold)).toHaveLength(2);
    expect(why.stdout).not.toContain('every Bundle');
    expect(status.stdout).toMatch(new RegExp(`^${namespace} +Bundle/${name} +Current .* local$`, 'm'));
    expect(status.stdout).toMatch(foretold);
    await app.set('b');
    expect(why.stdout).toContain((await app.is('Blocked/TooManyBystanders')).message);
  });

  test('say which way strategy auto would take, and what a raise would ship or exclusion miss', async () => {
    const source = await scene.source();
    const apps = await Promise.all([
      scene.gitRepo({ source, annotations: AUTO_STRATEGY }),
      scene.gitRepo({ source, annotations: AUTO_STRATEGY, others: idle(1) }),
      scene.gitRepo({ source, spec: { disablePolling: true }, bundle: { namespace: excluded } }),
    ]);
    const [{ triggers, findings }] = (await cli('why', argumentFor(source), '-o', 'json')).json.items;
    expect(
      apps.map((app) => triggers.find(({ owner }) => owner.name === app.owner.metadata.name)),
    ).toMatchObject([
      { forecast: { reason: 'Raise' }, target: expect.stringContaining('GitRepo'), alsoRedeployed: [] },
      { forecast: { reason: 'SiblingUnchanged' }, reach: expect.stringMatching(/on cluster local alone$/) },
      { forecast: { reason: 'Raise' }, knownAs: { kind: 'Bundle', cluster: 'local', namespace: excluded } },
    ]);
    expect(findings).toMatchObject([
      { reason: 'MayDeployCommit' },
      { reason: 'DeploysToExcluded', message: expect.stringContaining('enabled: "false"') },
    ]);
    await api.delete(apps[2].target);
  });

  test('show a sibling the raise that redeployed it', async () => {
    const others = idle(1);
    const app = await scene.gitRepo({ others });
    await app.rotate('b');
    const { stdout } = await cli('why', `bundle/${Object.keys(others)[0]}`, '-n', 'default');
    expect(stdout).toMatch(
      new RegExp(`With others: +Secret \\S+/${app.source.metadata.name} changed, so GitRepo`),
    );
  });
});

describe.concurrent('graph', () => {
  test('leads from a source to its owners and on to their GitRepo, as Mermaid and DOT', async () => {
    const app = await scene.release();
    const repo = await scene.gitRepo({ source: app.source });
    const label = ({ kind, metadata }: Manifest) => `${kind} ${metadata.namespace}/${metadata.name}`;
    expect((await cli('graph', argumentFor(app.source))).stdout.split('\n')).toEqual([
      'flowchart LR',
      `  n0["Bundle default/${repo.owner.metadata.name} on cluster local"]`,
      `  n1(["${label(app.source)}"])`,
      `  n2{{"${label(repo.target)}"}}`,
      `  n3["${label(app.owner)}"]`,
      '  n1 -->|"values.yaml"| n0',
      '  n0 -->|"redeploys"| n2',
      '  n1 -->|"values.yaml"| n3',
    ]);
    expect((await cli('graph', argumentFor(app.owner), '-o', 'dot')).stdout.split('\n')).toEqual([
      'digraph resync {',
      '  rankdir=LR;',
      `  n0 [label="${label(app.owner)}", shape="box"];`,
      `  n1 [label="${label(app.source)}", shape="ellipse"];`,
      '  n1 -> n0 [label="values.yaml"];',
      '}',
    ]);
  });
});

describe.skipIf(lacks('kubectl'))('as a kubectl plugin', () => {
  test("it looks at the context's namespace, unless -n or -A says otherwise", async () => {
    const app = await scene.release();
    const folder = temporaryFolder('plugin');
    symlinkSync(programPath(), join(folder, 'kubectl-resync'));
    symlinkSync(process.execPath, join(folder, 'node'));
    const env = isolatedEnv({ PATH: folder, KUBECONFIG: cluster.kubeconfig(cluster.info, excluded) });
    const kubectl = async (...args: string[]) =>
      (await run(binary('kubectl'), ['resync', ...args, 'status', '--lease-name', lease], { env })).stdout;
    const [own, named, all, help] = await Promise.all([
      kubectl(),
      kubectl(`-n=${scene.namespace}`),
      kubectl('-A'),
      kubectl('--help'),
    ]);
    expect(own).toContain(`No owner is tracked in namespace ${excluded}`);
    expect(named).toContain(app.owner.metadata.name);
    expect(all).toContain(app.owner.metadata.name);
    expect(help).toContain('Usage: kubectl resync status');
  });
});
