// The apps of the demo, and the Secret that they share.
import { Api, type Manifest, ref } from '../support/cluster/api.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { NAMESPACE, secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { Fleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { digestOf, type Releases } from '../support/stand-ins/releases.ts';

export interface App {
  owner: Manifest;
  source: string;
  releases: Releases;
}

export const ROTATED = 'db-credentials';

/** Like External Secrets, it updates the whole Secret, with a hash of the data in an annotation. */
export async function syncSecret(cluster: Cluster, name: string, data: Record<string, string>) {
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

function running({ api }: Cluster, { owner }: App) {
  return eventually(async () => {
    const { status } = await api.get(owner);
    return Boolean(status?.ready ?? status?.observedGeneration === 1);
  });
}

/** The first of them is deployed before a rotation that nothing acts on. */
export async function deployApps(cluster: Cluster): Promise<App[]> {
  for (const name of ['shop', 'fleet-local', 'cluster-local', 'gitops-resync']) {
    await cluster.api.create(ref(NAMESPACE, undefined, name));
  }
  const fleet = new Fleet(cluster, 'fleet-local', {});
  await fleet.start();
  await fleet.addCluster('local', { namespace: 'cluster-local' });
  const flux = await startFlux(cluster, {});
  const bundle = (name: string, { metadata }: Manifest) => ({
    owner: fleet.deployment(name),
    source: metadata.name,
    releases: fleet.releases,
  });
  const reading = (source: Manifest) => ({ ...bundleReading([source]), defaultNamespace: 'shop' });

  const database = await syncSecret(cluster, ROTATED, { 'values.yaml': 'password: older' });
  await fleet.gitRepo('web', { web: reading(database) });
  await running(cluster, bundle('web', database));
  await syncSecret(cluster, ROTATED, { 'values.yaml': 'password: first', note: 'one' });
  const mail = await syncSecret(cluster, 'mail-credentials', { 'values.yaml': 'password: other' });
  await fleet.gitRepo('jobs', { billing: reading(database), mailer: reading(mail) });
  const release = async (name: string, tier: string) => ({
    owner: await cluster.api.create(helmRelease('shop', name, [entryFor(database)], { labels: { tier } })),
    source: ROTATED,
    releases: flux.releases,
  });
  const apps = [
    bundle('web', database),
    bundle('billing', database),
    bundle('mailer', mail),
    await release('api-canary', 'canary'),
    await release('api', 'production'),
  ];
  for (const app of apps) await running(cluster, app);
  return apps;
}
