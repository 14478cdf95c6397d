// The apps of the demo, and the password that they share.
import { readFileSync, writeFileSync } from 'node:fs';
import { type Manifest, ref } from '../support/cluster/api.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { NAMESPACE } from '../support/cluster/objects.ts';
import { DEPLOYMENT, envKey, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { externalSecret, startExternalSecrets } from '../support/stand-ins/external-secrets.ts';
import { Fleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { startKubelet } from '../support/stand-ins/kubelet.ts';
import type { Releases } from '../support/stand-ins/releases.ts';
import { nextSecond } from '../support/time.ts';
import { startDeployments } from './deployments.ts';

export interface App {
  owner: Manifest;
  source: string;
  /** The password of each revision of a release, or of each pod of a Deployment. */
  passwords(): Promise<unknown[]>;
}

export const VALUES = 'password: {{ .password }}';
export const database = (template: Record<string, string>) => externalSecret('shop', 'db', 'kv/db', template);

function running({ api }: Cluster, owner: Manifest) {
  return eventually(async () => {
    const { status } = await api.get(owner);
    return Boolean(status?.ready ?? status?.observedGeneration === 1);
  });
}

/** Bundle web is deployed before a rotation that nothing acts on. */
export async function deployApps(cluster: Cluster) {
  const { api } = cluster;
  for (const name of ['shop', 'reports', 'fleet-local', 'cluster-local', 'gitops-resync'])
    await api.create(ref(NAMESPACE, undefined, name));
  const entries = { 'kv/db': 'pw-from-last-year', 'kv/mail': 'pw-of-the-mailer' };
  const provider = cluster.writeFile('provider', entries);
  const secrets = await startExternalSecrets(
    cluster,
    (key) => JSON.parse(readFileSync(provider, 'utf8'))[key],
  );
  const fleet = new Fleet(cluster, 'fleet-local', {});
  await fleet.start();
  await fleet.addCluster('local', { namespace: 'cluster-local' });
  const flux = await startFlux(cluster, {});
  const kubelet = await startKubelet(cluster, () => true);
  await startDeployments(cluster);
  const reading = (source: Manifest) => ({ ...bundleReading([source]), defaultNamespace: 'shop' });

  const db = await secrets.apply(database({ 'values.yaml': VALUES }));
  await fleet.gitRepo('web', { web: reading(db) });
  await running(cluster, fleet.deployment('web'));
  writeFileSync(provider, JSON.stringify({ ...entries, 'kv/db': 'pw-from-last-week' }));
  await secrets.apply(database({ 'values.yaml': VALUES, note: 'one' }));
  const sibling = await secrets.apply(externalSecret('reports', 'db', 'kv/db'));
  const mail = await secrets.apply(externalSecret('shop', 'mail', 'kv/mail', { 'values.yaml': VALUES }));
  await fleet.gitRepo('jobs', { billing: reading(db), mailer: reading(mail) });
  const release = (name: string, tier: string) =>
    api.create(helmRelease('shop', name, [entryFor(db)], { labels: { tier } }));
  const [canary, production] = [await release('api-canary', 'canary'), await release('api', 'production')];
  // Nothing shows the order of a write and a pod that are of the same second.
  await nextSecond();
  const exporter = await api.create(
    workload(DEPLOYMENT, 'reports', 'exporter', { reads: [envKey(sibling, 'password')], annotations: {} }),
  );

  const app = (owner: Manifest, source: string, releases: Releases): App => ({
    ...{ owner, source },
    passwords: async () => releases.of(owner).map(({ password }) => password),
  });
  const apps: App[] = [
    app(fleet.deployment('web'), 'shop/db', fleet.releases),
    app(fleet.deployment('billing'), 'shop/db', fleet.releases),
    app(fleet.deployment('mailer'), 'shop/mail', fleet.releases),
    app(canary, 'shop/db', flux.releases),
    app(production, 'shop/db', flux.releases),
    {
      ...{ owner: exporter, source: 'reports/db' },
      passwords: async () => (await kubelet.contentsOf(exporter)).map((content) => content?.password),
    },
  ];
  for (const { owner } of apps) await running(cluster, owner);
  return { apps, secrets, provider };
}
