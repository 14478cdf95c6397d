// What a rotation would do, from the graph as it is before anything changes.
import { sourceKey } from '../../api/keys.ts';
import type { Round } from '../../audit/audit.ts';
import { type GraphNode, titleOfNode } from '../../graph/model.ts';
import { plansFor } from '../../query/rollout-plan.ts';
import type { RolloutWarning } from '../../query/rollout-warnings.ts';
import { abridged } from '../../runtime/abridged.ts';
import { FINDINGS } from '../../verify/finding.ts';
import type { ManualStep, PlanItem, RotationPlan } from './report.ts';
import { isControllerUp } from './restarts.ts';
import { isForceable } from './syncs.ts';
import { placementsIn, reachedBy } from './waves.ts';

export interface PlanOptions {
  named: string[];
  restart: boolean;
  warnings: RolloutWarning[];
}

/** The nodes behind the plan's lists, whose rights are checked. */
export interface Planned {
  plan: RotationPlan;
  syncs: string[];
  restarts: string[];
  /** Why it does not begin even if the provider has changed already. */
  obstacle?: ManualStep;
}

export function planOf(round: Round, { named, restart, warnings }: PlanOptions): Planned {
  const { graph, owners, producers, inspector } = round.estate;
  const placements = placementsIn(round);
  const holders = [...round.estate.sources.values()].filter(({ holdsCredential }) => holdsCredential);
  const linked = graph.below(
    holders.map(({ node }) => node.id),
    ({ knownBy }) => knownBy !== 'value',
  );
  const title = (id: string) => titleOfNode(graph.nodes.get(id) as GraphNode);
  const inOrder = (ids: string[]): PlanItem[] =>
    ids
      .map((id) => ({
        id,
        title: title(id),
        wave: (placements.get(id) ?? reachedBy(id, round, placements)[0])?.wave,
        depth: graph.above([id]).size,
      }))
      .sort(
        (a, b) => (a.wave ?? 1e9) - (b.wave ?? 1e9) || a.depth - b.depth || a.title.localeCompare(b.title),
      )
      .map(({ title, wave }) => ({ title, wave: wave === undefined ? wave : wave + 1 }));
  const having = (role: GraphNode['role']) => [...linked].filter((id) => graph.nodes.get(id)?.role === role);
  const readsSource = (id: string) =>
    graph.edgesTo(id).some(({ type, from }) => type === 'reads' && linked.has(from));

  const syncs = [...producers.keys()].filter((id) => isForceable(id, round, named));
  const untriggered = having('owner').filter((id) => readsSource(id) && !isTriggered(id, round));
  const readers = having('workload').filter(
    (id) => readsSource(id) && !isTriggered(id, round) && round.judged.get(id)?.workload.pods.length,
  );
  const restarts = readers.filter((id) => isRestartable(id, round));
  const needsController = untriggered.length > 0 && !isControllerUp(inspector);
  const obstacles = [
    ...(needsController
      ? [
          {
            title: abridged(untriggered.map(title)),
            message: `Only the controller would redeploy this, and it is ${inspector.installed ? 'not running. Start it' : 'not installed. Install it'} first.`,
          },
        ]
      : []),
    ...unknownPolicies(round).map((name) => ({
      title: `Policy ${JSON.stringify(name)}`,
      message:
        "The records name it, but its waves are not known here, so every wave would go at once. Pass the controller's --config or --policies.",
    })),
  ].map((step) => ({ ...step, refuses: true }));
  const manual: ManualStep[] = [
    ...obstacles,
    ...[...producers.keys()].flatMap((id) =>
      stepForProducer(id, round, named).map((step) => ({ title: title(id), ...step })),
    ),
    ...(needsController ? [] : untriggered).map((id) => ({
      title: title(id),
      message: 'The controller does not track it. Redeploy it yourself, unless its tool does.',
    })),
    ...readers
      .filter((id) => !restart || !restarts.includes(id))
      .map((id) => ({ title: title(id), message: stepForWorkload(id, round) })),
    ...graph.edges
      .filter(({ knownBy, to }) => knownBy === 'value' && !linked.has(to))
      .map(({ to }) => ({
        title: title(to),
        message:
          'It has a value of this source, and nothing links it there. If that is the credential, write the new one into it.',
      })),
    ...round.conclusion.blockers
      .filter(({ reason }) => REFUSING.includes(reason))
      .map(({ title, node, message, remedy = '' }) => ({
        title,
        message: `${node ? message : 'It cannot be looked at.'} ${remedy}`.trim(),
        refuses: true,
      })),
  ];
  const unready = [...round.judged].filter(([, { pods }]) => pods.notReady > 0).map(([id]) => title(id));
  const notReady = {
    reason: 'NotReady',
    message: 'Some pods are not ready now. The rotation ends well only once they are.',
    owners: unready,
  };
  const plan = {
    syncs: inOrder(syncs),
    redeploys: inOrder(
      [...having('owner'), ...having('workload')].filter((id) =>
        readsSource(id) ? isTriggered(id, round) : owners.has(id) && graph.nodes.get(id)?.role === 'owner',
      ),
    ),
    restarts: restart ? inOrder(restarts) : [],
    manual,
    policies: plansFor(
      inspector.owners,
      holders.map(({ source }) => source),
      inspector.clock.now(),
    ),
    warnings: [...warnings, ...(unready.length > 0 ? [notReady] : [])],
  };
  return { plan, syncs, restarts, obstacle: obstacles[0] };
}

