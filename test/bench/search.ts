// `audit --old-value` in a large cluster, against kubectl fetching the same objects.
import { randomBytes } from 'node:crypto';
import { binary } from '../support/cluster/binaries.ts';
import { secret } from '../support/cluster/objects.ts';
import { programPath } from '../support/program/program.ts';
import { KIB, text, times, withCluster } from './load.ts';
import { amount, measure, median, ratio, row } from './measure.ts';

const SECRETS = 10_000;
const PODS = 5000;
const BYTES = 20 * KIB;
const RUNS = 3;
const OLD = `old+${text(20)}/!`;

const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join('\n');

/** Settings, certificates and a key store: words, base64 and bytes each take another path through the search. */
const CONTENTS = [
  () => lines(400, (n) => `service_${n}.connection.endpoint: https://backend-${text(8)}.example.com/api`),
  () => randomBytes(BYTES).toString('base64').replace(/.{64}/g, '$&\n'),
  () => randomBytes(BYTES),
];

function pod(namespace, i, value = text(32)) {
  const env = Array.from({ length: 10 }, (_, n) => ({ name: `SETTING_${n}`, value: n ? text(16) : value }));
  const containers = [{ name: 'app', image: 'registry.example.com/team/app:1.2.3', env }];
  return { apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name: `pod-${i}` }, spec: { containers } };
}

export function search() {
  return withCluster(async ({ cluster, api, namespaceOf }) => {
    await times(SECRETS, (i) => {
      const content = Buffer.from(CONTENTS[i % CONTENTS.length]()).subarray(0, BYTES);
      return api.create({
        ...secret(namespaceOf(i), `other-${i}`, {}),
        data: { content: content.toString('base64') },
      });
    });
    await times(PODS, (i) => api.create(pod(namespaceOf(i), i, i === PODS - 1 ? OLD : undefined)));
    await api.create(secret(namespaceOf(0), 'db', { password: `new+${text(20)}/!` }));
    await api.create(secret(namespaceOf(7), 'copy', { url: `postgres://app:${encodeURIComponent(OLD)}@db` }));

    const env = { KUBECONFIG: cluster.kubeconfig() };
    const args = ['audit', 'secret/db', '-n', namespaceOf(0), '--old-value', cluster.writeFile('old', OLD)];
    const runs = [];
    for (let run = 0; run < RUNS; run++) {
      const result = await measure(process.execPath, [programPath(), ...args], env, 2);
      const missed = ['copy', `pod-${PODS - 1}`].find((name) => !result.stdout.join().includes(name));
      if (missed) throw new Error(`The search did not find ${missed}`);
      runs.push(result);
    }
    const everything = 'exec "$0" get secrets,configmaps,pods -A -o json >/dev/null';
    const kubectl = await measure('/bin/sh', ['-c', everything, binary('kubectl')], env);
    const [time, peak] = [median(runs.map((run) => run.time)), Math.max(...runs.map((run) => run.peak))];
    const figure = '`audit --old-value`, 10,000 Secrets and 5,000 pods';
    const measured = `${amount(time, 's')} (${ratio(time, kubectl.time)})`;
    row(figure, measured, `kubectl: ${amount(kubectl.time, 's')}`, '0.25x', time <= kubectl.time / 4);
    row(
      `${figure}: peak RSS`,
      amount(peak, 'MB'),
      `kubectl: ${amount(kubectl.peak, 'MB')}`,
      '256 MB',
      peak <= 256,
    );
  });
}
