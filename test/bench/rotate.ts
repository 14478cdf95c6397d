// `rotate` against a script that knows the estate, and with many ExternalSecrets on one key.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startPodCluster } from '../support/cluster/pod-cluster.ts';
import { DEPLOYMENT, envKey, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/program/processes.ts';
import { programPath } from '../support/program/program.ts';
import {
  EXTERNAL_SECRET,
  externalSecret,
  externalSecretsCrds,
  startExternalSecrets,
} from '../support/stand-ins/external-secrets.ts';
import { text, times } from './load.ts';
import { amount, LONG, measure, median, ratio, row, seconds, TENFOLD } from './measure.ts';

const APPS = 12;
const RUNS = 3;
const MANY = 500;
const MOST_AT_ONCE = 10;
const FORCE_SYNC = 'external-secrets.io/force-sync';
/** Times in the cluster are whole seconds, and two rotations must not share one. */
const BETWEEN_RUNS = 2000;

/** A provider whose entries are files, and namespaces that each sync one of them. */
async function startEstate() {
  const pods = await startPodCluster(externalSecretsCrds());
  const { cluster, api } = pods;
  const folder = temporaryFolder('provider');
  const tool = await startExternalSecrets(cluster, (key) => readFileSync(join(folder, key), 'utf8'));
  const user = await cluster.createUser();
  const write = (name) => (writeFileSync(join(folder, name), `pass-${text(24)}`), join(folder, name));
  return {
    pods,
    write,
    /** The first `apps` of the Secrets are read by a Deployment each. */
    async add(key, count, apps) {
      write(key);
      const [producers, deployments] = [[], []];
      await times(count, async (i) => {
        producers[i] = externalSecret(await pods.namespace(), 'db', key);
        const source = await tool.apply(producers[i]);
        if (i >= apps) return;
        const options = { reads: [envKey(source, 'password')], annotations: {} };
        deployments[i] = await api.create(workload(DEPLOYMENT, source.metadata.namespace, 'web', options));
        await pods.rolledOut(deployments[i]);
      });
      return { key, producers, deployments };
    },
    /** Fails unless it ends with the all-clear. */
    async rotate({ key, producers: [{ metadata }] }) {
      await sleep(BETWEEN_RUNS);
      const from = Date.now();
      const args = ['rotate', 'secret/db', '-n', metadata.namespace, '--restart'];
      const command = ['--', '/bin/cp', write('next'), join(folder, key)];
      const env = { KUBECONFIG: cluster.kubeconfig(user) };
      const { time } = await measure(process.execPath, [programPath(), ...args, ...command], env);
      return { time, requests: cluster.requests({ user: user.name }).filter(({ at }) => at >= from) };
    },
    stop: () => (tool.stop(), pods.stop()),
  };
}

/** It only forces, restarts and waits, and proves nothing. */
async function script({ pods, write }, { key, producers, deployments }) {
  const { api } = pods;
  await sleep(BETWEEN_RUNS);
  return seconds(() => {
    write(key);
    const rotations = producers.map(async (producer, i) => {
      const { status } = await api.annotate(producer, { [FORCE_SYNC]: text(16) });
      await eventually(
        async () => (await api.get(producer)).status.syncedResourceVersion !== status.syncedResourceVersion,
        LONG,
      );
      await pods.restart(deployments[i]);
    });
    return Promise.all(rotations);
  });
}

/** Counts the ExternalSecrets that have been asked to sync, and have not yet reported. */
async function countOpenSyncs(api) {
  const [open, last, counts] = [new Set(), new Map(), { most: 0 }];
  const watch = await api.watch(EXTERNAL_SECRET, {}, (event, { metadata: { uid, annotations }, status }) => {
    const now = { token: annotations?.[FORCE_SYNC], synced: status?.syncedResourceVersion };
    if (event === 'MODIFIED' && now.token !== last.get(uid).token) open.add(uid);
    else if (now.synced !== last.get(uid)?.synced) open.delete(uid);
    last.set(uid, now);
    counts.most = Math.max(counts.most, open.size);
  });
  return () => (watch.stop(), counts.most);
}

async function againstScript(estate) {
  const shop = await estate.add('shop', APPS, APPS);
  const [ours, bare] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    ours.push((await estate.rotate(shop)).time);
    bare.push(await script(estate, shop));
  }
  const [time, baseline] = [median(ours), median(bare)];
  row(
    `\`rotate\`, ${APPS} apps`,
    amount(time, 's'),
    `script: ${amount(baseline, 's')}`,
    '5 s more',
    time <= baseline + 5,
  );
}

async function manyProducers(estate) {
  const few = await estate.rotate(await estate.add('few', MANY / 10, 1));
  const producers = await estate.add('many', MANY, 1);
  const mostOpen = await countOpenSyncs(estate.pods.api);
  const many = await estate.rotate(producers);
  const figure = `\`rotate\`, ${MANY} ExternalSecrets`;
  const measured = `${amount(many.time, 's')} (${ratio(many.time, few.time)})`;
  row(
    figure,
    measured,
    `${MANY / 10}: ${amount(few.time, 's')}`,
    `${TENFOLD}x`,
    many.time <= few.time * TENFOLD,
  );
  const [count, baseline] = [many, few].map(({ requests }) => requests.length);
  row(
    `${figure}: requests`,
    `${count} (${ratio(count, baseline)})`,
    `${MANY / 10}: ${baseline}`,
    `${TENFOLD}x`,
    count <= baseline * TENFOLD,
  );
  const forced = many.requests.filter(
    ({ verb, resource }) => verb === 'patch' && resource === 'externalsecrets',
  ).length;
  const most = mostOpen();
  row(
    `${figure}: forced syncs`,
    `${forced}, ${most} at once`,
    '',
    `${MANY}, ${MOST_AT_ONCE} at once`,
    forced === MANY && most <= MOST_AT_ONCE,
  );
}

export async function rotate() {
  const estate = await startEstate();
  try {
    await againstScript(estate);
    await manyProducers(estate);
  } finally {
    await estate.stop();
  }
}
