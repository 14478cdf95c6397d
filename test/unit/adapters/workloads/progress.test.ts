import { expect, test } from 'vitest';
import { updateOf } from '../../../../adapters/workloads/canary.ts';
import { rolloutProgress } from '../../../../adapters/workloads/progress.ts';

/** Every count is that of the pods `old`, and the latest generation is reported as observed. */
function healthyRollout(reason: string, message: string) {
  const counts = { replicas: 2, updatedReplicas: 2, readyReplicas: 2 };
  const conditions = [{ type: 'Progressing', status: 'True', reason, message }];
  return {
    metadata: { name: 'web', generation: 7 },
    status: {
      observedGeneration: '7',
      phase: 'Healthy',
      stableRS: 'old',
      currentPodHash: 'old',
      ...counts,
      conditions,
    },
  };
}

test.each([
  ['NewReplicaSetAvailable', 'ReplicaSet "web-old" has successfully progressed.', 'Complete', undefined],
  ['FoundNewReplicaSet', 'Found new replica set "web-old"', 'Complete', undefined],
  ['NewReplicaSetCreated', 'Created new replica set "web-new"', 'Rolling', 'unobserved'],
  ['FoundNewReplicaSet', 'Found new replica set "web-new"', 'Rolling', 'unobserved'],
  [
    'ReplicaSetCreateError',
    'Failed to create new replica set "web-new": exceeded quota',
    'Rolling',
    'unobserved',
  ],
])('a Healthy Rollout whose condition is %s (%s) is %s', (reason, message, stage, update) => {
  const rollout = healthyRollout(reason, message);
  expect(rolloutProgress(rollout)).toMatchObject({ stage, uniform: stage === 'Complete' });
  expect(updateOf(rollout)?.state).toBe(update);
});
