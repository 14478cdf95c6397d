// Types the commands of the README and of the getting-started pages, in order, into one new cluster.
// Docker and npm do nothing here: the package has tests of its own. Stand-ins play the tools and the kubelet.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Release } from '../support/chart/chart.ts';
import { ref } from '../support/cluster/api.ts';
import { binary, lacks, ROOT } from '../support/cluster/binaries.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { startCluster } from '../support/cluster/control-plane.ts';
import { toolCrds } from '../support/cluster/crds.ts';
import { CONFIG_MAP, NAMESPACE, secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import type { Controller } from '../support/program/controller.ts';
import { run, temporaryFolder } from '../support/program/processes.ts';
import { isolatedEnv, programPath } from '../support/program/program.ts';
import { recordIn } from '../support/scenes/records.ts';
import { startArgo } from '../support/stand-ins/argocd/argocd.ts';
import { APPLICATION } from '../support/stand-ins/argocd/objects.ts';
import { startFleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';

function commandsOf(page: string) {
  const blocks = readFileSync(join(ROOT, page), 'utf8').match(/(?<=^```sh\n)[^`]+/gm)!;
  return blocks.flatMap((block) => block.trim().split(/(?<!\\)\n/));
}

describe.skipIf(lacks('helm', 'kubectl'))('the commands of', () => {
  let cluster: Cluster, controller: Controller | undefined, env: NodeJS.ProcessEnv;
  const running: { stop(): unknown }[] = [];
  const values = (namespace: string) => secret(namespace, 'web-values', { 'values.yaml': 'password: one' });

  beforeAll(async () => {
    cluster = await startCluster({ crds: toolCrds() });
    for (const name of ['web', 'argocd', 'fleet-local'])
      await cluster.api.create(ref(NAMESPACE, undefined, name));
    const bin = temporaryFolder('bin');
    for (const name of ['docker', 'npm']) writeFileSync(join(bin, name), '#!/bin/sh\n', { mode: 0o755 });
    symlinkSync(programPath(), join(bin, 'gitops-resync'));
    const PATH = [bin, dirname(binary('helm')), dirname(binary('kubectl')), process.env.PATH].join(delimiter);
    env = isolatedEnv({ KUBECONFIG: cluster.kubeconfig(), PATH, IMAGE: 'team/resync' });
  });
  afterAll(() => Promise.all(running.map((part) => part.stop())));

  async function rollOut() {
    await controller?.stop();
    controller = await new Release(cluster, 'gitops-resync').startPod();
    const deployment = await cluster.api.get(ref(DEPLOYMENT, 'gitops-resync', 'gitops-resync'));
    const pods = { replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2 };
    await cluster.api.patchStatus(deployment, {
      ...pods,
      observedGeneration: deployment.metadata.generation,
    });
  }

  /** Gives what each command printed. `ready` stands for the time that a reader takes before the rotation. */
  async function follow(page: string, ready?: () => Promise<unknown>) {
    const printed: string[] = [];
    for (const command of commandsOf(page)) {
      if (command.startsWith('gitops-resync why')) await ready?.();
      const { code, stdout, stderr } = await run('sh', ['-ec', command], { cwd: ROOT, env });
      expect(code, `${command}\n${stdout}\n${stderr}`).toBe(0);
      printed.push(stdout);
      if (command.startsWith('helm ')) await rollOut();
    }
    return printed;
  }

  test("the README install it, and the chart's notes name a cluster that is not watched", async () => {
    const fleet = await startFleet(cluster, { workspace: 'fleet-local' });
    await fleet.addCluster('edge');
    running.push(fleet);
    const printed = await follow('README.md');
    expect(printed.join()).toMatch(/gitops-resync audit -A[^]*WARNING: Fleet has 1 .* fleet-local\/edge/);
    expect(printed.at(-1)).toBe('No owner is tracked.');
  });

  test('the page for Fleet redeploy a Bundle', async () => {
    const fleet = running[0] as Awaited<ReturnType<typeof startFleet>>;
    await fleet.gitRepo('site', {
      site: { ...bundleReading([await cluster.api.apply(values('web'))]), defaultNamespace: 'web' },
    });
    await fleet.releases.deployed(fleet.deployment('site'));
    const printed = await follow('docs/start-fleet.md', () =>
      recordIn(cluster.api, fleet.deployment('site'), 'Current'),
    );
    expect(printed[0]).not.toContain('WARNING');
    expect(printed.at(-1)).toMatch(/Bundle\/site +Current +Deployed/);
    expect(fleet.releases.of(fleet.deployment('site')).at(-1)).toEqual({ password: 'two' });
  });

  test('the page for Flux redeploy a HelmRelease', async () => {
    // The page switches Fleet off, so nothing would keep the Bundle's record.
    await controller!.stop();
    await run('kubectl', ['delete', 'resyncs', '--all', '-A'], { env });
    const flux = await startFlux(cluster, { namespaces: ['web'] });
    running.push(flux);
    const owner = await cluster.api.create(
      helmRelease('web', 'web', [entryFor(await cluster.api.apply(values('web')))]),
    );
    await flux.releases.deployed(owner);
    const printed = await follow('docs/start-flux.md', () => recordIn(cluster.api, owner, 'Current'));
    expect(printed.at(-1)).toMatch(/HelmRelease\/web +Current +Deployed/);
    expect(flux.releases.of(owner).at(-1)).toEqual({ password: 'two' });
  });

  test('the page for Argo CD sync an Application', async () => {
    const argo = await startArgo(cluster, ['argocd', 'web']);
    running.push(argo);
    const { url } = argo.repository('web', [values('argocd')]);
    await cluster.api.create(
      workload(DEPLOYMENT, 'argocd', 'argocd-repo-server', { annotations: {}, spec: {} }),
    );
    const mounts = ['var-files', 'plugins'].map((name) => ({ name, emptyDir: {} }));
    await cluster.api.patch(ref(DEPLOYMENT, 'argocd', 'argocd-repo-server'), {
      spec: { template: { spec: { volumes: mounts } } },
    });
    const app = ref(APPLICATION, 'argocd', 'web');
    const printed = await follow('docs/start-argocd.md', async () => {
      await cluster.api.patch(app, { spec: { source: { repoURL: url, path: 'chart' } } });
      await eventually(async () => (await cluster.api.get(app)).status.sync.status === 'Synced');
      await recordIn(cluster.api, app, 'Current');
    });
    expect(printed.at(-1)).toMatch(/Application\/web +Current +Deployed/);
    expect((await cluster.api.get(ref(CONFIG_MAP, 'web', 'web'))).data.value).toBe('two');
  });
});
