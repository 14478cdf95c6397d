// A provider and External Secrets 2.9, for all the clusters of an estate.
import { createHash } from 'node:crypto';
import type { Manifest } from '../../cluster/api.ts';
import { manifest, ownedBy } from '../api/kinds.ts';
import { kubeTime, type Store } from '../api/store.ts';
import { type ExternalSecret, externalSecretOf, type Part, type Push, type Source } from '../estate.ts';
import { contentFor, contentOf, encoded, keyIn, refTo, sourceManifest } from '../manifests.ts';
import { FORMS } from '../values.ts';
import type { World } from '../world.ts';

const MANAGER = 'external-secrets';
const MARK = 'reconcile.external-secrets.io';
const FORCE_SYNC = 'external-secrets.io/force-sync';
const INTERVALS = { '1h0m0s': 3_600_000, '1m0s': 60_000 };
const VAULT = {
  vault: {
    server: 'https://vault.invalid',
    path: 'kv',
    version: 'v2',
    auth: { kubernetes: { role: 'reader' } },
  },
};

const sha3 = (text: string) => createHash('sha3-224').update(text).digest('hex');
const goMap = (map: object = {}, show = (value: string) => value) =>
  `map[${Object.entries(map)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, value]) => `${key}:${show(value)}`)
    .join(' ')}]`;
const dataHash = (data: object) =>
  sha3(goMap(data, (value) => `[${Buffer.from(value, 'base64').join(' ')}]`));
const versionOf = ({ metadata: { generation, annotations, labels } }: Manifest) =>
  `${generation}-${sha3(`{annotations:${goMap(annotations)} labels:${goMap(labels)}}`)}`;

const writerOf = (source: Source) => source.writer as ExternalSecret;

function templateText(source: Source) {
  const { asks, key } = writerOf(source);
  return FORMS[source.form as 'plain'].template(
    asks === 'find' ? `(index . "${key}" | fromJson).password` : '.password',
  );
}

function templateOf(source: Source) {
  const { name, templateOf, templateFrom, asks } = writerOf(source);
  const items = [{ key: keyIn(source) }];
  const common = { engineVersion: 'v2', mergePolicy: 'Replace', data: { username: 'app' } };
  if (templateOf)
    return { ...common, templateFrom: [{ target: 'Data', secret: { name: templateOf.name, items } }] };
  if (templateFrom) return { ...common, templateFrom: [{ target: 'Data', configMap: { name, items } }] };
  if (source.form === 'plain' && asks !== 'find') return undefined;
  return { ...common, data: { ...common.data, [keyIn(source)]: templateText(source) } };
}

function specOf(source: Source) {
  const { key, asks, store, policy, refresh, generates } = writerOf(source);
  const generator = {
    sourceRef: {
      generatorRef: { apiVersion: 'generators.external-secrets.io/v1alpha1', kind: 'Password', name: 'new' },
    },
  };
  const data = ['username', 'password'].map((property) => ({
    secretKey: property,
    remoteRef: { key, property },
  }));
  const dataFrom = {
    data: [],
    extract: [{ extract: { key } }],
    find: [{ find: { name: { regexp: `^${key}$` } } }],
  }[asks];
  const asked = {
    data: asks === 'data' ? data : undefined,
    dataFrom: [...dataFrom, ...(generates ? [generator] : [])],
  };
  return {
    ...(generates === 'credential'
      ? { dataFrom: [generator] }
      : { secretStoreRef: { kind: store, name: 'vault' }, ...asked }),
    refreshInterval: refresh === '1m' ? '1m0s' : '1h0m0s',
    refreshPolicy: refresh.startsWith('1') ? undefined : refresh,
    target: {
      name: source.name,
      creationPolicy: policy,
      deletionPolicy: 'Retain',
      template: templateOf(source),
    },
  };
}

export function producerManifest(part: Source | Push) {
  if (part.type === 'source')
    return manifest('ExternalSecret', part.namespace, writerOf(part).name, { spec: specOf(part) });
  const spec = {
    ...{ refreshInterval: '1h0m0s', updatePolicy: 'Replace', selector: { secret: { name: part.from.name } } },
    secretStoreRefs: [{ kind: 'ClusterSecretStore', name: 'vault' }],
    data: [{ match: { secretKey: 'password', remoteRef: { remoteKey: part.key, property: 'password' } } }],
  };
  return manifest('PushSecret', part.namespace, part.name, { spec });
}

