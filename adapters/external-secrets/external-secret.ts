import { RE2JS } from 're2js';
import {
  findCondition,
  type KubeObject,
  type ProducerKind,
  type Production,
  type ProviderKey,
  type Remediable,
  type Resource,
  type SourceKind,
  type View,
} from '../../src/adapter.ts';
import { addressOf, API, type StoreRef } from './stores.ts';
import { forcedSync, progressOf, reduceSyncStatus, type Syncing, type SyncStatus } from './sync-status.ts';
import { type Template, templateInputs, type TemplateInput } from './template.ts';

interface RemoteRef {
  key?: string;
  property?: string;
  version?: string;
  decodingStrategy?: string;
  /** `Fetch` reads the entry's tags in place of its value. */
  metadataPolicy?: string;
}

interface SourceRef {
  storeRef?: StoreRef;
  generatorRef?: { kind?: string };
}

interface Find {
  path?: string;
  name?: { regexp?: string };
}

interface Spec {
  refreshInterval?: string;
  refreshPolicy?: string;
  secretStoreRef?: StoreRef;
  target?: {
    name?: string;
    creationPolicy?: string;
    immutable?: boolean;
    template?: Template;
    manifest?: { apiVersion?: string; kind?: string };
  };
  data?: { secretKey?: string; remoteRef?: RemoteRef; sourceRef?: SourceRef }[];
  dataFrom?: { extract?: RemoteRef; find?: Find; rewrite?: unknown[]; sourceRef?: SourceRef }[];
}

interface Entry extends Pick<ProviderKey, 'key' | 'property' | 'verbatimIn' | 'spread' | 'pinned'> {
  store: StoreRef;
  find?: Find;
}

interface State extends SyncStatus {
  target: { kind: SourceKind; name: string } | undefined;
  entries: Entry[];
  inputs: TemplateInput[];
  generators: string[];
  policy: string;
  immutable: boolean;
  /** The last sync succeeded, and yet wrote nothing. */
  wroteNothing: boolean;
  parent: string | undefined;
}

/** These revoke the previous token after the controller's --generator-gc-grace-period. */
const REVOKING = { kinds: ['Grafana', 'GitlabDeployToken'], after: 120_000 };
/** Names of versions that move with a rotation. */
const MOVING = /^(latest|AWSCURRENT|AWSPREVIOUS|AWSPENDING|latest_enabled)?$/i;

function entriesOf({ data = [], dataFrom = [], secretStoreRef = {}, target }: Spec): Entry[] {
  const { data: texts = {}, templateFrom = [], mergePolicy } = target?.template ?? {};
  const keepsKeys = Object.keys(texts).length + templateFrom.length === 0;
  const isPlain = ({ decodingStrategy = 'None', metadataPolicy }: RemoteRef) =>
    decodingStrategy === 'None' && metadataPolicy !== 'Fetch';
  const common = ({ key, property, version = '' }: RemoteRef, from?: SourceRef) => ({
    ...{ store: from?.storeRef ?? secretStoreRef, key, property: property || undefined },
    pinned: !MOVING.test(version),
  });
  const single = data.map(({ secretKey = '', remoteRef = {}, sourceRef }): Entry => {
    const survives = keepsKeys || (mergePolicy === 'Merge' && !(secretKey in texts) && !templateFrom.length);
    const verbatimIn = survives && isPlain(remoteRef) ? secretKey : undefined;
    return { ...common(remoteRef, sourceRef), verbatimIn };
  });
  const whole = dataFrom.flatMap(({ extract, find, rewrite = [], sourceRef }): Entry[] => {
    if (!extract) return find ? [{ ...common({}, sourceRef), find }] : [];
    // Where several entries are merged, a key may be another's.
    const isAlone = dataFrom.length === 1 && data.length === 0 && !extract.property;
    return [
      { ...common(extract, sourceRef), spread: isAlone && keepsKeys && isPlain(extract) && !rewrite.length },
    ];
  });
  return [...single, ...whole];
}

function targetOf(own: string, { name, creationPolicy, manifest }: Spec['target'] = {}): State['target'] {
  const kind = manifest?.kind ?? 'Secret';
  if (creationPolicy === 'None' || (kind !== 'Secret' && kind !== 'ConfigMap')) return undefined;
  return { kind, name: name || own };
}

