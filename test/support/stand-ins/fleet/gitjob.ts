// Fleet's gitjob and helmops controllers: they turn a GitRepo or a HelmOp into Bundles.
import type { Api, Manifest } from '../../cluster/api.ts';
import { withConditions } from '../conditions.ts';
import type { Gates } from '../gates.ts';
import { keyOf, Reconciler, specChanged } from '../reconciler.ts';
import { digestOf } from '../releases.ts';
import { BUNDLE, type BundleSpec, GIT_REPO, HELM_OP, LABELS } from './objects.ts';

/** Replaces the spec, labels and annotations, whoever set them. */
async function overwriteBundle(api: Api, metadata: Manifest['metadata'], spec: BundleSpec) {
  const bundle = { ...BUNDLE, metadata, spec };
  const resourceVersion = (await api.find(bundle))?.metadata.resourceVersion;
  await (resourceVersion
    ? api.replace({ ...bundle, metadata: { ...metadata, resourceVersion } })
    : api.create(bundle));
}

async function deleteBundles(api: Api, parent: Manifest, label: string, keep: string[] = []) {
  const { namespace, name } = parent.metadata;
  for (const bundle of await api.list(BUNDLE, { namespace, labelSelector: `${label}=${name}` })) {
    if (!keep.includes(bundle.metadata.name)) await api.delete(bundle);
  }
}

export function helmOpsController(api: Api, namespaces: string[]) {
  return new Reconciler(api, {
    type: HELM_OP,
    namespaces,
    wakes: (before, after) =>
      specChanged(before, after) ||
      JSON.stringify(before.metadata.annotations) !== JSON.stringify(after.metadata.annotations),
    remove: (helmOp) => deleteBundles(api, helmOp, LABELS.helmOp),
    async reconcile(helmOp) {
      const { namespace, name, labels } = helmOp.metadata;
      const metadata = { namespace, name, labels: { ...labels, [LABELS.helmOp]: name } };
      await overwriteBundle(api, metadata, helmOp.spec);
      await api.patchStatus(helmOp, { conditions: withConditions(helmOp, { Accepted: { status: 'True' } }) });
    },
  });
}

/** What a repository holds: each Bundle's spec by its name. `annotations` go to the Bundle, as in fleet.yaml. */
export type Commit = Record<string, BundleSpec>;

export type JobResult = 'succeeded' | 'failed' | 'killed';

export class GitJobs {
  readonly reconciler: Reconciler;
  readonly #api: Api;
  readonly #gates: Gates<'job'>;
  readonly #heads = new Map<string, Commit>();
  readonly #unreachable = new Set<string>();
  readonly #forgetful = new Set<string>();
  readonly #results = new Map<string, JobResult[]>();
  readonly #lastJob = new Map<string, string>();

  constructor(api: Api, namespaces: string[], gates: Gates<'job'>) {
    this.#api = api;
    this.#gates = gates;
    this.reconciler = new Reconciler(api, {
      type: GIT_REPO,
      namespaces,
      wakes: specChanged,
      reconcile: (repo) => this.#reconcile(repo),
      remove: (repo) => deleteBundles(api, repo, LABELS.repo),
    });
  }

  push(repo: Manifest, commit: Commit) {
    this.#heads.set(keyOf(repo), commit);
    if (!repo.spec?.disablePolling) this.reconciler.enqueue(repo);
  }

  /** Jobs fail while it is false. Its return starts none. */
  setReachable(repo: Manifest, reachable: boolean) {
    if (reachable) this.#unreachable.delete(keyOf(repo));
    else this.#unreachable.add(keyOf(repo));
  }

  /** `status.updateGeneration` keeps its old number, as when Fleet writes it back from a stale cache. */
  freezeUpdateGeneration(repo: Manifest) {
    this.#forgetful.add(keyOf(repo));
  }

  results(repo: Manifest) {
    return this.#results.get(keyOf(repo)) ?? [];
  }

  async #reconcile(repo: Manifest) {
    const head = this.#heads.get(keyOf(repo)) ?? {};
    const commit = digestOf(head).slice(0, 40);
    const { uid, generation } = repo.metadata;
    const job = `${generation} ${commit}`;
    // One Job for each spec and commit: a failed one is not run again.
    if (this.#lastJob.get(uid) === job) return;

    // A Job that has started counts as `Current`, so nothing here tells that it runs, or that it has succeeded.
    const updateGeneration = this.#forgetful.has(keyOf(repo)) ? undefined : repo.spec.forceSyncGeneration;
    await this.#report(repo, 'Current', { commit, updateGeneration, observedGeneration: generation });
    const result = await this.#runJob(repo, head, commit);
    if (result === 'failed') await this.#report(repo, 'Failed');
    this.#lastJob.set(uid, job);
    this.#results.set(keyOf(repo), [...this.results(repo), result]);
  }

  async #runJob(repo: Manifest, head: Commit, commit: string): Promise<JobResult> {
    await this.#gates.pass(repo, 'job');
    if (specChanged(repo, await this.#api.get(repo))) return 'killed';
    if (this.#unreachable.has(keyOf(repo))) return 'failed';
    const { forceSyncGeneration, paused, targetNamespace } = repo.spec;
    const imposed = { forceSyncGeneration, paused, ...(targetNamespace && { namespace: targetNamespace }) };
    const labels = { [LABELS.repo]: repo.metadata.name, 'fleet.cattle.io/commit': commit };
    for (const [name, { annotations, labels: own, ...spec }] of Object.entries(head)) {
      const metadata = {
        namespace: repo.metadata.namespace,
        name,
        labels: { ...own, ...labels },
        annotations,
      };
      await overwriteBundle(this.#api, metadata, { ...spec, ...imposed });
    }
    await deleteBundles(this.#api, repo, LABELS.repo, Object.keys(head));
    return 'succeeded';
  }

  #report(repo: Manifest, gitJobStatus: 'Current' | 'Failed', fields = {}) {
    const conditions = withConditions(repo, {
      Accepted: { status: 'True' },
      Reconciling: { status: 'False' },
      Stalled:
        gitJobStatus === 'Failed'
          ? { status: 'True', reason: 'Stalled', message: 'Job Failed. failed: 1/1 connection refused' }
          : { status: 'False' },
    });
    return this.#api.patchStatus(repo, { gitJobStatus, conditions, ...fields });
  }
}
