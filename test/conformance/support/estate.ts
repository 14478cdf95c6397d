// Real Fleet, Flux, External Secrets and PostgreSQL on one real node, and the ways to deploy an app there.
import { stringify } from 'yaml';
import { type Manifest, ref } from '../../support/cluster/api.ts';
import { kubeconfigOf } from '../../support/cluster/cluster.ts';
import { NAMESPACE, secret } from '../../support/cluster/objects.ts';
import { DEPLOYMENT, STATEFUL_SET } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { startDatabase } from '../../support/node/database.ts';
import { POD_TIMEOUT } from '../../support/node/node.ts';
import { chartOf } from './charts.ts';
import { SECRETS_FILES, startExternalSecrets } from './external-secrets.ts';
import { FLEET_FILES, fleetObject, registerCluster, startFleetControllers } from './fleet.ts';
import { FLUX_FILES, startFlux } from './flux.ts';
import { startGitRemote } from './git-remote.ts';
import { startToolNode } from './tool-cluster.ts';

const WORKSPACE = 'fleet-local';

export const ESTATE_FILES = [...FLEET_FILES, ...FLUX_FILES, ...SECRETS_FILES];

/** For an ExternalSecret: writes the password as Helm values too, which is how Fleet takes it. */
export const AS_VALUES = {
  target: { template: { data: { PASSWORD: '{{ .PASSWORD }}', 'values.yaml': 'password: {{ .PASSWORD }}' } } },
};

export interface FleetApp {
  name: string;
  manifests: Manifest[];
  /** The Secret whose key `values.yaml` it reads. */
  values: string;
  labels?: Record<string, string>;
}

export type Tools = Awaited<ReturnType<typeof startTools>>;

/** `suite` names the logs. */
export async function startTools(suite: string) {
  const node = await startToolNode(ESTATE_FILES);
  const [flux, database, git] = await Promise.all([
    startFlux(node.cluster, suite, { flags: ['--concurrent=16'] }),
    startDatabase(node),
    startGitRemote(node.address),
    startFleetControllers(node.cluster, suite),
    startExternalSecrets(node.cluster, suite),
  ]);

  await node.api.create(ref(NAMESPACE, undefined, WORKSPACE));
  const clusters = {
    local: await registerCluster(node.cluster, node.cluster, { workspace: WORKSPACE, name: 'local' }),
  };

  /** The node once more, as a Cluster that is reached through a kubeconfig. */
  async function addDownstream(name: string) {
    await node.api.create(
      secret(WORKSPACE, name, { value: JSON.stringify(kubeconfigOf(node.cluster.info)) }),
    );
    clusters[name] = await registerCluster(node.cluster, node.cluster, {
      workspace: WORKSPACE,
      name,
      spec: { kubeConfigSecret: name },
    });
  }

  /** Creates a GitRepo with one Bundle for each app, and gives their BundleDeployments once those are ready. */
  async function deployByFleet(namespace: string, apps: FleetApp[], clusterName = 'local') {
    const files = apps.flatMap(({ name, manifests, values, labels }) => {
      const helm = { releaseName: name, valuesFrom: [{ secretKeyRef: { name: values } }] };
      const own = {
        ...chartOf(name, manifests),
        'fleet.yaml': stringify({ name: `${namespace}-${name}`, labels, defaultNamespace: namespace, helm }),
      };
      return Object.entries(own).map(([path, text]) => [`${name}/${path}`, text]);
    });
    const { url, branch } = git.create(namespace, Object.fromEntries(files));
    const paths = apps.map(({ name }) => name);
    await node.api.create({
      ...fleetObject('GitRepo', WORKSPACE, namespace),
      spec: { repo: url, branch, paths, targets: [{ clusterName }] },
    });
    const owners = paths.map((name) =>
      fleetObject('BundleDeployment', clusters[clusterName].namespace, `${namespace}-${name}`),
    );
    for (const owner of owners)
      await eventually(async () => (await node.api.get(owner)).status.ready === true, POD_TIMEOUT);
    return owners;
  }

  /** Scales every app down, because the cases that follow need the cores. */
  async function endApps() {
    for (const type of [DEPLOYMENT, STATEFUL_SET])
      for (const workload of await node.api.list(type))
        await node.api.patch(workload, { spec: { replicas: 0 } });
  }

  return {
    node,
    flux,
    database,
    addDownstream,
    deployByFleet,
    endApps,
    stop: () => Promise.all([flux.stop(), git.stop()]),
  };
}
