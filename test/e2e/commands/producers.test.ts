// `audit` and `rotate` above the Secret, with a stand-in for External Secrets on a real API server.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster/api.ts';
import { lacks } from '../../support/cluster/binaries.ts';
import { dataOf, secret } from '../../support/cluster/objects.ts';
import { type PodCluster, startPodCluster } from '../../support/cluster/pod-cluster.ts';
import { DEPLOYMENT, envKey, workload } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { commandsOf, verdictsOf } from '../../support/program/commands.ts';
import {
  externalSecret,
  externalSecretsCrds,
  startExternalSecrets,
} from '../../support/stand-ins/external-secrets.ts';
import { nextSecond } from '../../support/time.ts';

const WAVES = [{ name: 'all', waves: [{ selector: { matchLabels: { wave: 'canary' } }, soak: '1s' }] }];

describe.skipIf(lacks('kube-controller-manager')).concurrent('a credential at a provider', () => {
  let pods: PodCluster;
  let tool: Awaited<ReturnType<typeof startExternalSecrets>>;
  /** The file that holds each entry, so that a command can change it. */
  const entries = new Map<string, string>();
  beforeAll(async () => {
    pods = await startPodCluster(externalSecretsCrds());
    tool = await startExternalSecrets(pods.cluster, (key) => readFileSync(entries.get(key)!, 'utf8'));
  });
  afterAll(async () => {
    tool?.stop();
    await pods?.stop();
  });

  /** Two namespaces with an ExternalSecret `db` on one key, the second through a template, and a reader of each. */
  async function estate(spec = {}) {
    const { api, cluster } = pods;
    const [shop, reports] = [await pods.namespace(), await pods.namespace()];
    const [old, next] = [`old-${shop}`, `new-${shop}`];
    const file = cluster.writeFile('entry', old);
    entries.set(shop, file);
    const producers = [
      externalSecret(shop, 'db', shop),
      externalSecret(reports, 'db', shop, { url: 'pg://app:{{ .password }}@db' }),
    ];
    const sources = await Promise.all(producers.map((producer) => tool.apply(producer)));
    const apps = await Promise.all(
      sources.map(async (source, index) => {
        const reads = [envKey(source, Object.keys(source.data)[0])];
        const app = workload(DEPLOYMENT, source.metadata.namespace!, ['web', 'sales'][index], {
          reads,
          spec,
        });
        await api.create({
          ...app,
          metadata: { ...app.metadata, annotations: {}, labels: index ? {} : { wave: 'canary' } },
        });
        await pods.rolledOut(app);
        return app;
      }),
    );
    const user = await cluster.createUser();
    const commands = commandsOf({ cluster, user, namespace: shop });
    const write = (code: string) => [
      '--',
      process.execPath,
      '-e',
      `const [fs, file] = [require('fs'), ${JSON.stringify(file)}]; ${code}`,
    ];
    const set = (value: string) => write(`fs.writeFileSync(file, '${value}')`);
    const held = async () =>
      (await Promise.all(apps.map((app) => pods.kubelet.contentsOf(app))))
        .flat()
        .flatMap((content) => Object.values(content ?? {}));
    const sync = (index: number) =>
      tool.apply({
        ...producers[index],
        metadata: { ...producers[index].metadata, annotations: { at: String(Date.now()) } },
      });
    return { user, shop, old, next, file, producers, sources, apps, commands, write, set, held, sync };
  }

  test('audit speaks of revoking only when no producer can be behind', async () => {
    const { shop, next, set, apps, commands, sync } = await estate();
    const audit = (...args: string[]) => commands('audit', 'externalsecret/db', '-o', 'json', ...args);
    await nextSecond();
    const since = new Date().toISOString();
    const [, program, ...args] = set(next);
    execFileSync(program, args);

    const blind = await audit();
    expect([blind.code, blind.json.conclusion.mayRevoke]).toEqual([0, false]);
    expect(blind.json.conclusions[0]).toMatch(/provider was last asked at .* say when with --since\.$/);
    expect(verdictsOf(await audit('--since', since))['ExternalSecret/db']).toBe('Unknown/NotSynced');
    expect(await audit('--wait')).toMatchObject({
      code: 4,
      stderr: expect.stringMatching(/no sync of .* is due .* rotate/),
    });

    await nextSecond();
    await sync(0);
    await pods.restart(apps[0]);
    const half = await audit();
    expect(half.json.conclusion.blockers).toMatchObject([
      { reason: 'BehindSibling', title: expect.not.stringContaining(shop) },
    ]);

    await sync(1);
    const waiting = audit('--since', since, '--wait');
    await pods.restart(apps[1]);
    expect(await waiting).toMatchObject({ code: 0, json: { conclusion: { mayRevoke: true, blockers: [] } } });
  });

  test('rotate has every ExternalSecret on the key sync once, and restarts their readers', async () => {
    const { user, next, commands, set, held } = await estate();
    const { code, json } = await commands('rotate', 'secret/db', '--restart', '-o', 'json', ...set(next));
    expect([code, await held()]).toEqual([0, [next, `pg://app:${next}@db`]]);
    expect(json.plan.syncs).toHaveLength(2);
    await eventually(() =>
      expect(
        pods.cluster
          .requests({ user: user.name, verb: 'patch' })
          .map(({ resource }) => resource)
          .sort(),
      ).toEqual(['deployments', 'deployments', 'externalsecrets', 'externalsecrets']),
    );
  });

  test('a sync that fails ends it at once, and restarts nothing', async () => {
    const { old, commands, write, held } = await estate();
    const { code, stdout } = await commands('rotate', 'secret/db', '--restart', ...write('fs.rmSync(file)'));
    expect([code, (await held())[0]]).toEqual([2, old]);
    expect(stdout).toMatch(/The sync of ExternalSecret \S+ failed\. See: kubectl describe/);
  });

  test('a sync that would be ignored is said before the command runs', async () => {
    const { old, next, file, producers, commands, set } = await estate();
    await tool.apply({ ...producers[1], spec: { ...producers[1].spec, refreshPolicy: 'CreatedOnce' } });
    const { code, stdout } = await commands('rotate', 'secret/db', ...set(next));
    expect([code, readFileSync(file, 'utf8')]).toEqual([4, old]);
    expect(stdout).toContain('Set refreshPolicy: OnChange');
  });

  test('where the named Secret had synced already, it takes the old value from the one that had not', async () => {
    const { shop, old, next, commands, set, sync } = await estate();
    const [, program, ...args] = set(next);
    execFileSync(program, args);
    await sync(0);
    await pods.api.create(secret(shop, 'by-hand', { password: old }));
    const { code, stdout } = await commands('rotate', 'secret/db', '--restart');
    expect([code, stdout]).toEqual([2, expect.stringMatching(/still held by Secret \S+by-hand/)]);
  });

  test('under a policy, a wrong password reaches the canary and no later Secret', async () => {
    const { old, next, sources, commands, set, held } = await estate({ progressDeadlineSeconds: 2 });
    const rotate = (value: string) =>
      commands(
        'rotate',
        'secret/db',
        '--restart',
        '--policies',
        JSON.stringify(WAVES),
        '-o',
        'json',
        ...set(value),
      );
    expect((await rotate('broken')).code).toBe(2);
    expect(dataOf(await pods.api.get(sources[1])).url).toContain(old);

    const { code, json } = await rotate(next);
    expect([code, await held()]).toEqual([0, [next, `pg://app:${next}@db`]]);
    const at = (text: RegExp) => Date.parse(json.events.findLast(({ message }) => text.test(message)).at);
    expect(at(/^Asking/) - at(/web runs on the new/)).toBeGreaterThanOrEqual(1000);
  });

  test('audit names marked copies, and whatever else names the Secret', async () => {
    const { api, cluster } = pods;
    const [home, other] = [await pods.namespace(), await pods.namespace()];
    await api.create(secret(home, 'db', { password: 'present' }));
    const audit = () => commandsOf({ cluster, namespace: home })('audit', 'secret/db', '-o', 'json');
    expect(await audit()).toMatchObject({
      code: 4,
      json: { conclusion: { blockers: [{ reason: 'NothingReads' }] } },
    });

    const copy = secret(other, 'copy', { password: 'earlier' });
    await api.create({
      ...copy,
      metadata: {
        ...copy.metadata,
        annotations: { 'reflector.v1.k8s.emberstack.com/reflects': `${home}/db` },
      },
    });
    await api.create({
      ...ref({ apiVersion: 'v1', kind: 'ServiceAccount' }, home, 'puller'),
      imagePullSecrets: [{ name: 'db' }],
    });
    const csi = { driver: 'smb', volumeHandle: home, nodeStageSecretRef: { namespace: home, name: 'db' } };
    const spec = { csi, capacity: { storage: '1Gi' }, accessModes: ['ReadWriteMany'] };
    await api.create({ ...ref({ apiVersion: 'v1', kind: 'PersistentVolume' }, undefined, home), spec });
    const volumes = [{ name: 'share', csi: { driver: 'smb', nodePublishSecretRef: { name: 'db' } } }];
    await pods.rolledOut(await api.create(workload(DEPLOYMENT, home, 'files', { reads: [{ volumes }] })));
    await nextSecond();
    await api.apply(secret(home, 'db', { password: 'rotated' }));
    expect(verdictsOf(await audit())).toEqual({
      'Secret/copy': 'Unknown/CopyBehind',
      'ServiceAccount/puller': 'Current/ReadAtUse',
      [`PersistentVolume/${home}`]: 'Current/ReadAtUse',
      'Deployment/files': 'Unknown/MayReread',
    });
  });
});
