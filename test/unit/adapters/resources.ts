// What the controller hands an adapter, made from whole objects.
import type { Kind, Resource, Step, View } from '../../../src/adapter.ts';

export const source = { kind: 'Secret', namespace: 'apps', name: 'values' } as const;

export function reduced(type: Kind<any>, object: any, previous?: Resource): Resource<any> {
  const { namespace = '', name, annotations = {} } = object.metadata;
  const ours = Object.entries<string>(annotations).map(([key, value]) => [
    key.replace('gitops-resync.io/', ''),
    value,
  ]);
  return {
    ...{
      type,
      apiVersion: object.apiVersion ?? '',
      namespace,
      name,
      uid: name,
      resourceVersion: '7',
      deleting: false,
    },
    annotations: Object.fromEntries(ours),
    state: type.reduce(object, previous?.state),
  };
}

export function viewOf(resources: Resource[], marks: Record<string, string> = {}): View {
  const all = (kind: Kind<any>) => resources.filter(({ type }) => type === kind) as Resource<any>[];
  return {
    get: (kind, namespace, name) =>
      all(kind).find((each) => each.namespace === namespace && each.name === name),
    find: (kind, key) => all(kind).filter((each) => kind.indexKeys?.(each).includes(key)),
    marks: () => marks,
    sourceNames: () => [],
  };
}

export function requestWith(fields: object): any {
  return {
    ...{
      now: 0,
      dueBy: 30_000,
      peer: () => ({ held: false, settings: {}, missing: [] }),
      isMissing: () => false,
      token: 'token',
      causes: [source],
      settings: {},
      isLive: () => true,
      followsChange: () => false,
    },
    ...{ started: false, written: false, overdue: false, manual: false, created: false },
    ...fields,
  };
}

/** `action` or `action/reason`. */
export function gistOf(step: Step) {
  return 'reason' in step && step.reason ? `${step.action}/${step.reason}` : step.action;
}
