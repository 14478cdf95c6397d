import type { Request, Resource } from '../../src/adapter.ts';
import { revisionsOf } from './api.ts';
import type { ApplicationState, Comparison } from './application-state.ts';

/** How the Application was before the change could affect it. */
export interface Before {
  matched: boolean;
  healthy: boolean;
  /** Its last sync had failed, and was not ours. */
  failed: boolean;
  leftovers: number;
  /** Its `positionOf` when it was Synced. */
  syncedAt?: string;
}

export interface Memo {
  before: Before;
  /** When this round's change was seen. */
  noted: { comparison: Comparison; operation: string };
  stage?: 'refreshing' | 'refreshed' | 'syncing' | 'handedOver';
  /** The resourceVersion that our refresh was to follow, read live after the sources. */
  refreshAfter?: string;
  /** The resourceVersion in which that refresh was seen to have rendered. */
  refreshedIn?: string;
  /** The id of the operation that the Application had at our last write. */
  operation?: string;
  /** That operation was still running. */
  overlapped?: boolean;
}

export type App = Resource<ApplicationState>;
export type AppRequest = Request<Memo>;

export function operationId(app: App): string {
  return app.state.operation?.id ?? '';
}

/** The compared revisions, and the last operation: a rollback leaves the former as they were. */
export function positionOf(app: App): string {
  return `${revisionsOf(app.state.target).join()}@${operationId(app)}`;
}

export function isOperating({ state: { operation } }: App): boolean {
  return !!operation && operation.phase !== 'succeeded' && operation.phase !== 'failed';
}

/** An undelivered change spoils the picture, so a good state that was seen earlier stands. */
export function bestBefore(app: App, earlier: Before | undefined): Before {
  const { state } = app;
  const { operation } = state;
  const failed = operation?.phase === 'failed' && !operation.token;
  const compared = state.comparison !== 'unknown';
  return {
    matched: state.lastComparison === 'matches' || !!earlier?.matched,
    healthy: state.health === 'Healthy' || !!earlier?.healthy,
    failed: failed && (earlier?.failed ?? true),
    leftovers:
      earlier && !compared ? earlier.leftovers : Math.min(state.leftovers, earlier?.leftovers ?? Infinity),
    syncedAt: state.comparison === 'matches' ? positionOf(app) : earlier?.syncedAt,
  };
}
