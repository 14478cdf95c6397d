// `rotate` on Secrets that the command writes itself, with pods of the real controller manager.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { binary, lacks } from '../../support/cluster/binaries.ts';
import { configMap, dataOf, secret } from '../../support/cluster/objects.ts';
import { joinPodCluster, type PodCluster } from '../../support/cluster/pod-cluster.ts';
import { secondCluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envKey, workload } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { commandsOf, rule } from '../../support/program/commands.ts';
import { Process } from '../../support/program/processes.ts';
import { isolatedEnv, programPath } from '../../support/program/program.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { nextSecond } from '../../support/time.ts';

describe.skipIf(lacks('kube-controller-manager', 'kubectl')).concurrent('rotate', () => {
  let pods: PodCluster;
  beforeAll(async () => void (pods = await joinPodCluster(secondCluster)));
  afterAll(() => pods?.stop());

  /** The Secret `db`, and the Deployment `web`, which nothing restarts. */
  async function shop(options = {}) {
    const { api, cluster } = pods;
    const namespace = await pods.namespace();
    const [old, next] = ['old', 'new'].map((age) => `${age}/pass+${namespace}`);
    const source = await api.create(secret(namespace, 'db', { password: old, user: 'postgres' }));
    const reads = [envKey(source, 'password')];
    const web = await api.create(
      workload(DEPLOYMENT, namespace, 'web', { reads, annotations: {}, ...options }),
    );
    await pods.rolledOut(web);
    const write = (data: object = { password: next }) => [
      ...['--', binary('kubectl'), 'patch', 'secret', 'db', '-o=name'],
      `--patch=${JSON.stringify({ stringData: data })}`,
    ];
    const flags = ['--namespaces', namespace];
    const commands = commandsOf({ cluster, namespace, flags });
    const rotate = (...args: string[]) => commands('rotate', 'secret/db', ...args);
    const held = async () => (await pods.kubelet.contentsOf(web)).map((content) => content?.password);
    return { namespace, old, next, source, web, write, flags, commands, rotate, held };
  }

  test('plans, runs the command, restarts once, and only then says to revoke', async () => {
    const { namespace, old, next, web, write, rotate, held } = await shop();
    const plan = await rotate('--restart', '--dry-run', ...write());
    expect(plan).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Would restart.*\n +Deployment \S+web\n/),
    });
    expect(await held()).toEqual([old]);

    const done = await rotate('--restart', '-o', 'json', ...write());
    expect([done.code, await held(), await pods.replicaSetsOf(web)]).toEqual([0, [next], 2]);
    expect(done.json).toMatchObject({ result: 'revocable', changedKeys: ['password'] });
    expect(done.json.events.map(({ message }) => message)).toContain(
      `Restarted Deployment ${namespace}/web.`,
    );
    expect(JSON.stringify([plan, done])).not.toMatch(/pass\+|pass%2B/);
  });

  test('names a copy that was made by hand beforehand, and gives no all-clear while that has the old value', async () => {
    const { namespace, old, write, rotate } = await shop();
    await pods.api.create(
      configMap(namespace, 'report', { url: `postgres://app:${encodeURIComponent(old)}@db` }),
    );
    const { code, stdout } = await rotate('--restart', ...write());
    expect(stdout).toMatch(/Needs a person:\n +ConfigMap \S+report\n[^]*Running the command/);
    expect(stdout).toMatch(/still held by ConfigMap \S+report\. Do not revoke/);
    expect(code).toBe(2);
  });

  test('without --restart it restarts nothing, and says what is left', async () => {
    const { old, write, rotate, held } = await shop();
    const { code, stdout } = await rotate(...write());
    expect([code, await held()]).toEqual([2, [old]]);
    expect(stdout).toContain('kubectl rollout restart deployment/web');
  });

  test('a value on which the new pods do not become ready fails, and the old pods are left alone', async () => {
    const { namespace, old, next, write, rotate, held, commands } = await shop({
      spec: { progressDeadlineSeconds: 2 },
    });
    const { code, stdout } = await rotate('--restart', ...write({ password: 'broken' }));
    expect([code, await held()]).toEqual([2, expect.arrayContaining([old])]);
    expect(stdout).toMatch(/do not become ready\. Do not revoke the old credential\. To undo/);
    const audit = await commands('audit', 'secret/db');
    expect(audit.stdout).toContain('The new value may be bad');
    expect(audit.stdout).not.toMatch(/restart/i);

    // The credential to revoke is still the first one, and no Secret has it any more.
    await pods.api.create(configMap(namespace, 'report', { password: old }));
    const corrected = await rotate('--restart', ...write());
    expect([corrected.code, await held()]).toEqual([2, [next]]);
    expect(corrected.stdout).toMatch(/still held by ConfigMap \S+report/);
  });

  test.for([
    ['fails', ['--', process.execPath, '-e', 'process.exit(7)'], 1, /failed with exit code 7/],
    ['does not exist', ['--', 'kubectl patch secret'], 1, /no shell/],
    ['changes nothing', ['--timeout', '2s', '--', process.execPath, '-e', ''], 3, /Nothing changed/],
  ] as const)('a command that %s restarts nothing', async ([, args, code, text]) => {
    const { web, rotate } = await shop();
    const result = await rotate('--restart', ...args);
    expect(result.stdout + result.stderr).toMatch(text);
    expect([result.code, await pods.replicaSetsOf(web)]).toEqual([code, 1]);
  });

  test('a change of another key than the one named is no rotation', async () => {
    const { write, rotate } = await shop();
    const result = await rotate('--key', 'password', '--timeout', '2s', ...write({ user: 'someone-else' }));
    expect(result.code).toBe(3);
  });

  test('after a change that it did not see, it takes the old value for the search', async () => {
    const { namespace, old, next, rotate, held } = await shop();
    await nextSecond();
    await pods.api.apply(secret(namespace, 'db', { password: next }));
    const blind = await rotate('--restart');
    expect(blind).toMatchObject({ code: 4, stdout: expect.stringMatching(/no search .* --old-value/) });
    expect(await held()).toEqual([next]);
    expect((await rotate('--old-value', pods.cluster.writeFile('old', `${old}\r\n`))).code).toBe(0);
  });

  test('finds a copy of the password if --old-value is a line of an env file', async () => {
    const { namespace, old, next, rotate } = await shop();
    await pods.api.create(configMap(namespace, 'by-hand', { password: old }));
    await nextSecond();
    await pods.api.apply(secret(namespace, 'db', { password: next }));
    const result = await rotate(
      '--restart',
      '--old-value',
      pods.cluster.writeFile('old', `DB_PASSWORD=${old}\n`),
    );
    expect(result).toMatchObject({ code: 2, stdout: expect.stringContaining('by-hand') });
  });

  test('an interrupt prints the command that finishes it, which repeats no restart', async () => {
    const { namespace, next, web, write, flags, commands, held } = await shop();
    await nextSecond();
    const release = pods.kubelet.hold(web);
    const lines: string[] = [];
    const running = new Process(
      process.execPath,
      [programPath(), 'rotate', 'secret/db', '--restart', ...flags, ...write()],
      {
        env: isolatedEnv({ KUBECONFIG: pods.cluster.kubeconfig(undefined, namespace) }),
        onLine: (line) => lines.push(line),
      },
    );
    await eventually(() => lines.some((line) => line.includes('Restarted')));
    expect(await running.stop('SIGINT')).toMatchObject({ code: 130 });
    const [, ...resume] = (
      await eventually(() => lines.find((line) => line.includes('gitops-resync rotate')))
    )
      .trim()
      .split(' ');
    const finishing = commands(resume[0], ...resume.slice(1));
    release();
    expect(await finishing).toMatchObject({ code: 0 });
    expect([await held(), await pods.replicaSetsOf(web)]).toEqual([[next], 2]);
  });

  test('changes nothing if a right is lacking, or if a release needs a controller that is not there', async () => {
    const { namespace, old, source, write, flags, rotate } = await shop();
    const rules = [rule('*', ['*'], ['get', 'list', 'watch']), rule('', ['secrets'], ['patch'])];
    const user = await pods.cluster.createUser([{ rules }]);
    const limited = commandsOf({ cluster: pods.cluster, user, namespace, flags });
    await eventually(async () =>
      expect(await limited('rotate', 'secret/db', '--restart', ...write())).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`patch on deployments in namespace ${namespace}`),
      }),
    );
    await pods.api.create(helmRelease(namespace, 'api', [entryFor(source)]));
    expect(await rotate('--restart', ...write())).toMatchObject({
      code: 4,
      stdout: expect.stringMatching(/Nothing was changed\. HelmRelease \S+api: Only the controller/),
    });
    expect(dataOf(await pods.api.get(source)).password).toBe(old);
  });
});
