// Real Fleet, Flux, External Secrets and PostgreSQL on one real node, and the ways to deploy an app there.
import { stringify } from 'yaml';
import type { Manifest } from '../../support/cluster/api.ts';
import { startDatabase } from '../../support/node/database.ts';
import { chartOf } from './charts.ts';
import { SECRETS_FILES, startExternalSecrets } from './external-secrets.ts';
import type { createWorkspace } from './fleet-workspace.ts';
import { FLEET_FILES, fleetObject, startFleetControllers } from './fleet.ts';
import { FLUX_FILES, startFlux } from './flux.ts';
import { startGitRemote } from './git-remote.ts';
import { startToolNode } from './tool-cluster.ts';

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
type Workspace = Awaited<ReturnType<typeof createWorkspace>>;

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

  /** Creates a GitRepo with one Bundle for each app, and gives their BundleDeployments. */
  async function deployByFleet(workspace: Workspace, namespace: string, apps: FleetApp[]) {
    const files = apps.flatMap(({ name, manifests, values, labels }) => {
      const helm = { releaseName: name, valuesFrom: [{ secretKeyRef: { name: values } }] };
      const own = {
        ...chartOf(name, manifests),
        'fleet.yaml': stringify({ name, labels, defaultNamespace: namespace, helm }),
      };
      return Object.entries(own).map(([path, text]) => [`${name}/${path}`, text]);
    });
    const { url, branch } = git.create(namespace, Object.fromEntries(files));
    const paths = apps.map(({ name }) => name);
    await node.api.create({
      ...fleetObject('GitRepo', workspace.name, 'repo'),
      spec: { repo: url, branch, paths, targets: [{ clusterName: workspace.clusterName }] },
    });
    return paths.map(workspace.deployment);
  }

  return { node, flux, database, deployByFleet, stop: () => Promise.all([flux.stop(), git.stop()]) };
}
