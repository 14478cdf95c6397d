// The tools, owners and sources that the soak runs on.
import type { Manifest } from '../cluster/api.ts';
import { type Cluster, kubeconfigOf, uniqueName } from '../cluster/cluster.ts';
import { installCrds } from '../cluster/crds.ts';
import { configMap, secret } from '../cluster/objects.ts';
import { eventually } from '../eventually.ts';
import { startFaultProxy } from '../faults/fault-proxy.ts';
import { startArgo } from '../stand-ins/argocd/argocd.ts';
import { type Fleet, startFleet } from '../stand-ins/fleet/fleet.ts';
import { startFlux } from '../stand-ins/flux/flux.ts';
import { customKinds, startSimpleTools } from '../stand-ins/simple-tools.ts';
import type { Owner } from './history.ts';
import { DOWNSTREAM, KEY, SHAPES } from './shapes.ts';

/** More than the first page of a list holds. */
const UNREFERENCED = 60;

export const FIRST_DATA = { [KEY]: 'value: v0', other: '0' };

/** Owners with their sources. A change to one group concerns no other. */
export interface Group {
  name: string;
  sources: Manifest[];
  owners: Owner[];
}

export type Estate = Awaited<ReturnType<typeof buildEstate>>;

function isDeployed({ metadata, status, operation, kind }: Manifest) {
  if (kind === 'Application') return status?.sync?.status === 'Synced' && !operation;
  if (kind === 'BundleDeployment') return Boolean(status?.appliedDeploymentID);
  return (
    ['ApplicationSet', 'Widget', 'Gadget'].includes(kind) ||
    status?.observedGeneration === metadata.generation
  );
}

/** It is the same server by another way, so that the checker can put all writes in one order. Gives that way. */
async function addDownstream(cluster: Cluster, fleet: Fleet) {
  const [user, proxy] = await Promise.all([cluster.createUser(), startFaultProxy(cluster)]);
  const value = JSON.stringify(kubeconfigOf({ ...user, server: proxy.server }));
  await cluster.api.create(secret(fleet.workspace, DOWNSTREAM, { value }));
  await fleet.addCluster(DOWNSTREAM, { spec: { kubeConfigSecret: DOWNSTREAM } });
  return proxy;
}

/** Resolves when the tools have deployed `copies` groups of each shape. */
export async function buildEstate(
  cluster: Cluster,
  copies: number,
  shapes = Object.keys(SHAPES),
  unreferenced = UNREFERENCED,
) {
  const { api } = cluster;
  const kinds = customKinds(`${uniqueName('soak')}.example.test`);
  const [namespace] = await Promise.all([cluster.namespace('apps'), installCrds(api, kinds.crds)]);
  const fleet = await startFleet(cluster, { copies: false });
  /** Only Argo CD has a namespace of its own. */
  const running: { stop(): void; namespace?: string }[] = [];
  function onDemand<Tool extends (typeof running)[number]>(start: () => Promise<Tool>) {
    let started: Promise<Tool> | undefined;
    return () => (started ??= start().then((tool) => (running.push(tool), tool)));
  }
  const tools = {
    argo: onDemand(() => startArgo(cluster)),
    flux: onDemand(() => startFlux(cluster, { namespaces: [namespace] })),
    simpleTools: onDemand(() => startSimpleTools(cluster, [namespace], kinds)),
  };
  const downstream = shapes.includes('downstream') ? await addDownstream(cluster, fleet) : undefined;
  await Promise.all(
    Array.from({ length: unreferenced }, (_, n) => api.create(secret(namespace, `unused-${n}`, FIRST_DATA))),
  );

  async function build(shape: string, copy: number): Promise<Group> {
    const name = `${shape}-${copy}`;
    const sources: Manifest[] = [];
    const source = async (place = namespace) => {
      const make = (copy + sources.length + shape.length) % 2 ? configMap : secret;
      sources.push(await api.create(make(place, `${name}-${sources.length}`, FIRST_DATA)));
      return sources.at(-1)!;
    };
    const owners = await SHAPES[shape]({ api, fleet, ...tools, kinds, namespace, source }, name);
    for (const { object } of owners) await eventually(async () => isDeployed(await api.get(object)));
    return { name, sources, owners };
  }

  const groups: Group[] = [];
  for (let copy = 0; copy < copies; copy++) {
    groups.push(...(await Promise.all(shapes.map((shape) => build(shape, copy)))));
  }
  const config = cluster.writeFile('config', { customAdapters: kinds.customAdapters });
  return {
    fleet,
    downstream,
    groups,
    owners: groups.flatMap((group) => group.owners),
    kinds,
    namespaces: [namespace, ...running.flatMap((tool) => tool.namespace ?? []), ...fleet.namespaces],
    flags: [
      ...fleet.flags,
      '--fleet-strategy=owner',
      '--workloads',
      '--config',
      config,
      ...(downstream ? ['--fleet-downstream'] : []),
    ],
    stop: () => [fleet, ...running, downstream].forEach((part) => void part?.stop()),
  };
}
