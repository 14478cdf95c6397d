// examples/install and the commands of docs/external-secrets.md, against the real tools.
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join, relative } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Release } from '../support/chart/chart.ts';
import { ref } from '../support/cluster/api.ts';
import { binary, ROOT } from '../support/cluster/binaries.ts';
import { startCluster, WATCHABLE } from '../support/cluster/control-plane.ts';
import { NAMESPACE } from '../support/cluster/objects.ts';
import { DEPLOYMENT } from '../support/cluster/workloads.ts';
import { eventually, until } from '../support/eventually.ts';
import { run } from '../support/program/processes.ts';
import { isolatedEnv } from '../support/program/program.ts';
import { SECRETS_FILES, startExternalSecrets } from './support/external-secrets.ts';
import { FLEET_FILES, registerCluster, startFleetControllers } from './support/fleet.ts';
import { FLUX_FILES, startFlux } from './support/flux.ts';
import { startGitRemote } from './support/git-remote.ts';
import { startJobRunner } from './support/job-runner.ts';
import { describeUpstream, upstreamCrds } from './support/upstream.ts';

function commandsOf(page: string) {
  return readFileSync(join(ROOT, 'docs', page), 'utf8').match(/(?<=^```sh\n)[^`]+/gm)!;
}

function publishedFiles() {
  const paths = ['charts', 'examples']
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(ROOT, path), readFileSync(path, 'utf8')]));
}

/** Gives what is to be stopped. */
async function startFleet(cluster) {
  await cluster.api.create(ref(NAMESPACE, undefined, 'fleet-local'));
  await startFleetControllers(cluster, 'examples');
  await registerCluster(cluster, cluster, { workspace: 'fleet-local', name: 'local' });
  // A GitRepo without targets goes to this group, which Fleet's own installation creates.
  await cluster.api.create({
    ...ref({ apiVersion: 'fleet.cattle.io/v1alpha1', kind: 'ClusterGroup' }, 'fleet-local', 'default'),
    spec: { selector: {} },
  });
  return startJobRunner(cluster, 'fleet-local');
}

async function startFluxSystem(cluster) {
  await cluster.api.create(ref(NAMESPACE, undefined, 'flux-system'));
  return startFlux(cluster, 'examples');
}

for (const [tool, other, files, start] of [
  ['fleet', 'flux', FLEET_FILES, startFleet],
  ['flux', 'fleet', FLUX_FILES, startFluxSystem],
] as const) {
  describeUpstream(`the examples for ${tool}`, [...files, ...SECRETS_FILES], () => {
    let cluster, running, env;

    async function shell(script: string) {
      const { code, stdout, stderr } = await run('sh', ['-ec', script], { cwd: ROOT, env });
      expect(code, script + stderr).toBe(0);
      return stdout;
    }

    beforeAll(async () => {
      cluster = await startCluster({
        crds: upstreamCrds(...files, ...SECRETS_FILES),
        apiServerFlags: WATCHABLE,
      });
      const KUBECONFIG = cluster.kubeconfig();
      await startExternalSecrets(cluster, `examples-${tool}`);
      running = await Promise.all([startGitRemote(), start(cluster)]);
      const PATH = [dirname(binary('kubectl')), process.env.PATH].join(delimiter);
      const { url } = running[0].create('copy', publishedFiles());
      env = isolatedEnv({ KUBECONFIG, PATH, GIT_URL: url, IMAGE: 'team/resync' });
    });
    afterAll(() => Promise.all(running.map((part) => part.stop())));

    it('install a controller that runs', async () => {
      const command = commandsOf('install.md').find((text) => text.includes('examples/install/flux.yaml'))!;
      await shell(command.replace('flux.yaml', `${tool}.yaml`));
      const release = new Release(cluster, 'gitops-resync');
      await until(() => cluster.api.find(ref(DEPLOYMENT, release.namespace, release.name)));
      expect((await release.pod()).spec.containers[0].image).toMatch(/^team\/resync:\d/);
      const controller = await release.startPod();
      running.push(controller);
      const { adapters } = await controller.logged('started');
      expect(adapters.filter((name) => ['fleet', 'flux', 'argocd', 'workloads'].includes(name))).toEqual([
        tool,
      ]);
    });

    it('take a rotation from External Secrets to the release', async () => {
      const steps = commandsOf('external-secrets.md').filter((text) => !text.includes(`${other}.yaml`));
      const [makeSecret, deploy, look, rotate, lookAgain] = steps;
      await shell(makeSecret + deploy);
      await eventually(async () => expect(await shell(look)).toMatch(/web:first@[^]* Current +Baselined/));
      await shell(rotate);
      await eventually(async () =>
        expect(await shell(lookAgain)).toMatch(/web:second@[^]* Current +Deployed/),
      );
      expect(cluster.requests({ user: running.at(-1).user.name, code: 403 })).toEqual([]);
    });
  });
}
