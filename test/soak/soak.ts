// One run: incidents one after another, then a stretch with no restart in which memory is sampled.
// Changes and network faults go on throughout.
import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../support/checker/random.ts';
import { judge } from '../support/checker/verdict.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startBadNetwork } from './bad-network.ts';
import * as failovers from './failovers.ts';
import { type Sample, sampleMemory } from './memory.ts';
import * as mishaps from './mishaps.ts';
import { setStage, type Stage, type StageOptions } from './stage.ts';

const { revive, awaitReady, ...replicaIncidents } = failovers;
const { stallWatch, ...clusterIncidents } = mishaps;
const INCIDENTS = { ...replicaIncidents, ...clusterIncidents };
const SAMPLES = 24;
const LONGEST_STANDSTILL = 240_000;

export interface Plan extends StageOptions {
  /** The run goes on until at least this many are made. */
  changes: number;
  /** How often each incident happens. `restartApiServer` and `reinstallResyncCrd` need a private cluster. */
  incidents: Partial<Record<keyof typeof INCIDENTS, number>>;
  /** The share of requests that fail. */
  faultShare: number;
  /** The least number of changes over which memory is sampled, while one watch stalls. */
  calmChanges?: number;
  onProgress?(step: string, changes: number): void;
}

export type Result = Awaited<ReturnType<typeof soak>>;

function changesReach({ traffic }: Stage, count: number) {
  return eventually(() => traffic.changes >= count, { timeout: LONGEST_STANDSTILL });
}

async function playIncidents(stage: Stage, plan: Plan) {
  const names = Object.entries(plan.incidents).flatMap(([name, times]) => Array<string>(times).fill(name));
  for (const [index, name] of stage.random.shuffled(names).entries()) {
    plan.onProgress?.(`${index + 1}/${names.length} ${name}`, stage.traffic.changes);
    await changesReach(stage, stage.traffic.changes + 5);
    await revive(stage);
    await INCIDENTS[name](stage);
  }
  await Promise.all(stage.replicas.all.map(awaitReady));
}

async function sampleWhileCalm(stage: Stage, plan: Plan, least: number) {
  const { replicas, traffic } = stage;
  const leader = await replicas.leader();
  const samples = { leader: [] as Sample[], standby: [] as Sample[], changes: 0 };
  const first = traffic.changes;
  samples.changes = Math.max(least, plan.changes - first);
  const stalled = stallWatch(stage);
  for (let step = 1; step <= SAMPLES; step++) {
    await changesReach(stage, first + (samples.changes * step) / SAMPLES);
    samples.leader.push(await sampleMemory(leader));
    samples.standby.push(await sampleMemory(replicas.other(leader)));
    plan.onProgress?.(`memory sample ${step}/${SAMPLES}`, traffic.changes);
  }
  await stalled;
  return samples;
}

async function play(stage: Stage, plan: Plan) {
  await playIncidents(stage, plan);
  const memory = plan.calmChanges ? await sampleWhileCalm(stage, plan, plan.calmChanges) : undefined;
  await changesReach(stage, plan.changes);
  return memory;
}

/** A run that cannot be played to its end is still judged, and `abandoned` says why. */
export async function soak(cluster: Cluster, plan: Plan) {
  const stage = await setStage(cluster, plan);
  const { estate, replicas, traffic, witness, faults, times, crashes } = stage;
  const startedAt = Date.now();
  const proxies = [
    ...replicas.all.map(({ proxy }) => proxy),
    ...(estate.downstream ? [estate.downstream] : []),
  ];
  const mend = startBadNetwork(proxies, new Random(plan.seed, 'network'), plan.faultShare, stage.count);
  try {
    let abandoned: string | undefined;
    const abandon = (error: Error) => void (abandoned ??= error.stack);
    const writing = traffic.run().catch(abandon);
    const memory = await play(stage, plan).catch(abandon);
    traffic.stop();
    mend();
    await writing;
    await revive(stage);
    // A repeated trigger could come after the records rest.
    while (Date.now() - witness.lastNewsAt < 1000 && !abandoned) await sleep(200);
    await Promise.all(replicas.all.map((replica) => replica.stop()));
    await witness.caughtUp();
    const verdict = judge(estate.owners, witness.facts, cluster.requests({ user: stage.user.name }));
    const logs = replicas.all.map((replica) => replica.logs);
    const seconds = (Date.now() - startedAt) / 1000;
    const sizes = { owners: estate.owners.length, seconds, latencies: traffic.latencies };
    return { ...sizes, verdict, faults, times, memory, crashes, abandoned, logs, facts: witness.facts };
  } finally {
    mend();
    await stage.stop();
  }
}
