// `audit` on releases of the real helm and pods of the real controller manager. The test plays helm-controller.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { helm } from '../../support/chart/chart.ts';
import { ref } from '../../support/cluster/api.ts';
import { lacks, ROOT } from '../../support/cluster/binaries.ts';
import { SECRET, secret } from '../../support/cluster/objects.ts';
import { joinPodCluster, type PodCluster } from '../../support/cluster/pod-cluster.ts';
import { secondCluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envKey, workload } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { commandsOf, rule, verdictsOf } from '../../support/program/commands.ts';
import { startController } from '../../support/program/controller.ts';
import { recordIn } from '../../support/scenes/records.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { nextSecond } from '../../support/time.ts';

const [MATCH, NEWER] = ['Current/ValuesMatch', 'Current/PodsNewer'];

describe.skipIf(lacks('kube-controller-manager', 'helm')).concurrent('audit', () => {
  let pods: PodCluster;
  beforeAll(async () => void (pods = await joinPodCluster(secondCluster)));
  afterAll(() => pods?.stop());

  /** A namespace with the Secret `db`, and one release for each way in which pods can get its value. */
  async function shop(...consumers: string[]) {
    const { cluster, api } = pods;
    const namespace = await pods.namespace();
    const write = (value: string) => api.apply(secret(namespace, 'db', { 'values.yaml': `value: ${value}` }));
    const source = await write('hunter1');
    const web = (name: string) => ref(DEPLOYMENT, namespace, `${name.toLowerCase()}-web`);
    async function deploy(consumer: string, value: string, more = {}) {
      const [name, values] = [consumer.toLowerCase(), { consumer, ...more }];
      const owner = await api.apply(helmRelease(namespace, name, [entryFor(source)], { spec: { values } }));
      const file = cluster.writeFile('values', stringify({ value, ...values }));
      const args = [
        'upgrade',
        '--install',
        name,
        join(ROOT, 'test/conformance/chart'),
        '-n',
        namespace,
        '-f',
        file,
        '-o',
        'json',
      ];
      const { code, stdout, stderr } = await helm([...args, '--history-max=2'], undefined, {
        KUBECONFIG: cluster.kubeconfig(),
      });
      expect(code, stderr).toBe(0);
      const times = {
        firstDeployed: owner.metadata.creationTimestamp,
        lastDeployed: owner.metadata.creationTimestamp,
      };
      const release = { name, namespace, version: JSON.parse(stdout).version, status: 'deployed', ...times };
      await api.patchStatus(owner, {
        history: [{ ...release, chartName: 'app', chartVersion: '1', digest: '', configDigest: '' }],
      });
    }
    const deployAll = (value: string, more = {}) =>
      Promise.all(
        consumers.map((consumer) => deploy(consumer, value, more).then(() => pods.rolledOut(web(consumer)))),
      );
    await deployAll('hunter1');
    const commands = commandsOf({ cluster, namespace, flags: ['-n', namespace] });
    const audit = (...args: string[]) => commands('audit', '-o', 'json', ...args);
    return { namespace, source, write, web, deploy, deployAll, commands, audit };
  }

  test('follows a rotation from the source down to the pods, and shows no value', async () => {
    const { namespace, write, web, deployAll, commands, audit } = await shop(
      'checksum',
      'env',
      'literal',
      'subPath',
      'volume',
    );
    const first = await audit('secret/db');
    expect(new Set(Object.values(verdictsOf(first)))).toEqual(new Set([MATCH, NEWER]));
    expect([first.code, first.json.owners.length]).toEqual([0, 10]);

    await write('hunter2');
    const undeployed = await audit('secret/db');
    expect(undeployed.code).toBe(2);
    expect(undeployed.json.owners.find(({ name }) => name === 'env')).toMatchObject({
      verdict: 'Stale',
      paths: ['value (changed)'],
    });
    expect(verdictsOf(undeployed)['Deployment/env-web']).toBe('Unknown/OwnerNotCurrent');

    await nextSecond();
    await deployAll('hunter2');
    const deployed = await audit('secret/db');
    expect(verdictsOf(deployed)).toMatchObject({
      'HelmRelease/env': MATCH,
      'Deployment/checksum-web': NEWER,
      'Deployment/literal-web': NEWER,
      'Deployment/env-web': 'Stale/PodsOlder',
      'Deployment/subpath-web': 'Stale/PodsOlder',
      'Deployment/volume-web': 'Unknown/MayReread',
    });
    const text = await commands('audit', 'secret/db');
    expect(text.stdout).toContain(
      [
        `├─ HelmRelease ${namespace}/env: Current (ValuesMatch)`,
        `│  └─ Secret ${namespace}/env-rendered`,
        `│     └─ Deployment ${namespace}/env-web: Stale (PodsOlder)`,
      ].join('\n'),
    );
    expect(text.stdout.trimEnd().split('\n').at(-1)).toMatch(/^Do not revoke .* still held by Deployment/);
    expect(text.stdout).toContain(`kubectl rollout restart deployment/env-web -n ${namespace}`);
    expect(JSON.stringify([undeployed, deployed, text])).not.toMatch(/hunter|aHVudGVy/);

    await Promise.all(['env', 'subpath'].map((name) => pods.restart(web(name))));
    expect((await audit('secret/db')).code).toBe(4);
    const waiting = commands('audit', 'secret/db', '--wait');
    await pods.restart(web('volume'));
    expect(await waiting).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/last changed at .* can be revoked\.$/),
    });
  });

  test('is not misled by a new label, a stuck rollout or an edit', async () => {
    const { namespace, write, web, deploy, deployAll, audit } = await shop('env', 'literal');
    await nextSecond();
    await deployAll('hunter1', { label: 'another' });
    expect(verdictsOf(await audit())).toMatchObject({
      'Deployment/env-web': NEWER,
      'Deployment/literal-web': NEWER,
    });

    await pods.api.patch(ref(SECRET, namespace, 'env-rendered'), { stringData: { value: 'by hand' } });
    await nextSecond();
    await pods.restart(web('env'));
    expect(verdictsOf(await audit('helmrelease/env'))).toEqual({
      'HelmRelease/env': MATCH,
      'Secret/env-rendered': 'Unknown/Edited',
      'Deployment/env-web': 'Unknown/Edited',
    });

    await pods.api.patch(web('literal'), { spec: { paused: true } });
    await write('hunter2');
    await deploy('literal', 'hunter2', { label: 'another' });
    const stuck = await audit('helmrelease/literal', '--wait', '--timeout', '1s');
    expect(verdictsOf(stuck)['Deployment/literal-web']).toBe('Stale/OldTemplate');
    expect(stuck).toMatchObject({ code: 2, stderr: expect.stringContaining('timed out') });
  });

  test('takes in untracked workloads that read the source, and calls them Stale only for a change of content', async () => {
    const { namespace, write, source, audit, commands } = await shop();
    const create = (name: string, annotations) =>
      pods.api.create(
        workload(DEPLOYMENT, namespace, name, { reads: [envKey(source, 'values.yaml')], annotations }),
      );
    await nextSecond();
    const [loose, tracked] = [await create('loose', {}), await create('tracked', undefined)];
    await Promise.all([loose, tracked].map((each) => pods.rolledOut(each)));
    await nextSecond();
    await pods.api.annotate(source, { touched: 'true' });
    expect(verdictsOf(await audit('secret/db'))).toEqual({
      'Deployment/loose': NEWER,
      'Deployment/tracked': NEWER,
    });

    const controller = await startController(pods.cluster, {
      namespaces: [namespace],
      flags: ['--workloads'],
    });
    await recordIn(pods.api, tracked, 'Current');
    await write('hunter2');
    await recordIn(pods.api, tracked, 'Current/Deployed');
    await pods.rolledOut(tracked);
    await controller.stop();
    expect(verdictsOf(await audit('secret/db'))).toEqual({
      'Deployment/loose': 'Stale/PodsOlder',
      'Deployment/tracked': NEWER,
    });
    const { json } = await commands('history', 'secret/db', '-o', 'json');
    expect(json.entries).toMatchObject([
      { owner: { name: 'tracked' }, keys: ['values.yaml'], manager: 'test', outcome: 'Deployed' },
    ]);
    expect((await commands('why', 'deployment/tracked')).stdout).toMatch(
      /Latest changes:\n.*\n.*values\.yaml +test +Deployed/,
    );
  });

  test('status lists the workloads that read a rendered Secret, and that nothing would restart', async () => {
    const { namespace, commands } = await shop('env', 'literal');
    // As helm-controller labels what it deploys.
    const labels = { 'helm.toolkit.fluxcd.io/namespace': namespace, 'helm.toolkit.fluxcd.io/name': 'env' };
    await pods.api.patch(ref(SECRET, namespace, 'env-rendered'), { metadata: { labels } });
    const { gaps } = (await commands('status', '-o', 'json')).json;
    expect(gaps).toMatchObject([{ reason: 'NotRestarted', owners: [`Deployment ${namespace}/env-web`] }]);
  });

  test('writes nothing, does what its rights allow, and names what they lack', async () => {
    const { namespace } = await shop('env');
    const read = ['get', 'list', 'watch'];
    const user = await pods.cluster.createUser([
      {
        namespace,
        rules: [
          rule('helm.toolkit.fluxcd.io', ['*'], read),
          rule('kustomize.toolkit.fluxcd.io', ['*'], read),
          rule('', ['secrets', 'configmaps'], ['get']),
        ],
      },
    ]);
    const commands = commandsOf({ cluster: pods.cluster, user, namespace });
    const result = await commands('audit', 'secret/db', '-o', 'json');
    expect(verdictsOf(result)).toEqual({
      'HelmRelease/env': MATCH,
      [`Namespace/${namespace}`]: 'Unknown/Forbidden',
    });
    expect(result).toMatchObject({
      code: 4,
      stderr: expect.stringContaining(`list on pods in namespace ${namespace}`),
    });

    await pods.cluster.grant(user, { namespace, rules: [rule('', ['pods'], ['list'])] });
    const narrowed = () => commands('audit', 'secret/db', '--namespaces', namespace);
    await eventually(async () =>
      expect((await narrowed()).stdout).toMatch(/did not look at copies in other/),
    );
    await pods.cluster.grant(user, { namespace, rules: [rule('', ['secrets', 'configmaps'], ['list'])] });
    await eventually(async () => expect(await narrowed()).toMatchObject({ code: 0 }));
    expect(await commands('audit', 'secret/db')).toMatchObject({
      code: 4,
      stdout: expect.stringContaining('the namespaces that you may not list'),
    });
    expect(pods.cluster.requests({ user: user.name }).filter(({ verb }) => !read.includes(verb))).toEqual([]);
    expect(await commands('audit', 'secret/bd')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('does not exist, and nothing reads it'),
    });

    const blind = await pods.cluster.createUser([
      { namespace, rules: [rule('', ['secrets', 'pods'], read)] },
    ]);
    const unseen = await commandsOf({ cluster: pods.cluster, user: blind, namespace })('audit', 'secret/db');
    expect(unseen).toMatchObject({
      code: 4,
      stdout: expect.stringMatching(/HelmRelease.* cannot be listed/),
    });
  });
});
