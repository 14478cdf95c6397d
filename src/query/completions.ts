// The names that shell completion offers. It loads no adapter, so that a Tab stays quick.
import type { KubeObject } from '../adapter.ts';
import { sourceKindOf } from '../api/references.ts';
import { RESYNCS } from '../api/resync-names.ts';
import type { KubeClient } from '../kube/client.ts';
import { listAll } from '../kube/informer/pager.ts';
import { type ApiResource, CONFIG_MAPS, NAMESPACES, pathOf, SECRETS } from '../kube/resources.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';
/** A shell expands what it is offered, and a record's text can be a tenant's. */
const SAFE = /^[\w./-]+$/;

interface Groups {
  items?: {
    metadata: { name: string };
    versions: {
      version: string;
      resources?: { resource: string; singularResource?: string; shortNames?: string[]; scope: string }[];
    }[];
  }[];
}

export function namespaceNames(client: KubeClient): Promise<string[]> {
  return namesOf(client, NAMESPACES, '');
}

/** The objects of the kind that `word` stands for. The empty namespace is all of them. */
export async function objectNames(client: KubeClient, word: string, namespace: string): Promise<string[]> {
  const source = sourceKindOf(word);
  const apis = source ? [source === 'Secret' ? SECRETS : CONFIG_MAPS] : await apisNamed(client, word);
  const lists = apis.map((api) => namesOf(client, api, api.namespaced ? namespace : ''));
  return fulfilled(lists);
}

/** `KIND/NAME` of the sources and the tracked owners, as far as they can begin with `start`. */
export function usualObjects(client: KubeClient, start: string, namespace: string): Promise<string[]> {
  const sources = ['secret', 'configmap']
    .filter((kind) => kind.startsWith(start))
    .map(async (kind) => (await objectNames(client, kind, namespace)).map((name) => `${kind}/${name}`));
  return fulfilled([...sources, trackedOwners(client, namespace)]);
}

async function trackedOwners(client: KubeClient, namespace: string): Promise<string[]> {
  const names: string[] = [];
  await listAll({ client, path: pathOf(RESYNCS, namespace), bulk: true }, (record) => {
    const { spec } = record as KubeObject & { spec?: { owner?: { kind: string; name: string } } };
    if (spec?.owner) names.push(`${spec.owner.kind.toLowerCase()}/${spec.owner.name}`);
  });
  return names;
}

async function apisNamed(client: KubeClient, word: string): Promise<ApiResource[]> {
  const { items = [] } = await client.get<Groups>('/apis', { accept: AGGREGATED });
  return items.flatMap(({ metadata: { name: group }, versions: [preferred] }) =>
    (preferred?.resources ?? [])
      .filter(({ resource, singularResource, shortNames = [] }) =>
        [resource, singularResource, ...shortNames].some((name) =>
          `${name}.${group}.`.startsWith(`${word}.`),
        ),
      )
      .map(({ resource, scope }) => ({
        apiVersion: `${group}/${preferred?.version}`,
        plural: resource,
        namespaced: scope === 'Namespaced',
      })),
  );
}

async function namesOf(client: KubeClient, api: ApiResource, namespace: string): Promise<string[]> {
  const names: string[] = [];
  const fieldSelector = api === SECRETS ? 'type!=helm.sh/release.v1' : undefined;
  const collection = { client, path: pathOf(api, namespace), metadataOnly: true, bulk: true, fieldSelector };
  await listAll(collection, ({ metadata }) => names.push(metadata.name));
  return names;
}

/** One list that the user may not read leaves the others standing. */
async function fulfilled(lists: Promise<string[]>[]): Promise<string[]> {
  const results = await Promise.allSettled(lists);
  return results
    .flatMap((result) => (result.status === 'fulfilled' ? result.value : []))
    .filter((name) => SAFE.test(name));
}
