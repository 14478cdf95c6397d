// The gates that put an owner in order with others or wait for a person, and what its record says at each.
import { nameOf, type Resource } from '../../adapter.ts';
import { approvalOf } from '../../api/approval.ts';
import { sourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import { type ResyncStatus, type StoredRequest, timestamp } from '../../api/resync.ts';
import { isUndelivered } from '../../api/stored-reference.ts';
import { lackOfEvidence, type Wait, waitsOfEntry } from '../../rollout/evidence.ts';
import { type Obstacle, passes } from '../../rollout/rollout.ts';
import type { Gate } from '../action.ts';
import { causeOf } from '../changes/request.ts';
import { badValuesIn } from './bad-values.ts';
import type { Place } from './order.ts';

const MOST_NAMED = 3;
const APPROVE = 'run "gitops-resync approve"';

export interface OrderGateInput extends Place {
  dependencies: { awaited?: Resource };
  status: ResyncStatus;
  request: StoredRequest;
  /** Bad values are kept back. */
  checksValues?: boolean;
  now: number;
}

function blocked(reason: string, message: string): Gate {
  return { phase: 'Blocked', reason, message, stage: 'gated', holds: true };
}

function pending(reason: string, message: string, until?: number): Gate {
  return { phase: 'Pending', reason, message, stage: 'gated', holds: true, until };
}

function clockTime(milliseconds: number): string {
  return timestamp(milliseconds).replace(/\.\d+Z$/, 'Z');
}

export function unplacedGate({ underPolicy, isPlaced, request }: OrderGateInput): Gate | undefined {
  if (!underPolicy || isPlaced) return undefined;
  const message = `${causeOf(request)}. Its wave cannot be told until every kind of owner has been listed: see the controller's /readyz.`;
  return { ...pending(REASONS.awaitingWave, message), routine: true };
}

export function badValuesGate({
  status,
  checksValues,
  underPolicy,
  approvedAbove,
}: OrderGateInput): Gate | undefined {
  const isApprovedFor = (source: string) => approvedAbove.includes(source) || approvalOf(status, source);
  const unapproved = status.references.filter(
    (each) => isUndelivered(each) && !isApprovedFor(sourceKey(each)),
  );
  const bad = checksValues ? badValuesIn(unapproved, underPolicy) : undefined;
  return bad && blocked(bad.reason, `${bad.message}, or ${APPROVE} to deliver it as it is.`);
}

export function haltGate({ request, waits }: OrderGateInput): Gate | undefined {
  for (const { rollout, waiter } of waits) {
    const [obstacle] = rollout.haltsOf(waiter);
    if (!obstacle) continue;
    const { halt } = obstacle;
    const fate =
      halt.reason === REASONS.unhealthy
        ? 'has not stayed healthy with it'
        : `failed with it (${halt.reason})`;
    const message = `${causeOf(request)}. The rollout of policy ${rollout.policy.name} is halted, because ${halt.name} ${fate}. Correct or undo the change, or ${APPROVE} to go on.`;
    return {
      ...blocked(REASONS.rolloutHalted, message),
      behind: { rollout, obstacle },
    };
  }
  return undefined;
}

export function approvalGate({ waits, request }: OrderGateInput): Gate | undefined {
  const policy = waits.find(({ rollout, waiter }) => rollout.policy.approval && !waiter.approval)?.rollout
    .policy;
  if (!policy) return undefined;
  return blocked(
    REASONS.awaitingApproval,
    `${causeOf(request)}. Policy ${policy.name} needs an approval: ${APPROVE}.`,
  );
}

export function windowGate({ waits, request, now }: OrderGateInput): Gate | undefined {
  const policies = new Set(
    waits.filter(({ waiter }) => !passes(waiter, 'window')).map(({ rollout }) => rollout.policy),
  );
  const policy = [...policies].find(({ schedule }) => !schedule.at(now).open);
  if (!policy) return undefined;
  const { opens, until } = policy.schedule.at(now);
  const known = Number.isFinite(until) ? until : undefined;
  const next = known
    ? `${opens ? 'The next one opens at' : 'None opens before'} ${clockTime(known)}`
    : 'None will open';
  const message = `${causeOf(request)}. Policy ${policy.name} has no window open. ${next}.`;
  return pending(REASONS.outsideWindow, message, known);
}

export function waveGate({ request, waits, now }: OrderGateInput): Gate | undefined {
  return firstObstacle(request, waits, ({ rollout, waiter, waited }) =>
    rollout.obstacleOf(waiter, now, waited),
  );
}

export function evidenceGate({ request, waits, populationOf }: OrderGateInput): Gate | undefined {
  return firstObstacle(request, waits, (wait) => {
    const { policy } = wait.rollout;
    return lackOfEvidence(
      waitsOfEntry(waits, wait.waiter.entry),
      wait,
      (wave) => populationOf({ policy, wave }) === 0,
    );
  });
}

export function rendererGate({ request, awaitedRenderer }: OrderGateInput): Gate | undefined {
  if (!awaitedRenderer) return undefined;
  const message = `${causeOf(request)}. It goes with ${awaitedRenderer}, which has yet to deploy a newer change.`;
  return { ...pending(REASONS.awaitingWave, message), routine: true };
}

export function dependencyGate({ request, dependencies: { awaited } }: OrderGateInput): Gate | undefined {
  if (!awaited) return undefined;
  const message = `${causeOf(request)}. It depends on ${nameOf(awaited)}, which has yet to confirm the same change.`;
  return { ...pending(REASONS.awaitingDependency, message), routine: true };
}

export function slotGate({ request, waits }: OrderGateInput): Gate | undefined {
  return firstObstacle(request, waits, ({ rollout, waiter, inherited }) =>
    inherited || rollout.hasSlotFor(waiter) ? undefined : { type: 'slot' },
  );
}

function firstObstacle(
  request: StoredRequest,
  waits: Wait[],
  obstacleOf: (wait: Wait) => Obstacle | undefined,
): Gate | undefined {
  for (const wait of waits) {
    const obstacle = obstacleOf(wait);
    if (obstacle)
      return {
        ...explain(`${causeOf(request)}. ${ruleOf(wait)}`, obstacle),
        behind: { rollout: wait.rollout, obstacle },
      };
  }
  return undefined;
}

/** It is true for as long as the owner waits, so that its record is not written again at every step of the rollout. */
function ruleOf({ rollout, waiter: { wave, name: root }, inherited }: Wait): string {
  const earlier = rollout.waves.slice(0, wave);
  const count = earlier.reduce((sum, { size }) => sum + size, 0);
  const names =
    count > MOST_NAMED
      ? [`${count} owners`]
      : earlier.flatMap((each) => [...each.members()].map(({ name }) => name)).sort();
  const waves = wave === 1 ? 'wave 1' : `waves 1 to ${wave}`;
  const slots = rollout.slots(wave);
  const rules = [
    count > 0 && `${waves} (${names.join(', ')}) to be deployed, healthy and soaked`,
    Number.isFinite(slots) && `its turn, as ${slots} of its wave may be under way at once`,
  ];
  const waitsFor = rules.some(Boolean) ? `, and waits for ${rules.filter(Boolean).join(', and for ')}` : '';
  return `It ${inherited ? `goes with ${root}` : 'is'} in wave ${wave + 1} of policy ${rollout.policy.name}${waitsFor}.`;
}

function explain(rule: string, obstacle: Obstacle): Gate {
  const doubt = (why: string) => ({
    ...blocked(REASONS.awaitingApproval, `${rule} ${why} To go on all the same, ${APPROVE}.`),
    pass: 'canary' as const,
  });
  switch (obstacle.type) {
    case 'skew': {
      const message = `${rule} An earlier wave's copy of the source, or its source of the same credential, has until ${clockTime(obstacle.until)} to change.`;
      return { ...pending(REASONS.awaitingWave, message, obstacle.until), routine: true, pass: 'skew' };
    }
    case 'unhealthy':
      return doubt(`${obstacle.member.name} has turned unhealthy since its soak.`);
    case 'diverged':
      return {
        ...doubt(
          `The copy that ${obstacle.member.name} reads was the same as its own, and has not got this content.`,
        ),
        pass: 'skew',
      };
    case 'untried': {
      const { name, entry } = obstacle.member;
      return doubt(
        entry?.unproven
          ? `The deploy of ${name} proves nothing. ${entry.unproven}`
          : `The change has been tried only where it shows nothing: ${name} was unhealthy before.`,
      );
    }
    case 'gone':
      return doubt(
        `No owner in wave ${obstacle.wave + 1} has passed with the change: those that had it have gone or are new.`,
      );
    case 'empty':
      return doubt(
        `The selector of wave ${obstacle.wave + 1} matches no tracked owner at all. Correct it, or the labels.`,
      );
    default:
      if (obstacle.type === 'lagging' && obstacle.member.stuck)
        return doubt(`The sources of ${obstacle.member.name} cannot be followed.`);
      return { ...pending(REASONS.awaitingWave, rule), routine: true };
  }
}
