// Stand-ins that only the soak needs: instant rollouts, and the tool behind two custom kinds.
import { Api, type Manifest } from '../cluster/api.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { DAEMON_SET, DEPLOYMENT, STATEFUL_SET } from '../cluster/workloads.ts';
import { Reconciler, specChanged } from './reconciler.ts';

export const REQUEST = 'example.test/requested-at';

const ONE_POD = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
const ONE_DAEMON = {
  ...{ desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1 },
  ...{ numberReady: 1, numberAvailable: 1, numberMisscheduled: 0 },
};

/** A Widget is triggered by an annotation, and a Gadget by a counter. */
export function customKinds(group: string) {
  const crd = (kind: string): Manifest => {
    const plural = `${kind.toLowerCase()}s`;
    const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const version = { name: 'v1', served: true, storage: true, subresources: { status: {} } };
    const versions = [{ ...version, schema: { openAPIV3Schema } }];
    return {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
    };
  };
  const adapter = (kind: string, trigger: object) => ({
    ...{ name: kind.toLowerCase(), group, kind, trigger },
    references: [{ kind: '$.spec.source.kind', name: '$.spec.source.name', key: 'values.yaml' }],
    confirm: { handled: '$.status.handled' },
  });
  return {
    widget: { apiVersion: `${group}/v1`, kind: 'Widget' },
    gadget: { apiVersion: `${group}/v1`, kind: 'Gadget' },
    crds: [crd('Widget'), crd('Gadget')],
    customAdapters: [
      adapter('Widget', { annotation: REQUEST }),
      adapter('Gadget', { counter: '$.spec.runs' }),
    ],
  };
}

export type CustomKinds = ReturnType<typeof customKinds>;

export async function startSimpleTools(cluster: Cluster, namespaces: string[], kinds: CustomKinds) {
  const api = new Api(cluster.info, 'tool');
  const rollOut = (object: Manifest) => {
    const counts = object.kind === DAEMON_SET.kind ? ONE_DAEMON : ONE_POD;
    return api.patchStatus(object, { ...counts, observedGeneration: object.metadata.generation });
  };
  const handle = (object: Manifest) =>
    api.patchStatus(object, { handled: object.spec.runs ?? object.metadata.annotations?.[REQUEST] });
  const reconcilers = [
    ...[DEPLOYMENT, STATEFUL_SET, DAEMON_SET].map((type) => ({
      type,
      wakes: specChanged,
      reconcile: rollOut,
    })),
    ...[kinds.widget, kinds.gadget].map((type) => ({ type, reconcile: handle })),
  ].map((options) => new Reconciler(api, { ...options, namespaces }));
  await Promise.all(reconcilers.map((reconciler) => reconciler.start()));
  return { stop: () => reconcilers.forEach((reconciler) => reconciler.stop()) };
}
