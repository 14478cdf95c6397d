import {
  type Condition,
  type Description,
  findCondition,
  type Health,
  type KubeObject,
  type Reference,
  type Resource,
} from '../../src/adapter.ts';

export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';

/** Flux looks at these again by itself within seconds. The last is Flux 2.2's name for the second. */
export const WAITING_REASONS = ['DependencyNotReady', 'SourceNotReady', 'HelmChartNotReady'];

/** What HelmRelease and Kustomization have in common. */
export interface FluxObject extends KubeObject {
  spec?: {
    suspend?: boolean;
    targetNamespace?: string;
    dependsOn?: { name: string; namespace?: string }[];
    kubeConfig?: { secretRef?: { name: string; key?: string }; configMapRef?: { name: string } };
  };
  status?: { observedGeneration?: number; lastHandledReconcileAt?: string; conditions?: Condition[] };
}

export interface FluxState {
  references: Reference[];
  generation: number;
  suspended: boolean;
  requestedAt: string | undefined;
  handledAt: string | undefined;
  /** `stale` when the conditions are about an older generation. */
  run: 'running' | 'ready' | 'stalled' | 'not-ready' | 'stale';
  /** Of the Stalled condition, else of Ready. */
  reason: string;
  /** Differs whenever other output has been deployed. Undefined if this Flux does not tell. */
  output: string | undefined;
  deploysTo: Description['deploysTo'];
  dependsOn: { namespace: string; name: string }[] | undefined;
}

export function reduceCommon(
  object: FluxObject,
  references: Reference[],
  output: string | undefined,
): FluxState {
  const { metadata, spec, status } = object;
  const stalled = findCondition(status?.conditions, 'Stalled');
  const verdict = stalled?.status === 'True' ? stalled : findCondition(status?.conditions, 'Ready');
  const run = runOf(object);
  const { secretRef, configMapRef } = spec?.kubeConfig ?? {};
  const access = [
    ...(secretRef ? [accessReference(object, 'Secret', secretRef.name, secretRef.key)] : []),
    ...(configMapRef ? [accessReference(object, 'ConfigMap', configMapRef.name)] : []),
  ];
  return {
    references: references.concat(access),
    generation: metadata.generation ?? 0,
    suspended: spec?.suspend ?? false,
    requestedAt: metadata.annotations?.[REQUESTED_AT],
    handledAt: status?.lastHandledReconcileAt,
    run,
    reason: run === 'ready' ? '' : (verdict?.reason ?? ''),
    output,
    ...placesOf(object),
  };
}

function placesOf({
  metadata: { namespace: own = '' },
  spec = {},
}: FluxObject): Pick<FluxState, 'deploysTo' | 'dependsOn'> {
  const { targetNamespace, kubeConfig, dependsOn } = spec;
  return {
    deploysTo:
      (targetNamespace ?? kubeConfig)
        ? { namespace: targetNamespace || own, elsewhere: Boolean(kubeConfig) }
        : undefined,
    dependsOn: dependsOn?.map(({ namespace, name }) => ({ namespace: namespace || own, name })),
  };
}

export const CAVEAT = 'Flux still reads the source at its own interval.';

/** What both kinds tell for waves and for `dependsOn`. */
export const ordering = {
  health({ state: { run, reason } }: Resource<FluxState>): Health {
    if (run === 'ready') return 'healthy';
    return run === 'running' || run === 'stale' || WAITING_REASONS.includes(reason)
      ? 'progressing'
      : 'unhealthy';
  },
  dependsOn: ({ state }: Resource<FluxState>) => state.dependsOn ?? [],
};

/** `Description.deployed`. A new spec counts, as it can make a release right that was stale. */
export function deployedAs(
  { run, suspended, generation }: FluxState,
  last: string | number | undefined,
): string | undefined {
  const atWork = !suspended && (run === 'running' || run === 'stale');
  return atWork || last === undefined ? undefined : `${generation}:${last}`;
}

/** Each controller labels what it deploys under its own API group. */
export function stampKeysOf({ group }: { group: string }): [string, string] {
  return [`${group}/namespace`, `${group}/name`];
}

export function stampOf({ type, namespace, name }: Resource): Record<string, string> {
  const [namespaceKey, nameKey] = stampKeysOf(type);
  return { [namespaceKey]: namespace, [nameKey]: name };
}

/** Credentials decide whether a run succeeds, not what it yields, so they trigger only an owner that is not Ready. */
export function accessReference(
  object: FluxObject,
  kind: Reference['kind'],
  name: string,
  key?: string,
): Reference {
  const passive = findCondition(object.status?.conditions, 'Ready')?.status === 'True';
  return { kind, namespace: object.metadata.namespace ?? '', name, key: key || undefined, passive };
}

function runOf({ apiVersion, metadata, status }: FluxObject): FluxState['run'] {
  const { conditions, observedGeneration = 0 } = status ?? {};
  const { generation = 0 } = metadata;
  const is = (type: string) => findCondition(conditions, type)?.status === 'True';
  const ready = findCondition(conditions, 'Ready');
  // With Ready=False, Reconciling stays True between retries. The oldest API does not set it at all.
  if (is('Reconciling') && ready?.status !== 'False') return 'running';
  if (!ready) return 'stale';
  if (ready.status === 'Unknown') return apiVersion.endsWith('/v2beta1') ? 'running' : 'stale';
  if (Math.max(ready.observedGeneration ?? 0, observedGeneration) < generation) return 'stale';
  if (is('Stalled')) return 'stalled';
  if (ready.status !== 'True') return 'not-ready';
  // Conditions are written first. The history follows in a second write, along with this number.
  return observedGeneration < generation ? 'stale' : 'ready';
}
