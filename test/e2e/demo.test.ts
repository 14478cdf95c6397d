import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/cluster/binaries.ts';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { cluster } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { Process, temporaryFolder } from '../support/program/processes.ts';

/** Starts it in a process group of its own, as a shell does, for a user who has a cluster. */
async function startDemo() {
  const user = await cluster.createUser();
  const scratch = temporaryFolder('demo');
  const kubeconfig = join(scratch, 'kubeconfig');
  const content = JSON.stringify(kubeconfigOf(user));
  writeFileSync(kubeconfig, content);
  const env = {
    ...process.env,
    TMPDIR: scratch,
    KUBECONFIG: kubeconfig,
    npm_config_update_notifier: 'false',
  };
  const demo = new Process('npm', ['run', 'demo'], { cwd: ROOT, env, detached: true });
  const group = () =>
    execFileSync('ps', ['-A', '-o', 'pgid=,stat=,args='], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => new RegExp(`^\\s*${demo.pid} +[^Z]`).test(line));
  const leftNothing = async () => {
    await eventually(() => expect(group()).toEqual([]));
    expect(readdirSync(scratch).filter((name) => name.startsWith('gitops-resync'))).toEqual([]);
    expect(readFileSync(kubeconfig, 'utf8')).toBe(content);
    expect(cluster.requests({ user: user.name })).toEqual([]);
  };
  return { demo, group, leftNothing };
}

describe('npm run demo', () => {
  test('finds a stale release, halts at the canary, and ends with a rotation and its report', async () => {
    const { demo, leftNothing } = await startDemo();
    expect((await demo.exited).code, demo.tail).toBe(0);
    const [intro, ...steps] = demo.stdout.join('\n').split(/^\d\. /m);
    expect(intro).toMatch(/External Secrets and the pods are played by small stand-ins/);
    const triggers = steps.slice(1).map((step) => /Triggers so far: (\d+)/.exec(step)?.[1]);
    expect(triggers).toEqual(['1', '1', '2', '6']);
    expect(steps[0]).toMatch(/Bundle\/web +Stale[^]*Do not revoke[^]*exit code 2/);
    expect(steps[1]).toMatch(/Event on BundleDeployment web: .*Raised forceSyncGeneration/);
    expect(steps[3]).toMatch(/HelmRelease api +shop\/db +Blocked \(RolloutHalted\) +1 +pw-from-last-week/);
    expect(steps[3]).toMatch(/Deployment exporter .* 1 +pw-from-last-week/);
    expect(steps[3]).toContain('by externalsecrets.external-secrets.io/db');
    expect(steps[4]).toMatch(
      /ExternalSecret reports\/db has synced[^]*Restarted Deployment reports\/exporter/,
    );
    expect(steps[4]).toMatch(/can be revoked[^]*exit code 0/);
    expect(steps[4]).toMatch(/Event on BundleDeployment billing: .*alone, because .*mailer/);
    expect(steps[4]).toMatch(/BundleDeployment mailer .*\(Baselined\) +1 +pw-of-the-mailer/);
    const passwords = steps[4].match(/pw-[\da-f]{10}/g);
    expect(passwords).toEqual(Array(5).fill(passwords?.[0]));

    const report = readFileSync(/ in a browser: (.*)$/.exec(steps[4])![1], 'utf8');
    expect(report).toMatch(/<h1>The old credential can be revoked[^]*Restarted Deployment reports\/exporter/);
    expect(report).toContain(/(\S+) +prove /.exec(steps[4])![1]);
    expect(report).not.toContain('pw-');
    await leftNothing();
  });

  test('cleans up on Ctrl-C', async () => {
    const { demo, group, leftNothing } = await startDemo();
    await demo.waitFor(() => demo.stdout.some((line) => line.startsWith('2. ')), { timeout: 150_000 });
    expect(group().join('\n')).toMatch(/kube-apiserver/);
    process.kill(-demo.pid!, 'SIGINT');
    expect((await demo.exited).code).not.toBe(0);
    expect(demo.stdout).toContain('Interrupted.');
    await leftNothing();
  });
});
