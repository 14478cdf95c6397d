// Core kinds, and Secrets and ConfigMaps from plain text.
import { type Manifest, ref } from './api.ts';

export const SECRET = { apiVersion: 'v1', kind: 'Secret' };
export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
export const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
export const EVENT = { apiVersion: 'v1', kind: 'Event' };
export const RESYNC = { apiVersion: 'gitops-resync.io/v1alpha1', kind: 'Resync' };

function mapValues(data: Record<string, string>, change: (value: string) => string) {
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, change(value)]));
}

export function secret(namespace: string, name: string, data: Record<string, string>): Manifest {
  return { ...ref(SECRET, namespace, name), data: mapValues(data, (v) => Buffer.from(v).toString('base64')) };
}

export function configMap(namespace: string, name: string, data: Record<string, string>): Manifest {
  return { ...ref(CONFIG_MAP, namespace, name), data };
}

/** The `data` of a Secret or ConfigMap as plain text. */
export function dataOf(source: Manifest): Record<string, string> {
  const encoding = source.kind === 'Secret' ? 'base64' : 'utf8';
  return mapValues(source.data ?? {}, (value) => Buffer.from(value, encoding).toString());
}
