// A rotation as `-o json` prints it. It holds no value, and no hash of one.
import type { AuditReport } from '../../audit/report.ts';
import type { RolloutPlan } from '../../query/rollout-plan.ts';
import type { RolloutWarning } from '../../query/rollout-warnings.ts';

export type RotationStep = 'map' | 'command' | 'sync' | 'deliver' | 'prove';

export interface RotationEvent {
  at: string;
  step: RotationStep;
  message: string;
  /** One object has got the new content. There is such an event for every object. */
  routine?: boolean;
}

export interface PlanItem {
  title: string;
  /** Under a policy, counted from 1. */
  wave?: number;
}

export interface ManualStep {
  title: string;
  message: string;
  /** The rotation cannot end well unless this is settled first, so it does not begin. */
  refuses?: boolean;
}

/** Each list is in the order in which it is worked off. */
export interface RotationPlan {
  syncs: PlanItem[];
  redeploys: PlanItem[];
  restarts: PlanItem[];
  manual: ManualStep[];
  policies: RolloutPlan[];
  warnings: RolloutWarning[];
}

/** Only `revocable` is an all-clear. */
export type RotationResult = 'revocable' | 'failed' | 'unchanged' | 'unproven' | 'interrupted' | 'planned';

export interface Ending {
  result: RotationResult;
  summary: string;
}

export interface RotationReport extends Ending {
  source: string;
  startedAt: string;
  endedAt: string;
  /** The user's command has ended well, or there was none. */
  commandDone: boolean;
  changedKeys: string[];
  plan: RotationPlan;
  events: RotationEvent[];
  /** The last look at the cluster. */
  audit: AuditReport;
}
