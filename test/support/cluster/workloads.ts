// Workloads, and the ways in which their pods read sources.
import type { Manifest, Type } from './api.ts';

export const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
export const STATEFUL_SET = { apiVersion: 'apps/v1', kind: 'StatefulSet' };
export const DAEMON_SET = { apiVersion: 'apps/v1', kind: 'DaemonSet' };
export const REPLICA_SET = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };
export const POD = { apiVersion: 'v1', kind: 'Pod' };
export const ROLLOUT = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };
export const PROVIDER_CLASS = { apiVersion: 'secrets-store.csi.x-k8s.io/v1', kind: 'SecretProviderClass' };
export const POD_STATUS = { ...PROVIDER_CLASS, kind: 'SecretProviderClassPodStatus' };

export const ENABLED = { 'gitops-resync.io/enabled': 'true' };
export const AUTO = { 'reloader.stakater.com/auto': 'true' };
export const RESYNCED = 'gitops-resync.io/resynced';

/** What one way of reading adds to a container and to its pod. */
export interface Reading {
  env?: object[];
  envFrom?: object[];
  volumeMounts?: object[];
  volumes?: object[];
}

export function envKey({ kind, metadata: { name } }: Manifest, key: string): Reading {
  const field = kind === 'Secret' ? 'secretKeyRef' : 'configMapKeyRef';
  return { env: [{ name: key, valueFrom: { [field]: { name, key } } }] };
}

export function envFrom({ kind, metadata: { name } }: Manifest): Reading {
  return { envFrom: [{ [kind === 'Secret' ? 'secretRef' : 'configMapRef']: { name } }] };
}

export function mounted({ kind, metadata: { name } }: Manifest, subPath?: string): Reading {
  const volume = {
    Secret: { secret: { secretName: name } },
    ConfigMap: { configMap: { name } },
    SecretProviderClass: {
      csi: { driver: 'secrets-store.csi.k8s.io', volumeAttributes: { secretProviderClass: name } },
    },
  }[kind];
  return { volumes: [{ name, ...volume }], volumeMounts: [{ name, mountPath: `/etc/${name}`, subPath }] };
}

export interface WorkloadOptions {
  reads?: Reading[];
  initReads?: Reading[];
  /** Default: `ENABLED`. */
  annotations?: Record<string, string>;
  templateAnnotations?: Record<string, string>;
  spec?: object;
}

function container(name: string, readings: Reading[]) {
  const all = (field: keyof Reading) => readings.flatMap((reading) => reading[field] ?? []);
  return {
    name,
    image: 'app:1',
    env: all('env'),
    envFrom: all('envFrom'),
    volumeMounts: all('volumeMounts'),
  };
}

export function podTemplate(name: string, { reads = [], initReads, templateAnnotations }: WorkloadOptions) {
  return {
    metadata: { labels: { app: name }, annotations: templateAnnotations },
    spec: {
      containers: [container('app', reads)],
      initContainers: initReads && [container('init', initReads)],
      volumes: [...reads, ...(initReads ?? [])].flatMap(({ volumes = [] }) => volumes),
    },
  };
}

export function workload(type: Type, namespace: string, name: string, options: WorkloadOptions): Manifest {
  return {
    ...type,
    metadata: { namespace, name, annotations: options.annotations ?? ENABLED },
    spec: { selector: { matchLabels: { app: name } }, template: podTemplate(name, options), ...options.spec },
  };
}

export function tokenOf(object: Manifest): string | undefined {
  return object.spec.template?.metadata.annotations?.[RESYNCED];
}
