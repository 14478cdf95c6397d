import type { Explanation } from '../adapter.ts';
import { REASONS } from '../api/reasons.ts';
import { type ClusterAccess, Informer } from '../kube/informer/informer.ts';
import type { Versioned } from '../kube/informer/store.ts';
import { NAMESPACES } from '../kube/resources.ts';

export interface ScopeOptions {
  /** The only namespaces in which anything is read. Default: all. */
  namespaces?: string[];
  /** These two choose owners only; their sources may be anywhere. */
  excludeNamespaces: string[];
  namespaceSelector?: string;
  controllerNamespace: string;
}

/** Which owners belong to this instance. */
export class Scope {
  /** The namespaces that match the selector, if there is one. */
  readonly informer: Informer<Versioned> | undefined;
  readonly #options: ScopeOptions;

  constructor(options: ScopeOptions, access: ClusterAccess, onChange: () => void) {
    this.#options = options;
    if (!options.namespaceSelector) return;
    this.informer = new Informer<Versioned>({
      name: 'Namespace',
      ...access,
      metadataOnly: true,
      labelSelector: options.namespaceSelector,
      locate: () => Promise.resolve(NAMESPACES),
      reduce: ({ metadata }) => ({ resourceVersion: metadata.resourceVersion }),
      onChange: (_key, before, after) => (before && after ? undefined : onChange()),
      onHealth: onChange,
    });
  }

  /** A cluster-scoped owner goes with the namespace that holds its record. */
  includes(ownerNamespace: string): boolean {
    return this.exclusionOf(ownerNamespace) === undefined;
  }

  /** Why an owner is left out, if it is. A command passes the controller's options, as it may read more itself. */
  exclusionOf(ownerNamespace: string, options = this.#options): Explanation | undefined {
    const { namespaces, excludeNamespaces, namespaceSelector, controllerNamespace } = options;
    const namespace = ownerNamespace || controllerNamespace;
    const because = (cause: string) => ({
      reason: REASONS.outOfScope,
      message: `Namespace ${namespace} ${cause}.`,
    });
    if (excludeNamespaces.includes(namespace))
      return because('is excluded: take it out of --exclude-namespaces (excludeNamespaces in the chart)');
    if (namespaces && !namespaces.includes(namespace))
      return because('is not watched: add it to --namespaces (namespaces in the chart)');
    if (namespaceSelector && !this.informer?.get('', namespace)) {
      return because(
        `does not match --namespace-selector (namespaceSelector in the chart): label it to match ${namespaceSelector}`,
      );
    }
    return undefined;
  }
}
