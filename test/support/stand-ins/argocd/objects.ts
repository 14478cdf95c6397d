// Argo CD's kinds and annotations, and what tests need of an Argo CD, real or not.
import { type Manifest, ref } from '../../cluster/api.ts';
import type { Cluster } from '../../cluster/cluster.ts';

const apiVersion = 'argoproj.io/v1alpha1';
export const APPLICATION = { apiVersion, kind: 'Application' };
export const APPLICATION_SET = { apiVersion, kind: 'ApplicationSet' };
export const APP_PROJECT = { apiVersion, kind: 'AppProject' };

export const REFRESH = 'argocd.argoproj.io/refresh';
export const SET_REFRESH = 'argocd.argoproj.io/application-set-refresh';
export const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';
export const GENERATE_PATHS = 'argocd.argoproj.io/manifest-generate-paths';
export const IN_CLUSTER = 'https://kubernetes.default.svc';

export const CLOSED_WINDOW = { kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] };

export function appProject(namespace: string, name: string, syncWindows: object[] = []): Manifest {
  const destinations = [{ server: '*', namespace: '*' }];
  const spec = { sourceRepos: ['*'], sourceNamespaces: ['*'], destinations, syncWindows };
  return { ...ref(APP_PROJECT, namespace, name), spec };
}

/**
 * Its path `chart` renders a ConfigMap named after the Application, from these values:
 * `value`, `label` (a bad one fails the sync), `broken` (fails the render) and `extra` (adds NAME-extra).
 * Its path `plain` holds a constant.
 */
export interface Repository {
  url: string;
  /** Adds a commit that changes nothing in the output. */
  commit(): void;
}

export interface Argo {
  cluster: Cluster;
  /** Its own. */
  namespace: string;
  /** Another one whose Applications it serves. */
  tenant: string;
  /** `reads` are the sources whose `values.yaml` the plugin renders. */
  repository(name: string, reads: Manifest[]): Repository;
  /** Lets the plugin read a Secret. */
  allow?(source: Manifest): Promise<unknown>;
  /** Stops renders of the Application after they have read their sources. */
  holdRender(app: Manifest): { reached(): Promise<unknown>; release(): void };
  /** The `baseUrl` of a plugin generator that yields `{ name }`. It fails for the name `broken`. */
  generatorUrl(name: string): string;
}
