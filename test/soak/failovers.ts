// Incidents that end, freeze or cut off a replica.
import { eventually } from '../support/eventually.ts';
import type { ProxiedRequest } from '../support/faults/fault-rules.ts';
import type { Replica } from '../support/program/replicas.ts';
import { isTrigger } from './bad-network.ts';
import type { Stage } from './stage.ts';

const FAILOVER = { timeout: 120_000 };

/** Starts each replica that has ended. One that was not `meant` to has crashed. */
export async function revive({ replicas, crashes }: Stage, meant?: Replica) {
  for (const replica of replicas.all) {
    if (!replica.process.exit) continue;
    if (replica !== meant) crashes.push(replica.process.tail);
    await replica.start({ waitFor: false });
  }
}

/** Waits until the replica has caches that it could lead with. It may give up on a server that fails at its start. */
export async function awaitReady(replica: Replica) {
  await eventually(async () => {
    if (replica.process.exit?.code === 1 && replica.process.stdout.length === 0) await replica.start();
    return replica.logged('ready');
  }, FAILOVER);
}

async function pair({ replicas }: Stage) {
  await Promise.all(replicas.all.map(awaitReady));
  const leader = await replicas.leader();
  return { leader, standby: replicas.other(leader) };
}

/** Kills at one of the next few writes: before the server has it, or before its answer is back. */
async function killAtWrite({ random, count }: Stage, replica: Replica) {
  let skipped = random.below(6);
  const isDue = (request: ProxiedRequest) =>
    (isTrigger(request) || (request.verb === 'write' && request.resource === 'resyncs')) && skipped-- === 0;
  const sent = random.chance(0.5);
  const lift = replica.proxy.addRule((request) => {
    if (!isDue(request)) return undefined;
    count(`kill ${sent ? 'after' : 'before'} a write to ${isTrigger(request) ? 'an owner' : 'a record'}`);
    if (sent) return { type: 'lose-answer', meanwhile: () => replica.kill() };
    void replica.kill();
    return { type: 'stall' };
  });
  await eventually(() => replica.process.exit !== undefined, { timeout: 10_000 }).catch(() => replica.kill());
  lift();
}

async function takeOver(stage: Stage, gone: Replica, what: string) {
  const since = Date.now();
  const standby = stage.replicas.other(gone);
  await revive(stage, gone);
  await eventually(() => gone.leading || standby.leading, FAILOVER);
  stage.timed(what, since);
}

export async function killLeader(stage: Stage) {
  const { leader } = await pair(stage);
  await killAtWrite(stage, leader);
  stage.count('SIGKILL of the leader');
  await takeOver(stage, leader, 'take-over after SIGKILL');
}

/** Frees the dead leader's Lease, so that many more kills fit into a run. */
export async function killLeaderQuickly(stage: Stage) {
  const { leader, standby } = await pair(stage);
  await killAtWrite(stage, leader);
  stage.count('SIGKILL of the leader');
  if (!standby.leading) await stage.cluster.api.patch(stage.replicas.lease, { spec: { holderIdentity: '' } });
  await revive(stage, leader);
  await stage.replicas.leader();
}

export async function killStandby(stage: Stage) {
  const { standby } = await pair(stage);
  await standby.kill();
  stage.count('SIGKILL of the standby');
  await revive(stage, standby);
}

export async function stopLeader(stage: Stage) {
  const { leader, standby } = await pair(stage);
  const since = Date.now();
  const stopped = leader.stop();
  await eventually(() => standby.leading, FAILOVER);
  stage.timed('hand-over after SIGTERM', since);
  stage.count('SIGTERM of the leader');
  if ((await stopped).code !== 0) stage.crashes.push(leader.process.tail);
  await revive(stage, leader);
}

export async function freezeLeader(stage: Stage) {
  const { leader, standby } = await pair(stage);
  leader.process.signal('SIGSTOP');
  await eventually(() => standby.leading, FAILOVER);
  leader.process.signal('SIGCONT');
  await eventually(() => !leader.leading, FAILOVER);
  stage.count('leader frozen past its Lease');
}

export async function cutOffLeader(stage: Stage) {
  const { leader, standby } = await pair(stage);
  const lift = leader.proxy.addRule(() => ({ type: 'drop' }));
  for (const watch of leader.proxy.watches()) watch.drop();
  await eventually(() => standby.leading, FAILOVER);
  lift();
  stage.count('leader cut off past its Lease');
}