/** Without a Lease, the controller's policies are known only if they are passed. */
function unknownPolicies({ estate: { owners, inspector } }: Round): string[] {
  const known = new Set(inspector.rules.rolloutPolicies?.map(({ name }) => name));
  const named = [...owners.values()].flatMap(({ record }) => record?.status.rollout?.policy ?? []);
  return [...new Set(named)].filter((name) => !known.has(name));
}

const REFUSING: string[] = [FINDINGS.notLookedAt, FINDINGS.clusterUnreachable, FINDINGS.nothingReads];

/** The controller follows one of the sources that it reads in the graph. */
function isTriggered(id: string, { estate }: Round): boolean {
  const references = isControllerUp(estate.inspector)
    ? (estate.owners.get(id)?.record?.status.references ?? [])
    : [];
  const read = estate.graph.edgesTo(id).flatMap(({ from }) => estate.sources.get(from) ?? []);
  return read.some(({ source }) =>
    references.some((each) => !each.ignored && sourceKey(each) === sourceKey(source)),
  );
}

function isRestartable(id: string, { judged }: Round): boolean {
  const { live } = judged.get(id)?.workload ?? {};
  return live?.type.ownerKind !== undefined && !live.waitsForPerson;
}

function stepForWorkload(id: string, round: Round): string {
  const { node, reached } = round.judged.get(id)?.workload ?? {};
  if (node?.kind === 'Job') return 'It is a running Job. The rotation waits for it, and never deletes it.';
  if (!isRestartable(id, round))
    return 'Nothing replaces its pods, and they are never deleted. Replace them yourself.';
  return `Nothing restarts it${reached?.renderer ? ', unless its template changes with the value' : ''}. Pass --restart.`;
}

function stepForProducer(id: string, round: Round, named: string[]): Omit<ManualStep, 'title'>[] {
  const { production, credentialKeys } = round.estate.producers.get(id) ?? {};
  if (!production || isForceable(id, round, named) || production.provisions) return [];
  const hasCredential = Boolean(credentialKeys?.size) || production.pushes !== undefined;
  const { unforceable, generates } = production;
  if (unforceable && (hasCredential || generates))
    return [{ message: `${unforceable.message} ${unforceable.remedy ?? ''}`.trim(), refuses: true }];
  if (!hasCredential) return [];
  const why = generates
    ? 'A sync of it makes a new credential, so it is not asked for one'
    : 'It cannot be asked to sync';
  return [{ message: `${why}. The rotation waits for its next sync.` }];
}
