// Restarts the workloads that nothing else would, each once.
import { sourceKey } from '../../api/keys.ts';
import { timestamp } from '../../api/resync.ts';
import type { Round } from '../../audit/audit.ts';
import type { JudgedWorkload } from '../../audit/workloads.ts';
import { titleOfNode } from '../../graph/model.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import type { Owner } from '../../inspect/owner.ts';
import { isTroubled, isUnderWay } from '../../inspect/progress.ts';
import { ApiError } from '../../kube/errors.ts';
import { pathOf } from '../../kube/resources.ts';
import { slotsOf } from '../../rollout/policy.ts';
import { SECOND } from '../../verify/last-write.ts';
import { ownPlacement, type Waves } from './waves.ts';

const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** One that holds no Lease shows only in its records. */
export function isControllerUp({ presence, owners }: Inspector): boolean {
  return (
    presence.state === 'Running' || (presence.state === 'Unknown' && owners.some(({ record }) => record))
  );
}

/** Whether its record has the present version of each source that it follows in the graph. */
export async function hasSeenSources(id: string, { estate }: Round): Promise<boolean> {
  const references = estate.owners.get(id)?.record?.status.references ?? [];
  const sources = estate.graph.edgesTo(id).flatMap(({ from }) => estate.sources.get(from) ?? []);
  const seen = sources.map(async ({ cluster, source }) => {
    const stored = references.find((each) => sourceKey(each) === sourceKey(source));
    const live = await cluster.source(source).catch(() => undefined);
    return !stored || stored.resourceVersion === (live?.resourceVersion ?? '');
  });
  return (await Promise.all(seen)).every(Boolean);
}

/** Whether the controller has yet to act on one of its sources, or is acting. */
export async function awaitsController(id: string, round: Round): Promise<boolean> {
  const owner = round.estate.owners.get(id);
  if (!owner?.record || !isControllerUp(round.estate.inspector)) return false;
  return isUnderWay(owner) || isTroubled(owner) || !(await hasSeenSources(id, round));
}

export interface RestartOptions {
  /** Passes a policy's approval and its windows. */
  now: boolean;
  say: (message: string) => void;
}

export class Restarts {
  /** A sentence on the first restart that was refused. */
  failure: string | undefined;
  readonly #options: RestartOptions;
  readonly #done = new Set<string>();
  /** Those whose sources are new and whose wave has come, as of the last round. */
  #due = new Set<string>();

  constructor(options: RestartOptions) {
    this.#options = options;
  }

  /** Whether it will be restarted without anything else having to pass first. */
  mayRestart(id: string): boolean {
    return this.#due.has(id);
  }

  /** Gives the milliseconds after which one that it has put off can go. */
  async advance(round: Round, waves: Waves, isNew: (id: string) => boolean): Promise<number> {
    const { clock } = round.estate.inspector;
    const all = [...round.judged.values()];
    const waveOf = ({ workload }: JudgedWorkload) => waves.placements.get(workload.node.id);
    const busy = all.filter(({ next, pods }) => next === 'rollout' || pods.notReady > 0);
    const [chosen, pauses] = [[] as JudgedWorkload[], [Infinity]];
    this.#due = new Set();
    for (const judged of all.filter(
      ({ next, workload }) => next === 'restart' && !this.#done.has(workload.node.id),
    )) {
      const { node } = judged.workload;
      const placement = waveOf(judged);
      if (
        !isNew(node.id) ||
        !waves.allows(placement ? [placement] : []) ||
        (await awaitsController(node.id, round))
      )
        continue;
      this.#due.add(node.id);
      const obstacle = this.#obstacleOf(node.id, round);
      if (obstacle) this.#options.say(`The restart of ${titleOfNode(node)} waits for ${obstacle}.`);
      const isPeer = (other: JudgedWorkload) =>
        waveOf(other)?.policy === placement?.policy && waveOf(other)?.wave === placement?.wave;
      const wave = placement?.policy.waves[placement.wave];
      if (
        obstacle ||
        (wave && [...busy, ...chosen].filter(isPeer).length >= slotsOf(wave, all.filter(isPeer).length))
      )
        continue;
      // A later audit cannot tell the order of a write and a pod that are of the same second.
      const pause = (await lastWriteBefore(node.id, round)) + SECOND - clock.now();
      if (pause > 0 && pause <= SECOND) pauses.push(pause);
      else chosen.push(judged);
    }
    await Promise.all(chosen.map((judged) => this.#restart(judged, clock.now())));
    return Math.min(...pauses);
  }

  #obstacleOf(id: string, round: Round): string | undefined {
    const { inspector, graph, owners } = round.estate;
    const chain = [...graph.above([id])].flatMap((each) => owners.get(each) ?? []);
    if (inspector.rules.hold || chain.some(({ tracking }) => tracking?.settings.hold))
      return 'a hold to be lifted';
    // A release above it has passed the approval and the window already.
    const { policy } = ownPlacement(id, round) ?? {};
    if (
      !policy ||
      this.#options.now ||
      chain.some((owner) => owner !== owners.get(id) && owner.tracking?.placement)
    )
      return undefined;
    if (!policy.schedule.at(inspector.clock.now()).open)
      return `a window of policy ${policy.name}, or for --now`;
    const isPast = ({ tracking, record }: Owner) =>
      tracking?.placement?.policy === policy && record?.status.phase === 'Current';
    const wasApproved = [...owners.values()].some(isPast);
    return policy.approval && !wasApproved
      ? `the approval that policy ${policy.name} asks for, or for --now`
      : undefined;
  }

  async #restart({ workload: { node, live, cluster } }: JudgedWorkload, now: number): Promise<void> {
    if (!live) return;
    const field = live.type.ownerKind?.restartField;
    // Its controller spares a pod that was created in the second given.
    const spec = field
      ? { [field]: timestamp(Math.ceil(now / SECOND) * SECOND).replace('.000', '') }
      : { template: { metadata: { annotations: { [RESTARTED_AT]: timestamp(now) } } } };
    const patch = { metadata: { resourceVersion: live.resourceVersion }, spec };
    try {
      await cluster.connection.client.patch(pathOf(live.type.api, node.namespace, node.name), 'merge', patch);
      this.#done.add(node.id);
      this.#options.say(`Restarted ${titleOfNode(node)}.`);
    } catch (error) {
      // If the write was made after all, the next round finds a rollout under way, and repeats nothing.
      const isRefused = error instanceof ApiError && error.rejected && ![404, 409, 429].includes(error.code);
      // An admission webhook's message can quote the pod's spec.
      if (isRefused)
        this.failure ??= `The API server refused the restart of ${titleOfNode(node)} with status ${error.code}.`;
    }
  }
}

async function lastWriteBefore(id: string, { estate }: Round): Promise<number> {
  const sources = estate.graph.edgesTo(id).flatMap(({ from }) => estate.sources.get(from) ?? []);
  const versions = await Promise.all(sources.map(({ cluster, source }) => cluster.source(source)));
  return Math.max(...versions.map((version) => version?.at ?? -Infinity));
}