export class ExternalSecrets {
  /** The provider: by key, the password and when it was last written. */
  readonly provider = new Map<string, { value: string; writtenAt: number }>();
  /** The provider refuses these. */
  readonly failing = new Set<Part>();
  /** How often each generator has run. */
  readonly generated = new Map<Part, number>();
  readonly #world: World;
  readonly #timers = new Map<Part, () => void>();

  constructor(world: World) {
    this.#world = world;
  }

  set(key: string, value: string) {
    this.provider.set(key, { value, writtenAt: this.#world.now });
  }

  install(part: Source | Push) {
    const world = this.#world;
    const store = world.storeOf(part);
    const producer = producerManifest(part);
    const writer = externalSecretOf(part);
    const apply = (object: Manifest) => store.apply({ manager: 'kubectl-create' }, object);
    const kind = writer?.store ?? 'ClusterSecretStore';
    const secretStore = apply(
      manifest(kind, kind === 'SecretStore' ? part.namespace : undefined, 'vault', {
        spec: { provider: VAULT },
      }),
    );
    store.setStatus(MANAGER, secretStore, {
      conditions: [{ type: 'Ready', status: 'True', reason: 'Valid' }],
    });
    const reconcile = () => this.#reconcile(part);
    world.onWrite(
      store,
      producer,
      part,
      reconcile,
      (before, after) => !before || versionOf(before) !== versionOf(after),
    );
    if (part.type === 'push' || !writer) return void apply(producer);
    world.onWrite(store, refTo(part), part, reconcile, (_, after) => !after);
    if (writer.policy === 'Merge') apply(sourceManifest(part, { region: 'north' }));
    if (writer.templateFrom)
      apply(
        manifest('ConfigMap', part.namespace, writer.name, { data: { [keyIn(part)]: templateText(part) } }),
      );
    if (writer.parent) this.#installParent(part, store);
    else if (!part.owner) apply(producer);
  }

  isReady(part: Source | Push) {
    return this.#world.storeOf(part).live(producerManifest(part))!.status.conditions[0].status === 'True';
  }

  /** What a person does to have it sync now. */
  force(part: Source | Push) {
    const store = this.#world.storeOf(part);
    const { parent, refresh } = externalSecretOf(part) ?? {};
    if (refresh === 'CreatedOnce') return store.delete(refTo(part as Source));
    const object = parent ? manifest('ClusterExternalSecret', undefined, parent) : producerManifest(part);
    store.patch('kubectl-annotate', object, {
      metadata: { annotations: { [FORCE_SYNC]: this.#world.time.suffix() } },
    });
  }

  /** It puts back the annotations of a child that somebody else has changed. */
  #installParent(source: Source, store: Store) {
    const { parent: name, name: externalSecretName } = writerOf(source);
    const namespaces = this.#world.estate.parts
      .filter((part) => externalSecretOf(part)?.parent === name)
      .map((part) => part.namespace);
    const spec = { externalSecretName, namespaces, externalSecretSpec: specOf(source) };
    const parent = store.apply(
      { manager: 'kubectl-create' },
      manifest('ClusterExternalSecret', undefined, name!, { spec }),
    );
    const child = producerManifest(source);
    const provision = () => {
      const token = store.live(parent)!.metadata.annotations?.[FORCE_SYNC];
      const metadata = {
        ...child.metadata,
        ownerReferences: ownedBy(parent),
        annotations: token && { [FORCE_SYNC]: token },
      };
      store.put({ manager: MANAGER }, { ...store.live(child), ...child, metadata });
      store.setStatus(MANAGER, parent, {
        externalSecretName,
        provisionedNamespaces: namespaces,
        conditions: [{ type: 'Ready', status: 'True' }],
      });
    };
    for (const object of [parent, child]) this.#world.onWrite(store, object, provision, provision);
    provision();
  }

  #isDue(part: Source | Push, producer: Manifest) {
    const { spec, status } = producer;
    if (!status?.syncedResourceVersion) return true;
    if (part.type === 'source' && spec.target.creationPolicy !== 'Orphan' && !this.#world.live(part))
      return true;
    if (spec.refreshPolicy === 'CreatedOnce') return false;
    if (status.syncedResourceVersion !== versionOf(producer)) return true;
    return (
      !spec.refreshPolicy &&
      Date.parse(status.refreshTime) + INTERVALS[spec.refreshInterval] <= this.#world.now
    );
  }

  async #reconcile(part: Source | Push) {
    const world = this.#world;
    const store = world.storeOf(part);
    const producer = store.live(producerManifest(part));
    if (!producer || !this.#isDue(part, producer)) return;
    const start = world.now;
    const value = this.failing.has(part) ? undefined : this.#fetch(part);
    await world.clock.sleep(world.random.pick([20, 80, 200, 1500]));
    if (value && part.type === 'push') this.set(part.key, value);
    if (value && part.type === 'source') this.#write(part, producer, value);
    await world.moment();
    // The status is written by an update, which conflicts if the object has changed since it was read.
    if (store.live(producer) !== producer) return world.enqueue(part, () => this.#reconcile(part));
    this.#report(part, producer, value ? start : undefined);
    this.#timers.get(part)?.();
    const again = () => world.enqueue(part, () => this.#reconcile(part));
    this.#timers.set(
      part,
      world.clock.setTimer(value ? INTERVALS[producer.spec.refreshInterval] : 60_000, again),
    );
  }

  #fetch(part: Source | Push) {
    if (part.type === 'push') return this.#world.valueIn(part.from);
    const { generates, templateOf, key } = writerOf(part);
    if (generates) this.generated.set(part, (this.generated.get(part) ?? 0) + 1);
    if (generates !== 'credential')
      return templateOf ? this.#world.valueIn(templateOf) : this.provider.get(key)?.value;
    if (this.#world.live(part)) this.#world.changeTo(this.#world.newValue());
    return this.#world.value;
  }

  #write(source: Source, producer: Manifest, value: string) {
    const { policy, name } = writerOf(source);
    const live = this.#world.live(source);
    const content = contentFor(source, value);
    const hash = dataHash(encoded({ ...(live && contentOf(live)), ...content }));
    // Without a template, the Secret gets the marks of the ExternalSecret, that of a forced sync among them.
    const inherited: any = producer.spec.target.template ? {} : producer.metadata;
    const createdBy = policy === 'Owner' ? sha3(`${source.namespace}/${name}`) : undefined;
    const metadata = {
      labels: { ...inherited.labels, [`${MARK}/managed`]: 'true', [`${MARK}/created-by`]: createdBy },
      annotations: { ...inherited.annotations, [`${MARK}/data-hash`]: hash },
      ownerReferences: createdBy && ownedBy(producer),
    };
    const manager = `externalsecrets.external-secrets.io/${name}`;
    this.#world.storeOf(source).apply({ manager }, sourceManifest(source, content, metadata));
  }

  #report(part: Source | Push, producer: Manifest, start: number | undefined) {
    const [good, bad] = part.type === 'push' ? ['Synced', 'Errored'] : ['SecretSynced', 'SecretSyncedError'];
    const ready = start
      ? {
          status: 'True',
          reason: good,
          message: part.type === 'push' ? 'PushSecret synced successfully' : 'secret synced',
        }
      : { status: 'False', reason: bad, message: 'could not get secret data from provider' };
    const [last] = producer.status?.conditions ?? [];
    const conditions = [
      last?.status === ready.status
        ? last
        : { type: 'Ready', ...ready, lastTransitionTime: kubeTime(this.#world.now) },
    ];
    const binding = part.type === 'source' ? { name: part.name } : undefined;
    const synced = start && {
      refreshTime: kubeTime(start),
      syncedResourceVersion: versionOf(producer),
      binding,
    };
    this.#world.storeOf(part).setStatus(MANAGER, producer, { conditions, ...(synced || {}) });
    if (start) this.#world.lastRead.set(part, start);
  }
}
