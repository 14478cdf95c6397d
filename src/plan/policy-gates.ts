// The gates of an owner's policy, in the order in which they are passed, and what its record says at each.
import { REASONS } from '../api/reasons.ts';
import { type ResyncStatus, type StoredRequest, timestamp, type Turn } from '../api/resync.ts';
import type { Waiter } from '../rollout/member.ts';
import type { RolloutPolicy } from '../rollout/policy.ts';
import type { Obstacle, Pass, Rollout } from '../rollout/rollout.ts';
import type { Waiting } from '../rollout/wait-queues.ts';
import { badValuesIn } from './bad-values.ts';
import { causeOf, type Gate } from './gates.ts';

const MOST_NAMED = 3;
const APPROVE = 'run "gitops-resync approve"';

/** An owner's undelivered change of one source. */
export interface Wait {
  rollout: Rollout;
  waiter: Waiter;
}

export interface Gated {
  gate: Gate;
  behind?: Waiting['behind'];
  /** What an approval at this moment lets it past, besides what every approval does. */
  pass?: Pass;
  halt?: { source: string; by: Turn['haltedBy'] };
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

export function unplacedGate(request: StoredRequest): Gate {
  const message = `${causeOf(request)}. Its wave cannot be told until every kind of owner has been listed: see the controller's /readyz.`;
  return pending(REASONS.awaitingWave, message);
}

export function policyGate(
  { references }: ResyncStatus,
  request: StoredRequest,
  { policy, waits }: { policy: RolloutPolicy; waits: Wait[] },
  now: number,
): Gated | undefined {
  const cause = causeOf(request);
  const bad = request.approval ? undefined : badValuesIn(references);
  if (bad) return { gate: blocked(bad.reason, `${bad.message}, or ${APPROVE} to deliver it as it is.`) };
  const halted = haltGate(cause, waits);
  if (halted) return halted;
  if (policy.approval && !request.approval)
    return {
      gate: blocked(
        REASONS.awaitingApproval,
        `${cause}. Policy ${policy.name} needs an approval: ${APPROVE}.`,
      ),
    };
  return windowGate(cause, request, policy, now) ?? waveGate(cause, waits, now);
}

function haltGate(cause: string, waits: Wait[]): Gated | undefined {
  for (const { rollout, waiter } of waits) {
    const obstacle = rollout.haltOf(waiter);
    if (obstacle?.type !== 'halted') continue;
    const { halt } = obstacle;
    const fate =
      halt.reason === REASONS.unhealthy
        ? 'has not stayed healthy with it'
        : `failed with it (${halt.reason})`;
    const message = `${cause}. The rollout of policy ${rollout.policy.name} is halted, because ${halt.name} ${fate}. Correct or undo the change, or ${APPROVE} to go on.`;
    return {
      gate: blocked(REASONS.rolloutHalted, message),
      behind: { rollout, obstacle },
      halt: { source: rollout.source, by: halt },
    };
  }
  return undefined;
}

function windowGate(
  cause: string,
  request: StoredRequest,
  policy: RolloutPolicy,
  now: number,
): Gated | undefined {
  const { open, opens, until } = policy.schedule.at(now);
  if (open || request.approval?.passes.includes('window')) return undefined;
  const known = Number.isFinite(until) ? until : undefined;
  const next = known
    ? `${opens ? 'The next one opens at' : 'None opens before'} ${clockTime(known)}`
    : 'None will open';
  const message = `${cause}. Policy ${policy.name} has no window open. ${next}.`;
  return { gate: pending(REASONS.outsideWindow, message, known) };
}

function waveGate(cause: string, waits: Wait[], now: number): Gated | undefined {
  const found = waits.flatMap((wait) => {
    const obstacle = wait.rollout.obstacleOf(wait.waiter, now);
    return obstacle ? [{ ...wait, obstacle }] : [];
  });
  // A slot is offered to those who are next, so nobody queues for one while something else is in the way.
  const first = found.find(({ obstacle }) => obstacle.type !== 'slot') ?? found[0];
  if (!first) return undefined;
  const { rollout, obstacle } = first;
  return { ...explain(`${cause}. ${ruleOf(first)}`, obstacle), behind: { rollout, obstacle } };
}

/** It is true for as long as the owner waits, so that its record is not written again at every step of the rollout. */
function ruleOf({ rollout, waiter: { wave } }: Wait): string {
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
  return `It is in wave ${wave + 1} of policy ${rollout.policy.name}, and waits for ${rules.filter(Boolean).join(', and for ')}.`;
}

function explain(rule: string, obstacle: Obstacle): Pick<Gated, 'gate' | 'pass'> {
  const doubt = (why: string) => ({
    gate: blocked(REASONS.awaitingApproval, `${rule} ${why} To go on all the same, ${APPROVE}.`),
    pass: 'canary' as const,
  });
  switch (obstacle.type) {
    case 'skew': {
      const message = `${rule} An earlier wave's copy of the source, in another cluster, has until ${clockTime(obstacle.until)} to change.`;
      return { gate: pending(REASONS.awaitingWave, message, obstacle.until), pass: 'skew' };
    }
    case 'unhealthy':
      return doubt(`${obstacle.member.name} has turned unhealthy since its soak.`);
    case 'untried':
      return doubt(
        `The change has been tried only where it shows nothing: ${obstacle.member.name} was unhealthy before.`,
      );
    default:
      if (obstacle.type === 'lagging' && obstacle.member.stuck)
        return doubt(`The sources of ${obstacle.member.name} cannot be followed.`);
      return { gate: pending(REASONS.awaitingWave, rule) };
  }
}
