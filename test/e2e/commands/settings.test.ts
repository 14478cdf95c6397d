import { describe, expect, test } from 'vitest';
import { openInspector } from '../../../src/inspect/open.ts';
import { systemHost } from '../../../src/manager/setup.ts';
import { ref } from '../../support/cluster/api.ts';
import { startCluster } from '../../support/cluster/control-plane.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { AUTO, DEPLOYMENT, envFrom, workload } from '../../support/cluster/workloads.ts';
import { commandsOf } from '../../support/program/commands.ts';
import { runProgram } from '../../support/program/program.ts';
import { helmRelease } from '../../support/stand-ins/flux/objects.ts';

/** A namespace with a HelmRelease `app`, and a Lease for each of these publications. */
async function published(...publications: object[]) {
  const namespace = await cluster.namespace();
  const annotations = { 'gitops-resync.io/debounce': '\u001b[2Jsoon' };
  await api.create(helmRelease(namespace, 'app', [{ kind: 'Secret', name: 'db' }], { annotations }));
  for (const [i, publication] of publications.entries()) {
    await api.create({
      ...ref({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' }, namespace, `${namespace}-lease-${i}`),
      metadata: {
        namespace,
        name: `${namespace}-lease-${i}`,
        labels: { 'app.kubernetes.io/name': 'gitops-resync' },
        annotations: { 'gitops-resync.io/settings': JSON.stringify({ withheld: [], ...publication }) },
      },
    });
  }
  const flags = ['--controller-namespace', namespace, '--namespaces', namespace];
  const why = (...args: string[]) => commandsOf({ namespace, flags })('why', 'helmrelease/app', ...args);
  return { namespace, why, leaseName: `${namespace}-lease-0` };
}

describe.concurrent("a Lease's settings", () => {
  test('never make a command open a file, and yield to a config file', async () => {
    const absent = `${cluster.info.folder}/absent`;
    const values = { optIn: true, plugin: [absent], kubeconfig: absent, fleetManagementKubeconfig: absent };
    const { why } = await published({ values, withheld: ['plugin'] });
    const { code, stdout, stderr } = await why();
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('NotOptedIn') });
    expect(stderr).toContain('The controller also has --plugin');
    expect(stdout).toContain('" [2Jsoon" is ignored');
    expect((await why('--config', cluster.writeFile('config', 'debounce: 1s'))).stdout).toContain('NoRecord');
  });

  test('are not used when there are several, or when they make no sense', async () => {
    const { namespace, why } = await published({ values: { optIn: true } }, { values: { optIn: 'perhaps' } });
    expect(await why()).toMatchObject({
      stdout: expect.stringContaining('NoRecord'),
      stderr: expect.stringMatching(/several controllers.*lease-0.*lease-1/),
    });
    expect(await why('--lease-name', `${namespace}-lease-1`)).toMatchObject({
      stdout: expect.stringContaining('NoRecord'),
      stderr: expect.stringMatching(/are not used: bad value "perhaps"/),
    });
  });

  test('count for an audit only where the user says that the controller is, and never narrow it', async () => {
    const values = {
      namespaces: ['other'],
      allowCrossNamespace: true,
      hold: true,
      fleetLocalCluster: 'fleet-default/east',
    };
    const { namespace, leaseName } = await published({ values });
    const open = (flags) => {
      const scope = {
        kubeconfig: cluster.kubeconfig(undefined, namespace),
        namespaces: [namespace],
        leaseName,
      };
      const options = { host: systemHost, names: [], signal: AbortSignal.timeout(10_000) };
      return openInspector({ ...options, flags: { ...scope, ...flags }, purpose: 'audit' });
    };
    const [unnamed, named] = await Promise.all([open({}), open({ controllerNamespace: namespace })]);
    expect(unnamed.rules).toMatchObject({ allowCrossNamespace: false, hold: true, certain: false });
    expect(named.rules).toMatchObject({ allowCrossNamespace: true, fleetLocalCluster: 'fleet-local/local' });
    expect(named.notes).toEqual([expect.stringContaining('--fleet-local-cluster fleet-default/east')]);
    expect(named.owners.map(({ id }) => id.name)).toEqual(['app']);
    expect(named.cache.sources.informers.Secret.isSynced()).toBe(false);
  });

  test('before the install are not needed: the commands tell what would be tracked', async () => {
    const bare = await startCluster({ crds: [] });
    try {
      const source = await bare.api.apply(secret('default', 'db', { password: 'a' }));
      await bare.api.create(
        workload(DEPLOYMENT, 'default', 'web', { reads: [envFrom(source)], annotations: AUTO }),
      );
      const cli = (...args: string[]) => runProgram(args, { KUBECONFIG: bare.kubeconfig() });
      const [why, status, trigger] = await Promise.all([
        cli('why', 'secret/db', '--workloads'),
        cli('status'),
        cli('trigger', 'deployment/web'),
      ]);
      expect(why.stdout).toMatch(/A change triggers:\n.*\n +\(all\) +Deployment default\/web +- +NoRecord/);
      expect(why.stderr).toContain('The Resync CRD is not installed');
      expect(status).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/^No controller is running[^]*--workloads.*\n.*default\/web/),
      });
      expect(trigger).toMatchObject({ code: 1, stderr: expect.stringContaining('install the controller') });
    } finally {
      await bare.stop();
    }
  });
});
