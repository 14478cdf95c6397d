import { expect, test } from 'vitest';
import { isPodOf } from '../../../../adapters/workloads/pod-status.ts';

const LONG = 'a'.repeat(52);

test.each([
  ['Deployment', 'web', 'web-5d8f7c9b64-x7k2p', true],
  ['Deployment', 'web', 'web-migrate-x7k2p', false],
  ['Deployment', 'web', 'web-db-x7k2p', false],
  ['Deployment', 'web', 'web-29871360-x7k2p', false],
  ['Deployment', 'web', 'web-x7k2p', false],
  ['Deployment', 'web', 'web-0', false],
  ['Deployment', 'web', 'web-api-5d8f7c9b64-x7k2p', false],
  ['Deployment', LONG, `${LONG}-5d8f7x7k2p`, true],
  ['Deployment', LONG, `${LONG}-migrax7k2p`, false],
  ['Deployment', LONG + LONG, `${'a'.repeat(58)}x7k2p`, true],
  ['Rollout', 'web', 'web-5d8f7c9b6-x7k2p', true],
  ['StatefulSet', 'web', 'web-12', true],
  ['StatefulSet', 'web', 'web-x7k2p', false],
  ['DaemonSet', 'web', 'web-x7k2p', true],
  ['DaemonSet', 'web', 'web-debug1', false],
  ['DaemonSet', 'web', 'web-0', false],
])('%s %s and pod %s', (kind, name, pod, expected) => {
  expect(isPodOf({ name, type: { kind } }, pod)).toBe(expected);
});
