import type { RolloutPolicy } from '../rollout/policy.ts';

/** The settings that govern every owner. Times are milliseconds. */
export interface Settings {
  hold: boolean;
  optIn: boolean;
  allowCrossNamespace: boolean;
  debounce: number;
  maxDelay: number;
  minInterval: number;
  deleteGrace: number;
  /** 0 waits for ever. */
  confirmTimeout: number;
  dryRun: boolean;
  /** `report`, `repair` or `off`. */
  verify: string;
  rolloutPolicies?: RolloutPolicy[];
}
