import type { Plan } from './soak.ts';

/** 50 kills: losing the key takes two. */
export const FULL: Plan = {
  seed: 1,
  copies: 8,
  perSecond: 10,
  changes: 5000,
  // V8 compiles about a megabyte of code in a leader's first 2,000 changes, which is no leak.
  calmChanges: 6000,
  faultShare: 0.03,
  incidents: {
    killLeader: 6,
    killLeaderQuickly: 34,
    killStandby: 8,
    deleteKey: 1,
    stopLeader: 5,
    freezeLeader: 1,
    cutOffLeader: 1,
    restartApiServer: 1,
    rotateToken: 3,
    revokeNamespace: 3,
    reinstallOwnerCrds: 1,
    reinstallResyncCrd: 1,
    deleteRecords: 3,
  },
};

/** Leaves out what waits for a Lease, and what others on the same API server would notice. */
export const SHORT: Plan = {
  seed: 1,
  copies: 1,
  perSecond: 10,
  changes: 150,
  faultShare: 0.03,
  incidents: { killLeaderQuickly: 3, deleteKey: 1, stopLeader: 1, revokeNamespace: 1, deleteRecords: 1 },
};
