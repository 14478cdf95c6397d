// Flux's source-, helm- and kustomize-controller as plain processes, and the objects that they act on.
import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { type Manifest, ref } from '../../support/cluster/api.ts';
import { type Cluster, uniqueName } from '../../support/cluster/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { POD_TIMEOUT } from '../../support/node/node.ts';
import { freePorts, temporaryFolder } from '../../support/program/processes.ts';
import { App } from './app.ts';
import { startChartRepository } from './chart-repository.ts';
import { chartOf, manifestsText } from './charts.ts';
import { startGitRemote } from './git-remote.ts';
import { Trial } from './trial.ts';
import { startUpstream } from './upstream-process.ts';
import { upstreamFile } from './upstream.ts';

const PROGRAMS = ['source-controller', 'helm-controller', 'kustomize-controller'];
export const FLUX_FILES = PROGRAMS.flatMap((name) => [name, `crds/${name}.yaml`]);

const SOURCE = 'source.toolkit.fluxcd.io/v1';
const HELM_RELEASE = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease' };
const KUSTOMIZATION = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization' };
/** No case lasts this long, so whatever Flux does has another cause. */
const interval = '1h';

export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';

/** For a Kustomization: substitutes the keys of the Secret `db`. */
export const SUBSTITUTE_DB = { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'db' }] } };

/** For a HelmRelease: takes the value `password` from the key PASSWORD of a Secret. */
export function passwordFrom(name: string) {
  return { valuesFrom: [{ kind: 'Secret', name, valuesKey: 'PASSWORD', targetPath: 'password' }] };
}

