// Every other place where a built-in kind can name a Secret.
import { driverSecretsOf, type KubeObject } from '../adapter.ts';
import { type GraphNode, idOf } from '../graph/model.ts';
import { type ApiResource, groupOf } from '../kube/resources.ts';
import { current, type Finding, FINDINGS, unknown } from '../verify/finding.ts';
import type { Use } from '../verify/pod.ts';
import type { Cluster } from './cluster.ts';
import type { Estate, SourceEntry } from './estate.ts';

/** A claim whose volume is mounted with the credentials in a source. */
export interface Claim {
  cluster: Cluster;
  namespace: string;
  name: string;
  volume: GraphNode;
  use: Use;
}

export interface Naming extends KubeObject {
  secrets?: { name?: string }[];
  imagePullSecrets?: { name?: string }[];
  parameters?: Record<string, string>;
  spec?: { tls?: { secretName?: string }[]; claimRef?: { namespace?: string; name?: string } };
}

export interface ReaderKind {
  kind: string;
  api: ApiResource;
  secretsOf(object: Naming): { name?: string; namespace?: string }[];
  finding: Finding;
  /** Something may hold old content through it, so not seeing it forbids an all-clear. */
  canHold?: boolean;
}

const READ_AT_USE = current(
  FINDINGS.readAtUse,
  'The Secret that it names is read each time that it is needed.',
);
const NOT_OBSERVABLE = unknown(
  FINDINGS.notObservable,
  'Nothing in the cluster shows which certificate its ingress controller serves.',
  'Check that with "openssl s_client".',
);

const INGRESS: ReaderKind = {
  kind: 'Ingress',
  api: { apiVersion: 'networking.k8s.io/v1', plural: 'ingresses', namespaced: true },
  secretsOf: ({ spec }) => (spec?.tls ?? []).map(({ secretName }) => ({ name: secretName })),
  finding: NOT_OBSERVABLE,
  canHold: true,
};
const KINDS: ReaderKind[] = [
  {
    kind: 'ServiceAccount',
    api: { apiVersion: 'v1', plural: 'serviceaccounts', namespaced: true },
    secretsOf: ({ secrets = [], imagePullSecrets = [] }) => [...secrets, ...imagePullSecrets],
    finding: READ_AT_USE,
  },
  {
    kind: 'PersistentVolume',
    api: { apiVersion: 'v1', plural: 'persistentvolumes', namespaced: false },
    secretsOf: ({ spec = {} }) =>
      driverSecretsOf(spec).map(({ name, namespace }) => ({
        name,
        namespace: namespace ?? spec.claimRef?.namespace,
      })),
    finding: current(FINDINGS.readAtUse, 'The Secret that it names is read at each mount.'),
    canHold: true,
  },
  {
    kind: 'StorageClass',
    api: { apiVersion: 'storage.k8s.io/v1', plural: 'storageclasses', namespaced: false },
    secretsOf: ({ parameters = {} }) =>
      Object.keys(parameters)
        .filter((key) => /secret-?name$/i.test(key))
        .map((key) => ({ name: parameters[key], namespace: parameters[`${key}space`] })),
    finding: READ_AT_USE,
  },
];

export const READER_KINDS = [INGRESS, ...KINDS];

/** Links them to the sources that hold the credential. The pods on a volume are judged with the workloads. */
export async function findOtherReaders(estate: Estate, isNamed: boolean): Promise<Claim[]> {
  const claims: Claim[] = [];
  const held = estate.graph.below(
    [...estate.sources.values()].filter(({ holdsCredential }) => holdsCredential).map(({ node }) => node.id),
    ({ type }) => type === 'copies',
  );
  const secrets = [...estate.sources.values()].filter(({ source }) => source.kind === 'Secret');
  const search = async (cluster: Cluster, reader: ReaderKind, among: SourceEntry[]) => {
    const byId = new Map(among.map((entry) => [entry.node.id, entry]));
    const visit = (object: Naming) => {
      const { namespace: own = '', name } = object.metadata;
      for (const { name: secret = '', namespace = own } of reader.secretsOf(object)) {
        // A StorageClass can leave the namespace to each claim.
        const entries =
          namespace.includes('${') || !namespace
            ? among.filter(({ source }) => source.name === secret)
            : [
                byId.get(
                  idOf({ cluster: cluster.ref, group: '', kind: 'Secret', namespace, name: secret }),
                ) ?? [],
              ].flat();
        for (const entry of entries) {
          const place = {
            cluster: cluster.ref,
            group: groupOf(reader.api.apiVersion),
            kind: reader.kind,
            namespace: own,
            name,
          };
          const node = estate.graph.add(place, 'object');
          estate.graph.link(entry.node, node, { type: 'reads', knownBy: 'spec' });
          estate.report(node, reader.finding);
          claims.push(...claimOf(object, entry, node));
        }
      }
    };
    const namespaces = [...new Set(among.map(({ source }) => source.namespace))];
    const isWhole = !reader.api.namespaced || cluster.prefersOneList(namespaces);
    const isOutOfScope =
      !reader.api.namespaced && cluster.namespaces !== undefined && !estate.inspector.guessedNamespaces;
    await Promise.all(
      (isWhole && among.length > 0 ? [''] : namespaces).map((each) => cluster.list(reader.api, each, visit)),
    ).catch((error: unknown) =>
      estate.omitFor(
        `${reader.kind} objects that name a Secret`,
        error,
        Boolean(reader.canHold) && !isOutOfScope,
      ),
    );
  };
  const searches = [...estate.clusters].map(async (cluster) => {
    const here = secrets.filter((entry) => entry.cluster === cluster);
    const asked = here.filter(({ node }) => held.has(node.id));
    const versions = await Promise.all(
      asked.map(({ source }) => cluster.source(source).catch(() => undefined)),
    );
    const certificates = asked.filter((_, index) => versions[index]?.content.has('tls.crt'));
    await Promise.all([
      search(cluster, INGRESS, isNamed ? certificates : []),
      ...KINDS.map((reader) => search(cluster, reader, reader.canHold ? here : isNamed ? asked : [])),
    ]);
  });
  await Promise.all(searches);
  return claims;
}

function claimOf({ spec }: Naming, { cluster, source }: SourceEntry, volume: GraphNode): Claim[] {
  const { namespace, name } = spec?.claimRef ?? {};
  return namespace && name ? [{ cluster, namespace, name, volume, use: { ...source, via: 'mount' } }] : [];
}
