// The cluster that the commands are timed on, and the distance to it.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { ref } from '../support/cluster/api.ts';
import { SECRET, secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT, envFrom, workload } from '../support/cluster/workloads.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { releaseSecret } from '../support/stand-ins/helm-storage.ts';
import { kubeTime } from '../support/time.ts';
import { KIB, text, times } from './load.ts';

export const RELEASES_EACH = 2;
const PODS_OF_A_RELEASE = 5;
/** With two releases' values, rendered Secrets and revisions, a namespace has 32 Secrets. */
const REVISIONS = 3;
const UNRELATED = 22;
const TEMPLATES = text(4 * KIB);

export const namespaceOf = (i: number) => `team-${i}`;

async function addRelease(api, namespace: string, name: string) {
  const password = `p${text(32)}`;
  const values = { db: { password } };
  const source = await api.create(
    secret(namespace, `${name}-values`, { 'values.yaml': `db:\n  password: ${password}\n` }),
  );
  const annotations = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace };
  const rendered = { ...ref(SECRET, namespace, name), stringData: { password } };
  const deployment = workload(DEPLOYMENT, namespace, name, { reads: [envFrom(rendered)], annotations });
  await api.create({ ...rendered, metadata: { ...rendered.metadata, annotations } });
  for (let revision = 1; revision <= REVISIONS; revision++) {
    const status = revision < REVISIONS ? 'superseded' : 'deployed';
    const objects = [rendered, deployment];
    await api.create(
      releaseSecret({ namespace, name, revision, status, values, objects, padding: TEMPLATES }),
    );
  }
  const latest = {
    name,
    namespace,
    version: REVISIONS,
    status: 'deployed',
    chartName: name,
    chartVersion: '1',
  };
  const history = [
    { ...latest, firstDeployed: kubeTime(), lastDeployed: kubeTime(), digest: '', configDigest: '' },
  ];
  await api.patchStatus(await api.create(helmRelease(namespace, name, [entryFor(source)])), { history });
  return api.create(deployment);
}

async function addPods(api, { metadata: { namespace, name, uid }, spec: { selector, template } }) {
  const ownedBy = (kind: string, name: string, uid: string) => [
    { apiVersion: 'apps/v1', kind, name, uid, controller: true },
  ];
  const { metadata: set } = await api.create({
    ...{ apiVersion: 'apps/v1', kind: 'ReplicaSet', spec: { selector, template } },
    metadata: { namespace, name: `${name}-1`, ownerReferences: ownedBy('Deployment', name, uid) },
  });
  for (let i = 0; i < PODS_OF_A_RELEASE; i++) {
    const ownerReferences = ownedBy('ReplicaSet', set.name, set.uid);
    const metadata = { ...template.metadata, namespace, name: `${set.name}-${i}`, ownerReferences };
    await api.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec });
  }
}

/** Each namespace has 2 HelmReleases with their Deployments, 10 pods and 32 Secrets. */
export function addNamespaces(api, from: number, to: number) {
  return times(to - from, async (offset) => {
    const namespace = namespaceOf(from + offset);
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    await api.create(ref({ apiVersion: 'v1', kind: 'ServiceAccount' }, namespace, 'default'));
    for (let i = 0; i < RELEASES_EACH; i++) await addPods(api, await addRelease(api, namespace, `app-${i}`));
    for (let i = 0; i < UNRELATED; i++)
      await api.create(secret(namespace, `other-${i}`, { token: text(KIB) }));
  });
}

/** A relay on loopback that delays each byte by half of `roundTrip`, and each new connection by all of it. */
export async function startDistantRelay(server: string, roundTrip: number) {
  let bytes = 0;
  const carry = (from: Socket, to: Socket) => {
    const later = (work: () => unknown) => setTimeout(work, roundTrip / 2);
    from.setNoDelay().on('error', () => {});
    from.on('data', (chunk) => later(() => to.write(chunk))).on('close', () => later(() => to.destroy()));
  };
  const relay = createServer((client) => {
    client.on('error', () => {});
    setTimeout(() => {
      const upstream = connect(Number(new URL(server).port), '127.0.0.1');
      carry(
        client,
        upstream.on('data', (chunk) => (bytes += chunk.length)),
      );
      carry(upstream, client);
    }, roundTrip);
  });
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  return { server: `https://127.0.0.1:${(relay.address() as AddressInfo).port}`, bytesSoFar: () => bytes };
}
