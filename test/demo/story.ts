// What the demo shows. Every figure that it prints is read back from the server or the stand-ins.
import { setTimeout as sleep } from 'node:timers/promises';
import { Api, type Manifest, ref } from '../support/cluster/api.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { NAMESPACE, secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { eventOn, recordIn, recordOf } from '../support/scenes/records.ts';
import { Fleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { digestOf, type Releases } from '../support/stand-ins/releases.ts';

interface App {
  owner: Manifest;
  source: string;
  releases: Releases;
}

const ROTATED = 'db-credentials';

/** Like External Secrets, it updates the whole Secret, with a hash of the data in an annotation. */
async function syncSecret(cluster: Cluster, name: string, data: Record<string, string>) {
  const api = new Api(cluster.info, 'external-secrets');
  const wanted = secret('shop', name, data);
  const existing = await api.find(wanted);
  const metadata = {
    ...(existing ?? wanted).metadata,
    labels: { ...existing?.metadata.labels, 'reconcile.external-secrets.io/managed': 'true' },
    annotations: { 'reconcile.external-secrets.io/data-hash': digestOf(data) },
  };
  return existing ? api.replace({ ...wanted, metadata }) : api.create({ ...wanted, metadata });
}

async function deployApps(cluster: Cluster): Promise<App[]> {
  for (const name of ['shop', 'fleet-local', 'cluster-local', 'gitops-resync']) {
    await cluster.api.create(ref(NAMESPACE, undefined, name));
  }
  const fleet = new Fleet(cluster, 'fleet-local', {});
  await fleet.start();
  await fleet.addCluster('local', { namespace: 'cluster-local' });
  const flux = await startFlux(cluster, {});

  const database = await syncSecret(cluster, ROTATED, { 'values.yaml': 'password: first', note: 'one' });
  const mail = await syncSecret(cluster, 'mail-credentials', { 'values.yaml': 'password: other' });
  await fleet.gitRepo('web', { web: bundleReading([database]) });
  await fleet.gitRepo('jobs', { billing: bundleReading([database]), mailer: bundleReading([mail]) });
  const release = await cluster.api.create(helmRelease('shop', 'api', [entryFor(database)]));
  const apps = [
    { owner: fleet.deployment('web'), source: ROTATED, releases: fleet.releases },
    { owner: fleet.deployment('billing'), source: ROTATED, releases: fleet.releases },
    { owner: release, source: ROTATED, releases: flux.releases },
    { owner: fleet.deployment('mailer'), source: mail.metadata.name, releases: fleet.releases },
  ];
  for (const { owner, releases } of apps) await releases.deployed(owner);
  return apps;
}

async function showApps(controller: Controller, apps: App[]) {
  const rows = [['OWNER', 'READS SECRET', 'RECORD', 'REVISIONS', 'DEPLOYED PASSWORD']];
  for (const { owner, source, releases } of apps) {
    const { phase, reason } = (await recordOf(controller.cluster.api, owner))!.status;
    const history = releases.of(owner);
    const name = `${owner.kind} ${owner.metadata.name}`;
    rows.push([
      name,
      source,
      `${phase} (${reason})`,
      String(history.length),
      String(history.at(-1)?.password),
    ]);
  }
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  for (const row of rows)
    console.log(
      `   ${row
        .map((cell, i) => cell.padEnd(widths[i]))
        .join('  ')
        .trimEnd()}`,
    );
  console.log(
    `   Triggers so far: ${controller.writes({ resource: ['gitrepos', 'bundledeployments', 'helmreleases'] }).length}`,
  );
}

/** Waits until the controller has fetched the Secret again, and its debounce of 2 s has passed. */
async function editHarmlessly(controller: Controller, edit: () => Promise<unknown>) {
  const fetches = () => controller.requests({ verb: 'get', resource: 'secrets', name: ROTATED }).length;
  const before = fetches();
  await edit();
  await eventually(() => fetches() > before);
  await sleep(2500);
}

export async function playStory(cluster: Cluster) {
  const { api } = cluster;
  const apps = await deployApps(cluster);

  console.log(
    '\n1. Four apps are running; billing and mailer share a GitRepo. The controller starts and notes what they read.',
  );
  const controller = await startController(cluster, {
    controllerNamespace: 'gitops-resync',
    quick: false,
    flags: ['--fleet-strategy', 'auto'],
  });
  for (const { owner } of apps) await recordIn(api, owner, 'Current');
  await showApps(controller, apps);

  console.log(`\n2. Someone edits a label of Secret ${ROTATED}.`);
  const label = { metadata: { labels: { team: 'shop' } } };
  await editHarmlessly(controller, () => api.patch(secret('shop', ROTATED, {}), label));
  await showApps(controller, apps);

  console.log('\n3. Its key "note" changes, which no app reads.');
  await editHarmlessly(controller, () =>
    syncSecret(cluster, ROTATED, { 'values.yaml': 'password: first', note: 'two' }),
  );
  await showApps(controller, apps);

  console.log('\n4. The password in its key "values.yaml" is rotated, the way External Secrets does it.');
  await syncSecret(cluster, ROTATED, { 'values.yaml': 'password: second', note: 'two' });
  for (const { owner } of apps.filter(({ source }) => source === ROTATED)) {
    await recordIn(api, owner, 'Current/Deployed');
    const { message } = await eventOn(api, owner, 'Triggered');
    console.log(`   Event on ${owner.kind} ${owner.metadata.name}: ${message}`);
  }
  await showApps(controller, apps);
}
