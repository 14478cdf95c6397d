// `audit` on many releases, against a process that only fetches the same objects.
import { join } from 'node:path';
import { ref } from '../support/cluster/api.ts';
import { SECRET, secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT, envFrom, workload } from '../support/cluster/workloads.ts';
import { programPath } from '../support/program/program.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { releaseSecret } from '../support/stand-ins/helm-storage.ts';
import { kubeTime } from '../support/time.ts';
import { KIB, text, times, withCluster } from './load.ts';
import { amount, measure, median, ratio, row, TENFOLD } from './measure.ts';

const RELEASES = 2000;
const RUNS = 3;

/** A chart's templates: they pack to 50 KiB as Helm stores them, and unpack to five times that. */
const TEMPLATES = Array.from({ length: 64 }, () => text(KIB).repeat(4)).join('');

async function addRelease({ api, namespaceOf }, i) {
  const [namespace, name, password] = [namespaceOf(i), `release-${i}`, text(32)];
  const source = await api.create(
    secret(namespace, `values-${i}`, { 'values.yaml': `db:\n  password: p${password}\n` }),
  );
  const rendered = { ...ref(SECRET, namespace, name), stringData: { password } };
  const objects = [
    rendered,
    workload(DEPLOYMENT, namespace, name, { reads: [envFrom(rendered)], annotations: {} }),
  ];
  const values = { db: { password: `p${password}` } };
  await api.create(releaseSecret({ namespace, name, revision: 1, values, objects, padding: TEMPLATES }));
  const latest = {
    name,
    namespace,
    version: 1,
    status: 'deployed',
    firstDeployed: kubeTime(),
    lastDeployed: kubeTime(),
  };
  const history = [{ ...latest, chartName: name, chartVersion: '1', digest: '', configDigest: '' }];
  await api.patchStatus(await api.create(helmRelease(namespace, name, [entryFor(source)])), { history });
}

function summaryOf(runs) {
  return { time: median(runs.map(({ time }) => time)), peak: Math.max(...runs.map(({ peak }) => peak)) };
}

export function audit() {
  return withCluster(async (load) => {
    const env = { KUBECONFIG: load.cluster.kubeconfig() };
    const auditOf = async (count) => {
      const result = await measure(process.execPath, [programPath(), 'audit'], env);
      const summary = result.stdout.slice(-10).join('\n');
      if (!summary.includes(`${count} Current`)) throw new Error(summary);
      return result;
    };
    await times(RELEASES, (i) => addRelease(load, i));
    const [ours, bare] = [[], []];
    for (let run = 0; run < RUNS; run++) {
      ours.push(await auditOf(RELEASES));
      bare.push(await measure(process.execPath, [join(import.meta.dirname, 'baselines/bare-fetch.js')], env));
    }
    const [{ time, peak }, { time: fetching }] = [ours, bare].map(summaryOf);
    row('`audit`, 2,000 releases: peak RSS', amount(peak, 'MB'), '', '256 MB', peak <= 256);
    row(
      '`audit`, 2,000 releases',
      `${amount(time, 's')} (${ratio(time, fetching)})`,
      `bare fetch: ${amount(fetching, 's')}`,
      '3x',
      time <= 3 * fetching,
    );

    await times(9 * RELEASES, (i) => addRelease(load, RELEASES + i));
    const large = await auditOf(10 * RELEASES);
    row(
      '`audit`, 20,000 releases',
      `${amount(large.time, 's')} (${ratio(large.time, time)}), ${amount(large.peak, 'MB')}`,
      `2,000: ${amount(time, 's')}`,
      `${TENFOLD}x`,
      large.time <= TENFOLD * time,
    );
  });
}
