// Fleet's management controllers and its agent, as plain processes.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { ref } from '../../support/cluster/api.ts';
import { type Cluster, kubeconfigOf } from '../../support/cluster/cluster.ts';
import { configMap, NAMESPACE, secret } from '../../support/cluster/objects.ts';
import { startUpstream } from './upstream-process.ts';
import { upstreamFile } from './upstream.ts';

export const FLEET_FILES = ['fleetcontroller', 'fleetagent', 'fleet', 'crds/fleet.yaml'];

export const GITJOB_IMAGE = 'localhost/fleet:test';

export function fleetObject(kind: string, namespace: string, name: string) {
  return ref({ apiVersion: 'fleet.cattle.io/v1alpha1', kind }, namespace, name);
}

/** Whether Fleet redeploys by itself for a source in `downstreamResources`, as it does from 0.15. */
export function watchesCopies() {
  return readFileSync(upstreamFile('crds/fleet.yaml'), 'utf8').includes('downstreamResourcesGeneration');
}

/** Fleet 0.15 needs it for `downstreamResources`. */
const FEATURES = { EXPERIMENTAL_COPY_RESOURCES_DOWNSTREAM: 'true' };

/** As in Fleet's chart. A single worker would hide the races between its reconcilers. */
const WORKERS = Object.fromEntries(
  ['BUNDLE', 'BUNDLEDEPLOYMENT', 'DRIFT', 'GITREPO', 'HELMOPS'].map((name) => [
    `${name}_RECONCILER_WORKERS`,
    '50',
  ]),
);

/** Required even without an election. */
const ELECTION = {
  CATTLE_ELECTION_LEASE_DURATION: '30s',
  CATTLE_ELECTION_RENEW_DEADLINE: '25s',
  CATTLE_ELECTION_RETRY_PERIOD: '10s',
};

/** In Fleet 0.13, the agent and the main controller have no such flag and always elect. */
function withoutElection(program: string, command: string[]) {
  const help = execFileSync(upstreamFile(program), [...command, '--help'], { env: {}, encoding: 'utf8' });
  return help.includes('--leader-elect') ? [...command, '--leader-elect=false'] : command;
}

/** `suite` names the logs. Their listeners are off or on free ports, because the defaults would collide. */
export async function startFleetControllers(cluster: Cluster, suite: string) {
  const system = 'cattle-fleet-system';
  await cluster.api.create(ref(NAMESPACE, undefined, system));
  // gitjob creates no Job without this ConfigMap, and this Deployment whose tolerations it copies.
  await cluster.api.create(configMap(system, 'known-hosts', { known_hosts: '# No remote uses SSH.' }));
  const labels = { app: 'fleet-controller' };
  await cluster.api.create({
    ...ref({ apiVersion: 'apps/v1', kind: 'Deployment' }, system, 'fleet-controller'),
    spec: {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'fleet', image: 'never-pulled' }] } },
    },
  });
  const env = {
    ...WORKERS,
    ...FEATURES,
    KUBECONFIG: cluster.kubeconfig(),
    NAMESPACE: system,
    FLEET_HEALTHPROBE_BIND_ADDRESS: '0',
    ...ELECTION,
  };
  const commands = {
    controller: [],
    gitjob: ['gitjob', '--listen=127.0.0.1:0', `--gitjob-image=${GITJOB_IMAGE}`],
    helmops: ['helmops'],
  };
  await Promise.all(
    Object.entries(commands).map(([name, command]) => {
      const args = [...withoutElection('fleetcontroller', command), '--disable-metrics'];
      const program = startUpstream(`${suite}-fleet-${name}`, upstreamFile('fleetcontroller'), args, env);
      return program.logged(/Starting workers/);
    }),
  );
}

/**
 * Does what Fleet's registration would for the Cluster `workspace/name`, and starts its agent in `target`.
 * Gives the agent and the namespace of the Cluster's BundleDeployments.
 */
export async function registerCluster(management: Cluster, target: Cluster, { workspace, name, spec = {} }) {
  const namespace = await management.namespace('cluster');
  const cluster = await management.api.create({ ...fleetObject('Cluster', workspace, name), spec });
  await management.api.patchStatus(cluster, { namespace });

  // Agents that share a cluster keep off each other's releases by their namespace and scope.
  const system = await target.namespace('fleet-agent');
  await target.api.create(configMap(system, 'fleet-agent', {}));
  const kubeconfig = JSON.stringify(kubeconfigOf(management.info, namespace));
  await target.api.create(
    secret(system, 'fleet-agent', { kubeconfig, clusterName: name, clusterNamespace: workspace }),
  );
  const agent = startUpstream(
    `${workspace}-${name}-agent`,
    upstreamFile('fleetagent'),
    [...withoutElection('fleetagent', []), '--debug'],
    {
      ...WORKERS,
      ...FEATURES,
      ...ELECTION,
      KUBECONFIG: target.kubeconfig(),
      NAMESPACE: system,
      AGENT_SCOPE: system,
      FLEET_AGENT_METRICS_BIND_ADDRESS: '0',
      FLEET_AGENT_PROBE_BIND_ADDRESS: '0',
    },
  );
  await agent.logged(/Starting workers/);
  return { agent, namespace };
}
