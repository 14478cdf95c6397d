import { expect, test } from 'vitest';
import { execCredential } from '../../../src/kube/config/exec-plugin.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { unattendedHost } from '../../../src/manager/setup.ts';
import { kubeconfigOf } from '../../support/cluster/cluster.ts';
import { temporaryFolder } from '../../support/program/processes.ts';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const call = (script: string, timeout?: number) => ({
  exec: { command: process.execPath, args: ['-e', script] },
  cluster: {},
  timeout,
});

test('a plugin runs again only once its credential has expired or was refused', async () => {
  const status = `{ token: String(process.pid), expirationTimestamp: '2030-01-01T00:00:00Z' }`;
  const plugin = call(`console.log(JSON.stringify({ status: ${status} }))`);
  const at = (time: string) => execCredential(plugin, { ...systemClock, now: () => Date.parse(time) });
  const [first, together] = await Promise.all([at('2029-01-01'), at('2029-01-01')]);
  const later = await at('2029-12-31');
  first.discard();
  const renewed = await at('2029-12-31');
  // A request that was under way with the first is refused too.
  first.discard();
  const tokens = [first, together, later, renewed, await at('2029-12-31'), await at('2030-01-01')].map(
    ({ token }) => token,
  );
  expect(tokens.map((token) => tokens.indexOf(token))).toEqual([0, 0, 0, 3, 3, 5]);
});

test("a plugin that hangs is ended at the controller's time limit", async () => {
  const file = join(temporaryFolder('exec'), 'kubeconfig');
  writeFileSync(file, JSON.stringify(kubeconfigOf({ server: 'https://127.0.0.1:1', ca: '', token: '' })));
  const plugin = call('setInterval(() => {}, 1000)', unattendedHost.loadKubeconfig(file).execTimeout);
  const hasty = { ...systemClock, setTimer: (_: number, fire: () => void) => systemClock.setTimer(0, fire) };
  await expect(execCredential(plugin, hasty)).rejects.toThrow('did not finish in 30s');
});
