// Incidents on the cluster's side.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Owner } from '../support/checker/history.ts';
import { type Manifest, ref } from '../support/cluster/api.ts';
import type { PrivateCluster } from '../support/cluster/control-plane.ts';
import { installCrds } from '../support/cluster/crds.ts';
import { RESYNC, SECRET } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { resyncCrd } from '../support/program/program.ts';
import { isTrigger } from './bad-network.ts';
import { awaitReady, killLeaderQuickly, killStandby } from './failovers.ts';
import type { Stage } from './stage.ts';

const PATIENCE = { timeout: 180_000 };
const OUTAGE = 3000;

/** A watch that is open outlives the loss of a token or a Role. */
function dropWatches({ replicas }: Stage, match = {}) {
  for (const watch of replicas.all.flatMap(({ proxy }) => proxy.watches(match))) watch.drop();
}

/** A replica that was cut off can lead before its watches are back, and then remembers outdated records. */
async function leaderCaughtUp({ replicas }: Stage) {
  const leader = await replicas.leader();
  await eventually(async () => (await leader.probe('/readyz')).status === 200, PATIENCE);
}

function recordsReturn({ estate, witness }: Stage, gone: Set<string>) {
  const isBack = (owner: Owner) => {
    const record = witness.recordOf(owner);
    return record !== undefined && !gone.has(record.metadata.uid);
  };
  return eventually(() => estate.owners.every(isBack), PATIENCE);
}

async function removeCrds({ cluster: { api } }: Stage, crds: Manifest[]) {
  for (const crd of crds) await api.delete(crd);
  for (const crd of crds) await eventually(async () => !(await api.find(crd)), PATIENCE);
  await sleep(OUTAGE);
}

/**
 * The checker's watches skip versions across a restart, so triggers are refused while they do.
 * Everything else meets the dead and the half-started server, with changes under way.
 */
export async function restartApiServer(stage: Stage) {
  const { replicas, witness, traffic } = stage;
  const resume = await traffic.pause('written');
  const blocks = replicas.all.map(({ proxy }) => proxy.fail(isTrigger, { type: 'drop' }));
  const toolsAreIdle = () => witness.facts.findLast(({ type }) => type === 'signal')!.at < Date.now() - 2000;
  await sleep(2000);
  await eventually(toolsAreIdle);
  await (stage.cluster as PrivateCluster).restartApiServer();
  await witness.connect();
  blocks.forEach(({ lift }) => lift());
  resume();
  stage.count('API server restart');
  await eventually(async () => {
    const { spec } = await stage.cluster.api.get(replicas.lease);
    return Date.parse(spec.renewTime) > Date.now() - 2000;
  });
}

export async function rotateToken(stage: Stage) {
  await stage.token.rotate();
  stage.count('token rotated and revoked');
}

export async function revokeNamespace(stage: Stage) {
  const { api } = stage.cluster;
  const { metadata, ...binding } = stage.random.pick(stage.bindings);
  const { namespace, name } = metadata;
  const manifest = { ...binding, metadata: { namespace, name } } as Manifest;
  await Promise.all(stage.replicas.all.map(awaitReady));
  await api.delete(manifest);
  await sleep(OUTAGE / 2);
  dropWatches(stage, { namespace });
  await sleep(OUTAGE);
  await api.create(manifest);
  stage.count('namespace revoked and restored');
}

/** The owners go with their CRDs and come back as new objects, so their groups rest meanwhile. */
export async function reinstallOwnerCrds(stage: Stage) {
  const { cluster, estate, traffic, witness } = stage;
  const isCustom = ({ adapter }: Owner) => adapter === 'custom';
  const resume = await traffic.pause('rested', (group) => group.owners.some(isCustom));
  await removeCrds(stage, estate.kinds.crds);
  await installCrds(cluster.api, estate.kinds.crds);
  await witness.connect(({ apiVersion }) => apiVersion === estate.kinds.widget.apiVersion);
  const owners = estate.owners.filter(isCustom);
  const created = await Promise.all(owners.map(({ object }) => cluster.api.create(object)));
  const isTracked = (owner: Owner, index: number) =>
    witness.recordOf(owner)?.status.ownerUID === created[index].metadata.uid;
  await eventually(() => owners.every(isTracked), PATIENCE);
  resume();
  stage.count("owners' CRDs removed and reinstalled");
}

/** Records are restored from the leader's memory, so no failover may fall into this. */
export async function reinstallResyncCrd(stage: Stage) {
  const { cluster, estate, replicas, witness } = stage;
  await Promise.all(replicas.all.map(awaitReady));
  await leaderCaughtUp(stage);
  const gone = new Set<string>(estate.owners.map((owner) => witness.recordOf(owner)!.metadata.uid));
  const crd = await resyncCrd();
  await removeCrds(stage, [crd]);
  await installCrds(cluster.api, [crd]);
  await recordsReturn(stage, gone);
  stage.count('Resync CRD removed and reinstalled');
}

export async function deleteRecords(stage: Stage) {
  const { cluster, estate, random, witness } = stage;
  await leaderCaughtUp(stage);
  const chosen = estate.owners.filter((owner) => random.chance(witness.restingAt(owner) ? 0.2 : 0.8));
  const records = chosen.map((owner) => witness.recordOf(owner)!);
  await Promise.all(records.map((record) => cluster.api.delete({ ...record, ...RESYNC })));
  await recordsReturn(stage, new Set(records.map(({ metadata }) => metadata.uid)));
  records.forEach(() => stage.count('record deleted'));
}

/** Both replicas are then killed, so that the key is really lost. */
export async function deleteKey(stage: Stage) {
  const { cluster, estate, replicas, traffic, witness } = stage;
  traffic.idleWrites = false;
  (await traffic.pause('rested'))();
  const keysOf = (owner: Owner): string[] =>
    witness.recordOf(owner)!.status.references.map(({ digest }) => digest.split('.')[1]);
  const [old] = estate.owners.flatMap(keysOf).filter(Boolean);
  await cluster.api.delete(ref(SECRET, replicas.lease.metadata.namespace, 'gitops-resync-key'));
  await killStandby(stage);
  await killLeaderQuickly(stage);
  await eventually(() => estate.owners.every((owner) => !keysOf(owner).includes(old)), PATIENCE);
  traffic.idleWrites = true;
  stage.count('digest key lost');
}

/** Resolves when the leader has given the watch up. */
export async function stallWatch(stage: Stage) {
  const { proxy } = await stage.replicas.leader();
  const match = { resource: 'secrets', namespace: stage.estate.namespaces[0] };
  // The newest, as the proxy can still hold one of an earlier process.
  const watch = await eventually(() => proxy.watches(match).findLast(({ flowing }) => flowing) ?? null);
  const since = Date.now();
  watch!.stall();
  await watch!.closed;
  stage.timed('stalled watch noticed', since);
  stage.count('watch stalled');
}
