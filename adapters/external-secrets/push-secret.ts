import {
  type LabelSelector,
  type ProducerKind,
  type Production,
  type Resource,
  selects,
  type View,
} from '../../src/adapter.ts';
import { addressOf, API, placeOfStore, type StoreRef } from './stores.ts';
import { forcedSync, progressOf, reduceSyncStatus, type Syncing, type SyncStatus } from './sync-status.ts';
import { type Template, type TemplateInput, templateInputs } from './template.ts';

type StoreChoice = StoreRef & { labelSelector?: LabelSelector };

interface Spec {
  secretStoreRefs?: StoreChoice[];
  updatePolicy?: string;
  selector?: { secret?: { name?: string; selector?: LabelSelector }; generatorRef?: object };
  template?: Template;
  data?: { match?: { secretKey?: string; remoteRef?: { remoteKey?: string; property?: string } } }[];
  dataTo?: { remoteKey?: string }[];
}

interface State extends SyncStatus {
  stores: StoreChoice[];
  inputs: TemplateInput[];
  selector: LabelSelector | undefined;
  /** Without a key, each of the Secret's keys goes to an entry of its own. */
  entries: { key?: string; property?: string; verbatimIn?: string }[];
  generates: boolean;
  keepsExisting: boolean;
}

function reduce(object: Syncing & { spec?: Spec }): State {
  const {
    secretStoreRefs = [],
    selector,
    template,
    data = [],
    dataTo = [],
    updatePolicy,
  } = object.spec ?? {};
  const name = selector?.secret?.name;
  return {
    ...reduceSyncStatus(object),
    stores: secretStoreRefs,
    inputs: [...(name ? [{ kind: 'Secret' as const, name }] : []), ...templateInputs(template)],
    selector: selector?.secret?.selector,
    entries: [
      ...data.map(({ match: { secretKey, remoteRef } = {} }) => ({
        key: remoteRef?.remoteKey,
        property: remoteRef?.property || undefined,
        verbatimIn: (!template && name && secretKey) || undefined,
      })),
      ...dataTo.map(({ remoteKey }) => ({ key: remoteKey || undefined })),
    ],
    generates: selector?.generatorRef !== undefined,
    keepsExisting: updatePolicy === 'IfNotExists',
  };
}

function storesOf({ namespace, state }: Resource<State>, view: View): StoreRef[] {
  return state.stores.flatMap(({ labelSelector, ...ref }) =>
    ref.name || !labelSelector
      ? [ref]
      : view
          .find(...placeOfStore(ref, namespace))
          .filter((store) => selects(labelSelector, store.state.labels ?? {}))
          .map(({ name }) => ({ ...ref, name })),
  );
}

function produce(producer: Resource<State>, view: View): Production {
  const { namespace, state } = producer;
  const frozen = state.keepsExisting
    ? {
        reason: 'NothingWritten',
        message: 'With updatePolicy: IfNotExists it leaves the old value at the provider.',
        remedy: 'Set updatePolicy: Replace.',
      }
    : undefined;
  return {
    writes: [],
    reads: state.inputs.map((input) => ({ ...input, namespace })),
    readsLabelled: state.selector,
    pushes: storesOf(producer, view).flatMap((store) =>
      state.entries.map(({ key, ...rest }) => ({ ...rest, ...addressOf(store, key, { namespace, view }) })),
    ),
    ...progressOf(producer, true),
    generates: state.generates ? {} : undefined,
    frozen,
    unforceable: frozen,
  };
}

export const pushSecret: ProducerKind<State> = {
  group: API.group,
  kind: 'PushSecret',
  shortNames: ['ps'],
  versions: ['v1alpha1'],
  reduce,
  produce,
  force: forcedSync,
};