export function conditionOf(object: Manifest, type: string) {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

/** Whether the help of this helm-controller names a flag. False also if it is missing. */
function fluxHasFlag(flag: string) {
  if (!process.env.UPSTREAM_BIN) return false;
  const { stdout, stderr } = spawnSync(upstreamFile('helm-controller'), ['--help'], { encoding: 'utf8' });
  return `${stdout}${stderr}`.includes(flag);
}

/** From Flux 2.7. */
export const HAS_OWN_WATCH = fluxHasFlag('--watch-configs-label-selector');

/** Puts the app's Secret under Flux's own watch. */
export function watchNatively(app: App) {
  return app.api.patch(app.source, { metadata: { labels: { 'reconcile.fluxcd.io/watch': 'Enabled' } } });
}

interface FluxOptions {
  /** For helm-controller and kustomize-controller. */
  flags?: string[];
  env?: NodeJS.ProcessEnv;
}

async function startControllers(cluster, suite, { flags = [], env = {} }: FluxOptions) {
  const [port] = await freePorts(1);
  const address = `127.0.0.1:${port}`;
  const storage = [
    `--storage-path=${temporaryFolder('artifacts')}`,
    `--storage-addr=${address}`,
    `--storage-adv-addr=${address}`,
  ];
  await Promise.all(
    PROGRAMS.map((name) => {
      // Both listeners default to all interfaces.
      const args = ['--metrics-addr=0', '--health-addr=0'];
      args.push(...(name === 'source-controller' ? storage : ['--requeue-dependency=1s', ...flags]));
      const program = startUpstream(`${suite}-${name}`, upstreamFile(name), args, {
        KUBECONFIG: cluster.kubeconfig(),
        ...env,
      });
      return program.logged(/Starting workers/);
    }),
  );
}

export type Flux = Awaited<ReturnType<typeof startFlux>>;

/** `suite` names the logs. */
export async function startFlux(cluster: Cluster, suite: string, options: FluxOptions = {}) {
  const { api } = cluster;
  const [charts, git] = await Promise.all([
    startChartRepository(),
    startGitRemote(),
    startControllers(cluster, suite, options),
  ]);

  /** An app in a namespace of its own, whose Secret holds the value `first`. */
  async function app(more = {}) {
    const created = new App(api, await cluster.namespace('apps'));
    const repository = ref({ apiVersion: SOURCE, kind: 'HelmRepository' }, created.namespace, 'charts');
    await api.create({ ...repository, spec: { interval, url: charts.url } });
    await created.set('first', more);
    return created;
  }

  /** The manifest only. */
  function helmRelease({ namespace, name, source }: App, spec = {}) {
    const { chart, version } = charts;
    return {
      ...ref(HELM_RELEASE, namespace, name),
      spec: {
        interval,
        chart: { spec: { chart, version, sourceRef: { kind: 'HelmRepository', name: 'charts' } } },
        valuesFrom: [{ kind: 'Secret', name: source.metadata.name }],
        ...spec,
      },
    };
  }

  /** Creates a repository with these files, and its GitRepository. */
  async function gitSource(namespace: string, name: string, files: Record<string, string>) {
    const remote = git.create(`${namespace}-${name}`, files);
    const source = ref({ apiVersion: SOURCE, kind: 'GitRepository' }, namespace, name);
    await api.create({ ...source, spec: { interval, url: remote.url, ref: { branch: remote.branch } } });
    // Otherwise the artifact's arrival can queue a second run, which would read a later change.
    await ready(source);
    return { source, remote };
  }

  function kustomizationFrom({ kind, metadata: { namespace, name } }: Manifest, spec = {}) {
    return api.create({
      ...ref(KUSTOMIZATION, namespace, 'parent'),
      spec: { interval, prune: true, sourceRef: { kind, name }, ...spec },
    });
  }

  /** Creates a Kustomization that applies these manifests from git. */
  async function kustomization(namespace: string, manifests: Manifest[], spec = {}) {
    const { source } = await gitSource(namespace, 'repo', { 'all.yaml': manifestsText(manifests) });
    return kustomizationFrom(source, spec);
  }

  /** The manifest of a HelmRelease with a chart of its own, whose value `password` comes from the Secret `db`. */
  async function releaseOf(
    namespace: string,
    name: string,
    manifests: Manifest[],
    spec = {},
  ): Promise<Manifest> {
    await gitSource(namespace, `${name}-chart`, chartOf(name, manifests));
    const chart = { spec: { chart: '.', sourceRef: { kind: 'GitRepository', name: `${name}-chart` } } };
    return {
      ...ref(HELM_RELEASE, namespace, name),
      spec: { interval, chart, ...passwordFrom('db'), ...spec },
    };
  }

  /** Waits until Flux has done all that was asked of the object, and has succeeded. */
  function ready(object: Manifest) {
    return eventually(async () => {
      const found = await api.get(object);
      const { generation, annotations } = found.metadata;
      expect(conditionOf(found, 'Ready')).toMatchObject({ status: 'True', observedGeneration: generation });
      expect(found.status.lastHandledReconcileAt).toBe(annotations?.[REQUESTED_AT]);
    }, POD_TIMEOUT);
  }

  /** As `flux reconcile` does. */
  function request(owner: Manifest, { force = false } = {}) {
    const token = new Date().toISOString();
    return api.annotate(owner, {
      [REQUESTED_AT]: token,
      ...(force && { 'reconcile.fluxcd.io/forceAt': token }),
    });
  }

  /** Creates a Kustomization that renders the key `value` of the app's Secret into the app's ConfigMap. */
  function substitution({ namespace, output, source }: App, manifests: Manifest[] = [], spec = {}) {
    const postBuild = { substituteFrom: [{ kind: 'Secret', name: source.metadata.name }] };
    return kustomization(namespace, [{ ...output, data: { value: '${value}' } }, ...manifests], {
      postBuild,
      ...spec,
    });
  }

  // Flux follows these two by its own watch. Once it has deployed a change to one, it has seen every earlier change.
  const sentinels = { HelmRelease: await app(), Kustomization: await app() };
  await Promise.all(Object.values(sentinels).map(watchNatively));
  await sentinels.Kustomization.setKey('first');
  const sentinelOwners = {
    HelmRelease: await api.create(helmRelease(sentinels.HelmRelease)),
    Kustomization: await substitution(sentinels.Kustomization),
  };

  /** Waits until Flux has seen all earlier changes, and has nothing more to do for `owner`. */
  async function settle(owner: Manifest) {
    const sentinel = sentinels[owner.kind];
    const value = uniqueName('mark');
    await (owner.kind === 'HelmRelease' ? sentinel.set(value) : sentinel.setKey(value));
    if (!HAS_OWN_WATCH) await api.annotate(sentinelOwners[owner.kind], { [REQUESTED_AT]: value });
    await sentinel.deployed(value);
    await eventually(async () => {
      const found = await api.get(owner);
      expect(found.status.lastHandledReconcileAt).toBe(found.metadata.annotations?.[REQUESTED_AT]);
      expect(conditionOf(found, 'Reconciling')).toBeUndefined();
      // Flux writes the conditions before the rest of the status.
      expect(found.status.observedGeneration).not.toBe(-1);
    });
  }

  function trial(app: App, owner: Manifest, more = {}) {
    const manifests = { helm: false, change: (value) => app.setKey(value) };
    return new Trial({
      app,
      owner,
      settle: () => settle(owner),
      ...(owner.kind === 'Kustomization' && manifests),
      ...more,
    });
  }

  const stop = () => Promise.all([charts.stop(), git.stop()]);
  return {
    ...{ app, helmRelease, releaseOf, gitSource, kustomization, kustomizationFrom, substitution },
    ...{ ready, request, settle, trial, stop },
  };
}
