// One Application under test, on the real Argo CD or its stand-in, and everything that happens to it.
import { expect } from 'vitest';
import { type Api, type Manifest, ref } from '../cluster/api.ts';
import { uniqueName } from '../cluster/cluster.ts';
import { CONFIG_MAP, RESYNC, secret } from '../cluster/objects.ts';
import { eventually } from '../eventually.ts';
import { APPLICATION, type Argo, IN_CLUSTER, REFRESH, type Repository } from '../stand-ins/argocd/objects.ts';
import { kubeTime } from '../time.ts';
import { recordIn, recordOf } from './records.ts';

export const SYNC = 'gitops-resync.io/argocd-sync';
const ENABLED = 'gitops-resync.io/enabled';

export interface AppOptions {
  /** Default: automated, with neither self-heal nor pruning. */
  syncPolicy?: object;
  /** Added to, or in place of, the `sources` annotation. `null` removes. */
  annotations?: Record<string, string | null>;
  labels?: Record<string, string>;
  namespace?: string;
  project?: string;
  values?: object;
  /** Changes the source, which by default uses the plugin in examples/argocd-plugin. */
  sourceFields?(source: object, app: TestApp): object;
}

export class TestApp {
  readonly name = uniqueName('app');
  readonly secretName = `${this.name}-values`;
  readonly manifest: Manifest;
  readonly repository: Repository;
  /** Every version of the Application and of its record since `forget`. */
  versions: Manifest[] = [];
  records: Manifest[] = [];
  readonly #argo: Argo;
  readonly #api: Api;
  readonly #values: object;
  #recordVersion = 0;
  #watches: { stop(): void }[] = [];

