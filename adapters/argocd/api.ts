/** The parts of Argo CD's API that this adapter reads. */
import type { KubeObject } from '../../src/adapter.ts';

export const GROUP = 'argoproj.io';
export const VERSIONS = ['v1alpha1'];

export const REFRESH = 'argocd.argoproj.io/refresh';
export const GENERATE_PATHS = 'argocd.argoproj.io/manifest-generate-paths';
export const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';
export const SET_REFRESH = 'argocd.argoproj.io/application-set-refresh';

/** Our name in an operation: its user, and the `info` entry that holds the request's token. */
export const INITIATOR = 'gitops-resync';

export interface Plugin {
  name?: string;
  env?: ({ name: string; value: string } | null)[];
  parameters?: { string?: string; array?: string[]; map?: Record<string, string> }[];
}

export interface ApplicationSource {
  helm?: { valueFiles?: string[] };
  plugin?: Plugin;
}

export interface Sourced {
  source?: ApplicationSource;
  sources?: ApplicationSource[];
}

export interface Revised {
  revision?: string;
  revisions?: string[];
}

export interface Retry {
  limit?: number;
  backoff?: { duration?: string; factor?: number; maxDuration?: string };
}

export interface Operation {
  info?: ({ name: string; value: string } | null)[];
  sync?: Revised & {
    dryRun?: boolean;
    resources?: unknown[];
    manifests?: string[];
    autoHealAttemptsCount?: number;
  };
}

export interface OperationState {
  operation?: Operation;
  phase?: string;
  message?: string;
  startedAt?: string;
  finishedAt?: string;
  retryCount?: number;
  syncResult?: Sourced & Revised;
}

export interface Destination {
  server?: string;
  name?: string;
  namespace?: string;
}

export interface Application extends KubeObject {
  spec?: Sourced & {
    project?: string;
    destination?: Destination;
    sourceHydrator?: unknown;
    syncPolicy?: {
      automated?: { enabled?: boolean; prune?: boolean; selfHeal?: boolean };
      syncOptions?: string[];
      retry?: Retry;
    };
  };
  operation?: Operation;
  status?: {
    controllerNamespace?: string;
    reconciledAt?: string;
    sourceType?: string;
    sourceTypes?: string[];
    sync?: Revised & { status?: string };
    health?: { status?: string };
    conditions?: { type: string }[];
    resources?: {
      group?: string;
      kind?: string;
      namespace?: string;
      name?: string;
      status?: string;
      requiresPruning?: boolean;
    }[];
    history?: (Sourced & Revised)[];
    operationState?: OperationState;
  };
}

/** A list of sources that is not empty overrides the single one. */
export function sourcesOf(holder: Sourced | undefined): ApplicationSource[] {
  if (holder?.sources?.length) return holder.sources;
  return holder?.source ? [holder.source] : [];
}

export function revisionsOf(holder: Revised | undefined): string[] {
  if (holder?.revisions?.length) return holder.revisions;
  return holder?.revision ? [holder.revision] : [];
}
