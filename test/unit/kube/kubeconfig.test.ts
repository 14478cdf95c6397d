import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { loadKubeconfig } from '../../../src/kube/config/kubeconfig.ts';
import { temporaryFolder } from '../../support/program/processes.ts';

beforeEach(() => {
  const pod = { HOME: temporaryFolder('home'), KUBECONFIG: '', KUBERNETES_SERVICE_HOST: '::1' };
  for (const [name, value] of Object.entries(pod)) vi.stubEnv(name, value);
});
afterEach(() => void vi.unstubAllEnvs());

test('a pod without a kubeconfig uses its own cluster', () => {
  expect(loadKubeconfig().server.origin).toBe('https://[::1]');
});

test('there, a context is an error, as it names another cluster', () => {
  expect(() => loadKubeconfig(undefined, 'production')).toThrow(/no kubeconfig.*no context "production"/);
});
