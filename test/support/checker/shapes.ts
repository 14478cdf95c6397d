// Every way in which the soak's owners read sources, and how each one's trigger shows on the API server.
import { type Api, type Manifest, ref, type Type } from '../cluster/api.ts';
import { CONFIG_MAP } from '../cluster/objects.ts';
import * as workloads from '../cluster/workloads.ts';
import type { ArgoStandIn } from '../stand-ins/argocd/argocd.ts';
import {
  APPLICATION,
  APPLICATION_SET,
  IN_CLUSTER,
  REFRESH,
  SET_REFRESH,
} from '../stand-ins/argocd/objects.ts';
import type { Fleet } from '../stand-ins/fleet/fleet.ts';
import { bundleReading } from '../stand-ins/fleet/objects.ts';
import { entryFor, helmRelease, kustomization, REQUESTED_AT } from '../stand-ins/flux/objects.ts';
import { type CustomKinds, REQUEST } from '../stand-ins/simple-tools.ts';
import { type Owner, signal } from './history.ts';

export const KEY = 'values.yaml';
/** The Fleet Cluster whose sources the controller reaches through a kubeconfig. */
export const DOWNSTREAM = 'edge';

/** A tool that is a function starts when the first shape asks for it. */
export interface Site {
  api: Api;
  fleet: Fleet;
  argo(): Promise<ArgoStandIn>;
  flux(): Promise<unknown>;
  simpleTools(): Promise<unknown>;
  kinds: CustomKinds;
  /** For owners that belong to no tool's namespace. */
  namespace: string;
  /** Creates a Secret or a ConfigMap. */
  source(namespace?: string): Promise<Manifest>;
}

/** Creates owners that share no source and no trigger with any others. */
type Shape = (site: Site, name: string) => Promise<Owner[]>;

const keyed = (sources: Manifest[]) => sources.map((source) => ({ source, key: KEY }));

function annotated(adapter: string, object: Manifest, annotation: string, reads: Owner['reads']): Owner {
  const trigger = signal(object, 'request', ({ metadata }) => metadata.annotations?.[annotation]);
  return { object, adapter, reads, trigger };
}

async function release({ api, namespace, flux }: Site, name: string, sources: Manifest[]) {
  await flux();
  const entries = sources.map((source) => entryFor(source));
  const object = await api.create(helmRelease(namespace, name, entries));
  return annotated('flux', object, REQUESTED_AT, keyed(sources));
}

async function rolling(site: Site, type: Type, name: string, source: Manifest): Promise<Owner> {
  const { api, namespace } = site;
  await site.simpleTools();
  const reads = [workloads.envKey(source, KEY)];
  const object = await api.create(workloads.workload(type, namespace, name, { reads }));
  const trigger = signal(object, 'template', workloads.tokenOf);
  return { object, adapter: 'workloads', reads: keyed([source]), trigger };
}

function bumped({ fleet }: Site, top: Manifest, bundle: string, source: Manifest): Owner {
  const object = fleet.deployment(bundle);
  return {
    ...{ object, adapter: 'fleet', reads: keyed([source]) },
    trigger: signal(top, 'bump', ({ spec }) => spec.forceSyncGeneration),
    // A bump that was written before a change delivers it, if the agent gets it afterwards.
    delivery: signal(object, 'number', ({ spec }) => spec.options.forceSyncGeneration),
  };
}

async function gitRepo(site: Site, name: string, sources: Manifest[]) {
  const bundles = sources.map((source, index) => [`${name}-${index}`, bundleReading([source])] as const);
  const repo = await site.fleet.gitRepo(name, Object.fromEntries(bundles));
  return sources.map((source, index) => bumped(site, repo, bundles[index][0], source));
}

function fleetParent(kind: 'helmOp' | 'bundle'): Shape {
  return async (site, name) => {
    const source = await site.source();
    return [bumped(site, await site.fleet[kind](name, bundleReading([source])), name, source)];
  };
}

async function fleetDeployment({ fleet, source: newSource }: Site, name: string) {
  const source = await newSource();
  const annotations = { 'gitops-resync.io/fleet-strategy': 'deployment' };
  await fleet.gitRepo(name, { [name]: bundleReading([source]) }, { annotations });
  return [cleared(fleet.deployment(name), source)];
}

function cleared(object: Manifest, source: Manifest): Owner {
  const trigger = signal(object, 'clear', ({ status }) => (status?.appliedDeploymentID ? undefined : true));
  return { object, adapter: 'fleet', reads: keyed([source]), trigger };
}