function reduce(object: Syncing & { spec?: Spec }): State {
  const { metadata, spec = {}, status } = object;
  const ready = findCondition(status?.conditions, 'Ready');
  return {
    ...reduceSyncStatus(object),
    target: targetOf(metadata.name, spec.target),
    entries: entriesOf(spec),
    inputs: templateInputs(spec.target?.template),
    generators: (spec.dataFrom ?? []).flatMap(({ sourceRef }) =>
      sourceRef?.generatorRef ? (sourceRef.generatorRef.kind ?? '') : [],
    ),
    policy: spec.refreshPolicy ?? 'Periodic',
    immutable: spec.target?.immutable ?? false,
    wroteNothing: ready?.reason === 'SecretMissing' || (ready?.message?.includes('retained') ?? false),
    parent: metadata.ownerReferences?.find(({ kind }) => kind === clusterExternalSecret.kind)?.name,
  };
}

/** Providers differ in what a path and a pattern are matched against, so this errs towards a match. */
function finder({ path = '', name }: Find): (key: string) => boolean {
  return (key) => {
    if (!key.includes(path.replace(/^\/|\/$/g, ''))) return false;
    try {
      const pattern = RE2JS.compile(name?.regexp ?? '');
      const tails = key.split('/').map((_, index, parts) => parts.slice(index).join('/'));
      return tails.some((tail) => pattern.matcher(tail).find());
    } catch {
      return true;
    }
  };
}

function whyFrozen({ immutable, wroteNothing }: State): Remediable | undefined {
  if (immutable)
    return {
      reason: 'ImmutableTarget',
      message: 'Its target is immutable, so no sync rewrites it.',
      remedy:
        'Give the target another name once the provider has the new value, and point its readers there.',
    };
  if (!wroteNothing) return undefined;
  return {
    reason: 'NothingWritten',
    message: 'Its last sync wrote nothing, because the entry at the provider or the target does not exist.',
    remedy: 'Create what is missing.',
  };
}

function whyUnforceable(state: State): Remediable | undefined {
  const { policy, interval, immutable, refreshedAt } = state;
  if (refreshedAt === undefined) return undefined;
  if (immutable) return whyFrozen(state);
  const setting = policy === 'CreatedOnce' ? 'refreshPolicy: CreatedOnce' : 'refreshInterval: 0';
  if (policy === 'OnChange' || (policy !== 'CreatedOnce' && interval > 0)) return undefined;
  return {
    reason: 'SyncIgnored',
    message: `With ${setting} it never syncs again, even if it is asked to.`,
    remedy: 'Set refreshPolicy: OnChange, which syncs only when asked.',
  };
}

function produce(producer: Resource<State>, view: View): Production {
  const { namespace, state } = producer;
  const { target, entries, inputs, generators, policy, parent } = state;
  const revokes = generators.some((kind) => REVOKING.kinds.includes(kind));
  return {
    writes: target ? [{ ...target, namespace }] : [],
    reads: inputs.map((input) => ({ ...input, namespace })),
    syncs: entries.map(({ store, key, find, ...rest }) => ({
      ...rest,
      ...addressOf(store, key, { namespace, view }),
      finds: find && finder(find),
    })),
    parent: parent ? { type: clusterExternalSecret, namespace: '', name: parent } : undefined,
    ...progressOf(producer, policy === 'Periodic'),
    frozen: whyFrozen(state),
    generates: generators.length > 0 ? { revokesAfter: revokes ? REVOKING.after : undefined } : undefined,
    unforceable: whyUnforceable(state),
  };
}

export const externalSecret: ProducerKind<State> = {
  ...API,
  kind: 'ExternalSecret',
  shortNames: ['es'],
  reduce,
  produce,
  force: forcedSync,
};

/** Its `Ready` says nothing of its children's syncs, so only they are judged. */
export const clusterExternalSecret: ProducerKind<SyncStatus & { namespaces: string[] }> = {
  ...API,
  kind: 'ClusterExternalSecret',
  shortNames: ['ces'],
  reduce: (object: KubeObject & { status?: Syncing['status'] & { provisionedNamespaces?: string[] } }) => ({
    ...reduceSyncStatus(object),
    namespaces: object.status?.provisionedNamespaces ?? [],
  }),
  produce: ({ state }) => ({ writes: [], provisions: state.namespaces }),
  force: forcedSync,
};
