// The manifests of sources and workloads, the same for the model and for the real node.
import type { Manifest } from '../cluster/api.ts';
import { manifest } from './api/kinds.ts';
import { type Estate, habitOf, type Source, type Workload } from './estate.ts';
import { base64, FORMS, fromBase64 } from './values.ts';

export const SLOW_IMAGE = 'app:large';

export const keyIn = (source: Source) => FORMS[source.form].key;

export const refTo = ({ kind, namespace, name }: Pick<Source, 'namespace' | 'name'> & { kind: string }) =>
  manifest(kind, namespace, name);

const mapValues = (data: object, map: (text: string) => string) =>
  Object.fromEntries(Object.entries(data).map(([key, text]) => [key, map(text)]));

export const encoded = (data: object) => mapValues(data, base64);

export function contentOf({ kind, data = {} }: Manifest): Record<string, string> {
  return kind === 'Secret' ? mapValues(data, fromBase64) : data;
}

/** A line for each key. */
export const named = (content: object = {}) => Object.entries(content).map(([key, text]) => `${key}:${text}`);

export function contentFor(source: Source, value: string): Record<string, string> {
  return { username: 'app', [keyIn(source)]: FORMS[source.form].wrap(value) };
}

export function sourceManifest(source: Source, content: object, metadata = {}) {
  const { kind, namespace, name } = source;
  if (kind === 'ConfigMap') return manifest(kind, namespace, name, { metadata, data: content });
  const immutable = habitOf(source) === 'recreate' || undefined;
  return manifest(kind, namespace, name, { metadata, type: 'Opaque', immutable, data: encoded(content) });
}

/** What a copier asks of the original, and the marks that it puts on the copy. */
export function marksOf(copy: Source, original: Manifest) {
  const { namespace, name, uid, resourceVersion, labels, annotations } = original.metadata;
  const [reflector, replicator] = ['reflector.v1.k8s.emberstack.com', 'replicator.v1.mittwald.de'];
  const replicated = {
    [`${replicator}/replicated-from-version`]: resourceVersion,
    [`${replicator}/replicated-keys`]: Object.keys(original.data).sort().join(),
  };
  const path = `${namespace}/${name}`;
  const cloned = { 'generate.kyverno.io/source-uid': uid, 'generate.kyverno.io/source-namespace': namespace };
  return {
    reflector: {
      asks: { annotations: { [`${reflector}/reflection-allowed`]: 'true' } },
      marks: {
        annotations: { [`${reflector}/reflects`]: path, [`${reflector}/reflected-version`]: resourceVersion },
      },
    },
    replicator: {
      asks: { annotations: { [`${replicator}/replication-allowed`]: 'true' } },
      marks: { annotations: { [`${replicator}/replicate-from`]: path, ...replicated } },
    },
    'replicator-push': {
      asks: { annotations: { [`${replicator}/replicate-to`]: 'team-.*' } },
      marks: { labels, annotations: replicated },
    },
    kyverno: {
      asks: { labels: { 'generate.kyverno.io/clone-source': '' } },
      marks: { annotations, labels: { ...labels, ...cloned, 'generate.kyverno.io/source-version': 'v1' } },
    },
    'flux-operator': { asks: {}, marks: { annotations: { 'fluxcd.controlplane.io/copyFrom': path } } },
  }[copy.writer.by as string]!;
}

function usage({ use, from }: Workload, value: string) {
  if (!from)
    return use === 'literal' ? { env: [{ name: 'PASSWORD', value }] } : { args: [`--password=${value}`] };
  const [name, key, isSecret] = [from.name, keyIn(from), from.kind === 'Secret'];
  const field = isSecret ? 'secret' : 'configMap';
  const env = [{ name: 'PASSWORD', valueFrom: { [`${field}KeyRef`]: { name, key } } }];
  if (use === 'env') return { env };
  if (use === 'envFrom') return { envFrom: [{ [`${field}Ref`]: { name } }] };
  const mount = { name: 'input', mountPath: '/input' };
  if (use === 'init') {
    const command = ['sh', '-c', 'echo "$PASSWORD" > /input/password'];
    const init = { name: 'prepare', image: 'app:1', command, env, volumeMounts: [mount] };
    return { init, mount, volume: { emptyDir: {} } };
  }
  if (use === 'projected')
    return {
      mount,
      volume: { projected: { sources: [{ [field]: { name, items: [{ key, path: key }] } }] } },
    };
  const volume = { [field]: isSecret ? { secretName: name } : { name } };
  return {
    volume,
    mount: use === 'subPath' ? { ...mount, mountPath: `/input/${key}`, subPath: key } : mount,
  };
}