  constructor(argo: Argo, options: AppOptions = {}) {
    const { namespace = argo.namespace, project = 'default', syncPolicy = { automated: {} } } = options;
    this.#argo = argo;
    this.#api = argo.cluster.api;
    this.#values = options.values ?? {};
    this.repository = argo.repository(this.name, [this.#secret({})]);
    const source = {
      repoURL: this.repository.url,
      targetRevision: 'main',
      path: 'chart',
      plugin: { name: 'helm-secret-values', env: [{ name: 'VALUES_SECRET', value: this.secretName }] },
    };
    const annotations = Object.entries({
      'gitops-resync.io/sources': `secret/${argo.namespace}/${this.secretName}#values.yaml`,
      ...options.annotations,
    }).filter(([, value]) => value !== null);
    this.manifest = {
      ...APPLICATION,
      metadata: {
        namespace,
        name: this.name,
        labels: options.labels,
        annotations: Object.fromEntries(annotations),
      },
      spec: {
        project,
        destination: { server: IN_CLUSTER, namespace: argo.tenant },
        syncPolicy: { retry: { limit: 0 }, ...syncPolicy },
        ...(options.sourceFields?.(source, this) ?? { source }),
      },
    };
  }

  #secret(values: object) {
    return secret(this.#argo.namespace, this.secretName, { 'values.yaml': JSON.stringify(values) });
  }

  /** Creates the Secret, with the value `old`, and starts to watch. Somebody has to create the Application. */
  async prepare() {
    const { namespace } = this.manifest.metadata;
    await this.#argo.allow?.(this.#secret({}));
    await this.set({ value: 'old', ...this.#values });
    this.#watches = await Promise.all([
      this.#api.watch(APPLICATION, { namespace, fieldSelector: `metadata.name=${this.name}` }, (_, app) => {
        this.versions.push(app);
      }),
      this.#api.watch(RESYNC, { namespace }, (_, record) => {
        this.#recordVersion = Math.max(this.#recordVersion, Number(record.metadata.resourceVersion));
        if (record.spec.owner.name === this.name) this.records.push(record);
      }),
    ]);
  }

  stop() {
    for (const watch of this.#watches) watch.stop();
  }

  set(values: object) {
    return this.#api.apply(this.#secret(values));
  }

  get() {
    return this.#api.get(this.manifest);
  }

  patch(patch: object) {
    return this.#api.patch(this.manifest, patch);
  }

  annotate(annotations: Record<string, string | null>) {
    return this.#api.annotate(this.manifest, annotations);
  }

  /** A ConfigMap that it deploys. */
  deployed(suffix = '') {
    return this.#api.get(ref(CONFIG_MAP, this.#argo.tenant, this.name + suffix));
  }

  async value() {
    return (await this.deployed()).data.value;
  }

  /** Waits until Argo CD is idle, with this verdict and, if given, this phase of the last operation. */
  idle(status: string, phase?: string) {
    return eventually(async () => {
      const app = await this.get();
      expect([app.metadata.annotations?.[REFRESH], app.operation]).toEqual([undefined, undefined]);
      expect(app.status).toMatchObject({ sync: { status }, ...(phase && { operationState: { phase } }) });
      return app;
    });
  }

  async refresh(type: 'normal' | 'hard') {
    await this.annotate({ [REFRESH]: type });
    await eventually(async () => !(await this.get()).metadata.annotations?.[REFRESH]);
  }

  /** Asks for normal refreshes, never over another request, until some version passes the test. */
  refreshUntil(test: (app: Manifest) => boolean) {
    const from = this.versions.length;
    return eventually(async () => {
      if (this.versions.slice(from).some(test)) return true;
      const { resourceVersion, annotations } = (await this.get()).metadata;
      if (!annotations?.[REFRESH])
        await this.patch({ metadata: { resourceVersion, annotations: { [REFRESH]: 'normal' } } });
      return false;
    });
  }

  /** Adds a commit that leaves it Synced, and waits until Argo CD has compared with that. */
  async passUnrelatedCommit() {
    const { revision } = (await this.get()).status.sync;
    this.repository.commit();
    await this.refreshUntil(({ status }) => status.sync.revision !== revision);
    await this.idle('Synced');
    await this.forget();
  }

  /** What `argocd app sync` writes. */
  async sync(sync = {}) {
    // Argo CD's times are whole seconds, and nobody syncs twice in one.
    const { startedAt = '' } = (await this.get()).status?.operationState ?? {};
    await eventually(() => kubeTime() > startedAt);
    const operation = { initiatedBy: { username: 'person' }, sync };
    return this.patch({ operation, status: { operationState: null } });
  }

  /** Runs `changes` while gitops-resync has been told to keep away. */
  async untracked(changes: () => Promise<unknown>) {
    const { metadata } = await this.recordIn('Current');
    await this.annotate({ [ENABLED]: 'false' });
    await eventually(async () => !(await this.#api.find(ref(RESYNC, metadata.namespace, metadata.name))));
    await changes();
    await this.annotate({ [ENABLED]: null });
    await this.recordIn('Current/Baselined');
    await this.forget();
  }

  /** Shows that Argo CD alone keeps the old value, even after it has looked at the repository again. */
  showThatItStaysStale() {
    return this.untracked(async () => {
      await this.set({ ...this.#values, value: 'unnoticed' });
      await this.refresh('normal');
      await this.idle('Synced');
      expect(await this.value()).toBe('old');
      await this.set({ ...this.#values, value: 'old' });
    });
  }

  recordIn(state: string) {
    return recordIn(this.#api, this.manifest, state);
  }

  recordShows(test: (status: any) => boolean) {
    return eventually(() => this.records.some(({ status }) => test(status)));
  }

  /** Waits until the watch of the Application has seen the present. */
  async caughtUp() {
    const now = Number((await this.get()).metadata.resourceVersion);
    await eventually(() => Number(this.versions.at(-1)?.metadata.resourceVersion) >= now);
  }

  async forget() {
    await this.caughtUp();
    const record = await recordOf(this.#api, this.manifest);
    await eventually(() => this.#recordVersion >= Number(record?.metadata.resourceVersion ?? 0));
    this.versions = this.versions.slice(-1);
    this.records = [];
  }

  /** The versions in which something has appeared. */
  #beginnings(read: (app: Manifest) => unknown) {
    return this.versions.filter((app, index) => index > 0 && read(app) && !read(this.versions[index - 1]));
  }

  /** The operations that anyone started. */
  get syncs() {
    return this.#beginnings((app) => app.operation).map((app) => app.operation);
  }

  get hardRefreshes() {
    return this.#beginnings((app) => app.metadata.annotations?.[REFRESH] === 'hard').length;
  }

  /** Waits for the outcome, and checks that the record announced it no sooner than it was true. */
  async expectDeployed(value: string, counts: { syncs: number; hardRefreshes?: number }) {
    await eventually(async () => expect(await this.value()).toBe(value));
    await this.recordIn('Current/Deployed');
    const writtenAt = Number((await this.deployed()).metadata.resourceVersion);
    await eventually(() => this.records.at(-1)?.status.reason === 'Deployed');
    const claims = this.records.filter(
      ({ status }) => status.phase === 'Current' && status.reason !== 'Baselined',
    );
    expect(claims.filter(({ metadata }) => Number(metadata.resourceVersion) < writtenAt)).toEqual([]);
    expect(this.phases).toContain('Resyncing');
    await this.caughtUp();
    // Argo CD's cache of the cluster can lag behind a sync, and it then heals what is already deployed.
    const isLateSelfHeal = ({ operation, metadata }: Manifest) =>
      !operation.initiatedBy.username &&
      operation.sync.autoHealAttemptsCount > 0 &&
      Number(metadata.resourceVersion) > writtenAt;
    const syncs = this.#beginnings((app) => app.operation).filter((app) => !isLateSelfHeal(app));
    expect({ syncs: syncs.length, hardRefreshes: this.hardRefreshes }).toMatchObject(counts);
  }

  get phases() {
    return this.records.map(({ status }) => status.phase);
  }

  /** Waits for this verdict, and checks that nothing was deployed. Gives the record's message. */
  async expectLeftAlone(state: string, value = 'old') {
    const { status } = await this.recordIn(state);
    await this.caughtUp();
    expect(this.syncs).toEqual([]);
    expect(await this.value()).toBe(value);
    return status.message;
  }
}

/** An Application that is deployed with the value `old`, and tracked. */
export async function deployApp(argo: Argo, options: AppOptions = {}) {
  const app = new TestApp(argo, options);
  await app.prepare();
  await argo.cluster.api.create(app.manifest);
  const { automated } = app.manifest.spec.syncPolicy;
  if (!automated || automated.enabled === false) {
    await app.idle('OutOfSync');
    await app.sync();
  }
  await app.idle('Synced', 'Succeeded');
  await app.recordIn('Current/Baselined');
  await app.forget();
  return app;
}
