// The clusters and objects that the figures are measured on.
import { randomBytes } from 'node:crypto';
import PQueue from 'p-queue';
import { startCluster } from '../support/cluster/control-plane.ts';
import { fluxCrds } from '../support/cluster/crds.ts';
import { secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { startController } from '../support/program/controller.ts';
import { resyncCrd } from '../support/program/program.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { LONG } from './measure.ts';

export const KIB = 1024;
export const STANDARD = { owners: 2000, unreferenced: 8000, bytes: 20 * KIB };
/** As many requests at once as the controller makes for one namespace. */
export const CONCURRENCY = 8;
const NAMESPACES = 20;

export async function times(count, work, concurrency = CONCURRENCY) {
  const queue = new PQueue({ concurrency });
  await queue.addAll(Array.from({ length: count }, (_, i) => () => work(i).then(() => undefined)));
}

export function text(bytes) {
  return randomBytes(bytes / 2).toString('hex');
}

export async function withCluster(work) {
  // etcd stops taking writes at 2 GB by default, and keeps 100,000 of them in memory.
  const etcdFlags = [`--quota-backend-bytes=${8e9}`, '--snapshot-count=1000'];
  const cluster = await startCluster({
    crds: [...fluxCrds(), await resyncCrd()],
    etcdFlags,
    env: {},
  });
  try {
    const namespaces = await Promise.all(Array.from({ length: NAMESPACES }, () => cluster.namespace('load')));
    return await work({ cluster, api: cluster.api, namespaceOf: (i) => namespaces[i % NAMESPACES] });
  } finally {
    await cluster.stop();
  }
}

/** HelmReleases that each read a Secret of their own. */
export function addOwners({ api, namespaceOf }, from, to) {
  return times(to - from, async (offset) => {
    const i = from + offset;
    const values = secret(namespaceOf(i), `values-${i}`, { 'values.yaml': text(KIB) });
    await api.create(values);
    await api.create(helmRelease(namespaceOf(i), `release-${i}`, [entryFor(values)]));
  });
}

/** `applied` adds the copy of the payload that `kubectl apply` puts into an annotation. */
export function addUnreferenced({ api, namespaceOf }, bytes, applied = false) {
  const payload = text(bytes);
  return times(STANDARD.unreferenced, (i) => {
    const object = secret(namespaceOf(i), `unreferenced-${i}`, { payload });
    const manifest = applied && JSON.stringify({ ...object, data: undefined, stringData: { payload } });
    if (manifest)
      object.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': manifest };
    return api.create(object);
  });
}

/** Waits until the controller tracks this many owners and has nothing left to do. */
export function settled(controller, owners) {
  const isIdle = async () => (await controller.metric('gitops_resync_queue_depth')) === 0;
  const tracksAll = async () => (await controller.metric('gitops_resync_owners')) >= owners;
  return eventually(async () => (await isIdle()) && (await tracksAll()), LONG);
}

/** The program with its own defaults, but for `flags`. */
export async function launch(cluster, owners, flags = [], controllerNamespace = undefined) {
  const controller = await startController(cluster, {
    quick: false,
    waitFor: 'listening',
    flags,
    controllerNamespace,
  });
  await settled(controller, owners);
  return controller;
}
