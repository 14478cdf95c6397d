// What the passes of helm-controller and kustomize-controller have in common.
import { type Api, type Manifest, ref } from '../../cluster/api.ts';
import { dataOf } from '../../cluster/objects.ts';
import { kubeTime } from '../../time.ts';
import { type ConditionChange, withConditions } from '../conditions.ts';
import type { Gates } from '../gates.ts';
import type { Releases } from '../releases.ts';
import { type Entry, REQUESTED_AT } from './objects.ts';

export interface FluxTools {
  api: Api;
  gates: Gates<'start' | 'install' | 'acknowledge'>;
  releases: Releases;
}

export const PROGRESSING = {
  Reconciling: { status: 'True', reason: 'Progressing' },
  Ready: { status: 'Unknown', reason: 'Progressing' },
  Stalled: null,
} as const;

export function succeeded(reason: string) {
  return { Ready: { status: 'True', reason }, Reconciling: null, Stalled: null } as const;
}

/** A failure that Flux tries again: Reconciling stays true. */
export function retrying(reason: string, message: string) {
  const Reconciling = { status: 'True', reason: 'ProgressingWithRetry' } as const;
  return { Ready: { status: 'False', reason, message }, Reconciling, Stalled: null } as const;
}

export class Pass {
  /** As it was when the pass began. */
  readonly object: Manifest;
  readonly token: string | undefined;
  readonly #api: Api;
  #latest: Manifest;

  constructor(api: Api, object: Manifest) {
    this.#api = api;
    this.object = this.#latest = object;
    this.token = object.metadata.annotations?.[REQUESTED_AT];
  }

  async report(changes: Record<string, ConditionChange | null>, fields = {}) {
    const observedGeneration = this.object.metadata.generation;
    const common = { observedGeneration, lastTransitionTime: kubeTime(), message: '' };
    const conditions = withConditions(this.#latest, changes, common);
    this.#latest = await this.#api.patchStatus(this.object, { conditions, ...fields });
  }

  /** Conditions are written first, and the rest of the status, with the token, in a second write. */
  async finish(changes: Record<string, ConditionChange | null>, fields = {}) {
    await this.report(changes);
    await this.acknowledge(fields);
  }

  async acknowledge(fields = {}) {
    await this.#api.patchStatus(this.object, { lastHandledReconcileAt: this.token, ...fields });
  }

  /** The `data` of a source; undefined if it is optional and missing. */
  async read({ kind, name, optional }: Entry) {
    const source = await this.#api.find(
      ref({ apiVersion: 'v1', kind }, this.object.metadata.namespace, name),
    );
    if (!source && !optional) throw new Error(`${kind} ${name} not found`);
    return source && dataOf(source);
  }
}