/** One Bundle for each source, under strategy `auto`. A raise must then find a change in every one of them. */
async function autoRepo({ fleet }: Site, name: string, sources: Manifest[], cluster = 'local') {
  const annotations = { 'gitops-resync.io/fleet-strategy': 'auto' };
  const bundles = sources.map(
    (source, index) => [`${name}-${index}`, bundleReading([source], [cluster])] as const,
  );
  const repo = await fleet.gitRepo(name, Object.fromEntries(bundles), { annotations });
  const sharedTrigger = signal(repo, 'bump', ({ spec }) => spec.forceSyncGeneration);
  return sources.map((source, index): Owner => {
    const object = fleet.deployment(bundles[index][0], cluster);
    const delivery = signal(object, 'run', ({ spec, status }) =>
      status?.appliedDeploymentID === spec.deploymentID
        ? undefined
        : `${spec.deploymentID} ${status?.release}`,
    );
    return { ...cleared(object, source), sharedTrigger, delivery };
  });
}

async function declaring({ argo, source: newSource }: Site, name: string) {
  const { namespace } = await argo();
  const source = await newSource(namespace);
  const annotations = { 'gitops-resync.io/sources': `${source.kind}/${source.metadata.name}#${KEY}` };
  return { source, metadata: { namespace, name, annotations } };
}

async function application(site: Site, name: string) {
  const argo = await site.argo();
  const { source, metadata } = await declaring(site, name);
  const spec = {
    project: 'default',
    destination: { server: IN_CLUSTER, namespace: argo.tenant },
    source: { repoURL: argo.repository(name, [source]).url, targetRevision: 'main', path: 'chart' },
    syncPolicy: { automated: {} },
  };
  const object = await site.api.create({ ...APPLICATION, metadata, spec });
  const isOurs = (operation) => operation?.initiatedBy?.username;
  return [
    {
      ...annotated('argocd', object, REFRESH, keyed([source])),
      followUp: signal(object, 'sync', ({ operation }) => isOurs(operation)),
      deployed: signal(ref(CONFIG_MAP, argo.tenant, name), 'output', ({ data }) => `value: ${data.value}`),
    },
  ];
}

async function applicationSet(site: Site, name: string) {
  const { source, metadata } = await declaring(site, name);
  const template = { metadata: {}, spec: { project: 'default', destination: {} } };
  const spec = { generators: [{ list: { elements: [] } }], template };
  const object = await site.api.create({ ...APPLICATION_SET, metadata, spec });
  return [annotated('argocd', object, SET_REFRESH, keyed([source]))];
}

async function custom(site: Site, type: Type, name: string, fields = {}) {
  const { api, namespace } = site;
  await site.simpleTools();
  const source = await site.source();
  const spec = { source: { kind: source.kind, name: source.metadata.name }, ...fields };
  const object = { ...ref(type, namespace, name), spec };
  await api.create(object);
  return annotated('custom', object, REQUEST, keyed([source]));
}

export const SHAPES: Record<string, Shape> = {
  release: async (site, name) => [await release(site, name, [await site.source(), await site.source()])],
  async kustomization({ api, namespace, flux, source: newSource }, name) {
    await flux();
    const source = await newSource();
    const object = await api.create(kustomization(namespace, name, [entryFor(source)]));
    return [annotated('flux', object, REQUESTED_AT, [{ source }])];
  },
  async 'shared-source'(site, name) {
    const source = await site.source();
    return [await release(site, name, [source]), await rolling(site, workloads.DEPLOYMENT, name, source)];
  },
  stateful: async (site, name) => [await rolling(site, workloads.STATEFUL_SET, name, await site.source())],
  daemon: async (site, name) => [await rolling(site, workloads.DAEMON_SET, name, await site.source())],
  repo: async (site, name) => gitRepo(site, name, [await site.source(), await site.source()]),
  'repo-shared-source': async (site, name) => gitRepo(site, name, Array(2).fill(await site.source())),
  'helm-op': fleetParent('helmOp'),
  bundle: fleetParent('bundle'),
  'fleet-deployment': fleetDeployment,
  auto: async (site, name) => autoRepo(site, name, [await site.source(), await site.source()]),
  'auto-shared-source': async (site, name) => autoRepo(site, name, Array(2).fill(await site.source())),
  downstream: async (site, name) =>
    autoRepo(site, name, [await site.source(), await site.source()], DOWNSTREAM),
  application,
  'application-set': applicationSet,
  widget: async (site, name) => [await custom(site, site.kinds.widget, name)],
  async gadget(site, name) {
    const owner = await custom(site, site.kinds.gadget, name, { runs: 0 });
    return [{ ...owner, trigger: signal(owner.object, 'counter', ({ spec }) => spec.runs) }];
  },
};
