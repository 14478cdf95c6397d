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
  test('shows that only the rotation triggers, and only its readers', async () => {
    const { demo, leftNothing } = await startDemo();
    expect((await demo.exited).code, demo.tail).toBe(0);
    const [intro, ...steps] = demo.stdout.join('\n').split(/^\d\. /m);
    expect(intro).toMatch(/Fleet and Flux are played by small stand-ins/);
    expect(steps.map((step) => /Triggers so far: (\d+)/.exec(step)?.[1])).toEqual(['0', '0', '0', '3']);
    expect(steps[3]).toMatch(/Event on BundleDeployment web: .*db-credentials.*Raised forceSyncGeneration/);
    expect(steps[3]).toMatch(/Event on BundleDeployment billing: .*alone, because .*mailer/);
    expect(steps[3]).toMatch(/Event on HelmRelease api: .*db-credentials/);
    expect(steps[3]).toMatch(/BundleDeployment web .*\(Deployed\) +2 +second/);
    expect(steps[3]).toMatch(/HelmRelease api .*\(Deployed\) +2 +second/);
    expect(steps[3]).toMatch(/BundleDeployment mailer .*\(Baselined\) +1 +other/);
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
