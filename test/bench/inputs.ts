// Inputs that could cost far more than they should: many name patterns, and a huge config file.
import { setTimeout as sleep } from 'node:timers/promises';
import { secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT, workload } from '../support/cluster/workloads.ts';
import { runProgram } from '../support/program/program.ts';
import { launch, settled, times, withCluster } from './load.ts';
import { amount, cpuSeconds, row, seconds } from './measure.ts';

const WORKLOADS = 3000;
const SECRETS = 5000;
const SAMPLES = 10;
const KEYS = 90_000;

async function timeCommand(figure, limit, args, env, expectedCode) {
  let result;
  const time = await seconds(async () => (result = await runProgram(args, env)));
  if (result.code !== expectedCode) throw new Error(`${args[0]} ended with ${result.code}: ${result.stderr}`);
  row(figure, amount(time, 's'), '', `under ${limit} s`, time < limit);
}

export function inputs() {
  return withCluster(async ({ cluster, api }) => {
    const namespace = await cluster.namespace('patterns');
    await times(SECRETS, (i) => api.create(secret(namespace, `team-${i}-db`, { value: 'a' })));
    await times(WORKLOADS, (i) => {
      // Each has a pattern of its own, and half of them start with a wildcard.
      const annotations = {
        'secret.reloader.stakater.com/reload': i % 2 ? `team-${i}-.*` : `.*-${i}-(db|cache)`,
      };
      return api.create(workload(DEPLOYMENT, namespace, `app-${i}`, { annotations }));
    });
    const controller = await launch(cluster, WORKLOADS, ['--workloads']);
    const costs = [];
    await sleep(10_000);
    for (let sample = 0; sample < SAMPLES; sample++) {
      const before = cpuSeconds(controller.process.pid);
      await api.create(secret(namespace, `unmatched-${sample}`, { value: 'a' }));
      await sleep(1000);
      await settled(controller, WORKLOADS);
      costs.push(cpuSeconds(controller.process.pid) - before);
    }
    const worst = Math.max(...costs);
    row('CPU for a new Secret, 3,000 name patterns', `${worst.toFixed(2)} s`, '', 'under 1 s', worst < 1);
    const env = { KUBECONFIG: cluster.kubeconfig(cluster.info, namespace) };
    await timeCommand('`why`, 3,000 name patterns', 5, ['why', 'secret/team-1-db', '--workloads'], env, 0);
    await controller.stop();

    const config = cluster.writeFile('config', Array.from({ length: KEYS }, (_, i) => `k${i}: 1`).join('\n'));
    await timeCommand('Refusal of a config file with 90,000 keys', 2, ['status', '--config', config], env, 1);
  });
}