/** The program reads its files and arguments once, at its start. Through `/memory`, a test sees that and can end it. */
function programOf({ drains }: Workload) {
  const read = 'rm -f /memory/done; { echo "$@"; grep -H . /input/*; } > /memory/start 2> /dev/null';
  return `${drains ? '' : 'trap exit TERM; '}${read}; until [ -e /memory/done ]; do sleep 0.5 & wait; done`;
}

export function withLastApplied(object: Manifest) {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) };
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
  };
}

function templateOf(workload: Workload, value: string, annotations?: object) {
  const { init, mount, volume, ...reads }: any = usage(workload, value);
  const container = {
    ...{ name: 'app', image: workload.isSlow ? SLOW_IMAGE : 'app:1', ...reads },
    command: ['sh', '-c', programOf(workload), 'app'],
    volumeMounts: [{ name: 'memory', mountPath: '/memory' }, ...(mount ? [mount] : [])],
  };
  const spec = {
    ...{ initContainers: init && [init], containers: [container] },
    volumes: [{ name: 'memory', emptyDir: {} }, ...(volume ? [{ name: 'input', ...volume }] : [])],
    restartPolicy: workload.kind === 'CronJob' ? 'Never' : 'Always',
    terminationGracePeriodSeconds: workload.drains ? 7200 : 30,
  };
  return { metadata: { labels: { app: workload.name }, annotations }, spec };
}

export function workloadManifests(workload: Workload, value: string, checksum?: string) {
  const { kind, namespace, name, replicas } = workload;
  const template = templateOf(workload, value, checksum ? { 'checksum/secret': checksum } : undefined);
  const metadata = workload.isTracked ? { annotations: { 'gitops-resync.io/enabled': 'true' } } : {};
  const make = (spec: object, as: string = kind) => manifest(as, namespace, name, { metadata, spec });
  const selector = { matchLabels: template.metadata.labels };
  if (kind === 'Pod') return [manifest(kind, namespace, name, template)];
  if (kind === 'CronJob') return [make({ schedule: '0 3 29 2 *', jobTemplate: { spec: { template } } })];
  if (kind === 'DaemonSet') return [make({ selector, template, updateStrategy: { type: 'RollingUpdate' } })];
  if (kind === 'StatefulSet')
    return [
      make({ replicas, selector, template, serviceName: name, updateStrategy: { type: 'RollingUpdate' } }),
    ];
  if (kind === 'Deployment')
    return [make({ replicas, selector, template, strategy: { type: 'RollingUpdate' } })];
  const rollout = { replicas, selector, strategy: { canary: {} } };
  if (!workload.hasWorkloadRef) return [make({ ...rollout, template })];
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  return [make({ replicas: 0, selector, template }, 'Deployment'), make({ ...rollout, workloadRef })];
}

/** A Secret and its reader that have nothing to do with the credential, and must not stand in the way. */
export function bystanders({ root: { namespace } }: Estate) {
  const place = { cluster: 'home', namespace, name: 'mail', isLinked: true } as const;
  const from: Source = {
    ...place,
    type: 'source',
    kind: 'Secret',
    form: 'plain',
    writer: { by: 'hand', habit: 'replace' },
  };
  const reader: Workload = { ...place, type: 'workload', kind: 'Deployment', use: 'env', from, replicas: 1 };
  return [
    sourceManifest(from, contentFor(from, 'another-credential-altogether')),
    ...workloadManifests(reader, ''),
  ];
}
