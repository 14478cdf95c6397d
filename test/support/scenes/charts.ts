// Charts for the stand-ins: each renders a Secret from the value that it is given, and a Deployment that reads it.
import type { Api, Manifest } from '../cluster/api.ts';
import { uniqueName } from '../cluster/cluster.ts';
import { secret } from '../cluster/objects.ts';
import { DEPLOYMENT, ENABLED, envFrom, workload } from '../cluster/workloads.ts';
import { digestOf, type Values } from '../stand-ins/releases.ts';

/** What replaces the pods when the Secret changes. */
export type Restart = 'tracked' | 'checksum' | 'both' | 'nothing';

/** The labels or annotations that the owner's tool puts on what it deploys. */
export function stampOf(
  { apiVersion, kind, metadata: { namespace = '', name } }: Manifest,
  deploysTo = namespace,
) {
  if (kind === 'BundleDeployment')
    return {
      annotations: { 'meta.helm.sh/release-namespace': deploysTo, 'meta.helm.sh/release-name': name },
    };
  const [group] = apiVersion.split('/');
  return kind === 'Application'
    ? {}
    : { labels: { [`${group}/namespace`]: namespace, [`${group}/name`]: name } };
}

/** As a three-way merge does, it leaves the fields of others alone. */
export async function applyStamped(
  api: Api,
  object: Manifest,
  stamp: { labels?: object; annotations?: object },
) {
  const { apiVersion: _, kind: __, metadata, ...body } = object;
  const marks = {
    labels: { ...metadata.labels, ...stamp.labels },
    annotations: { ...metadata.annotations, ...stamp.annotations },
  };
  if (await api.find(object)) return api.patch(object, { ...body, metadata: marks });
  return api.create({ ...object, metadata: { ...metadata, ...marks } });
}

/** As `kubectl rollout restart` does it. */
export function restartPods(api: Api, deployment: Manifest) {
  const annotations = { 'kubectl.kubernetes.io/restartedAt': uniqueName('now') };
  return api.patch(deployment, { spec: { template: { metadata: { annotations } } } });
}

export function webChart(
  api: Api,
  owner: Manifest,
  namespace: string,
  restart: Restart,
  labels?: Record<string, string>,
) {
  const name = `${owner.metadata.name}-web`;
  const objectsFor = (password: string) => {
    const rendered = secret(namespace, name, { password });
    const deployment = workload(DEPLOYMENT, namespace, name, {
      reads: [envFrom(rendered)],
      annotations: ['tracked', 'both'].includes(restart) ? ENABLED : {},
      templateAnnotations: ['checksum', 'both'].includes(restart)
        ? { 'checksum/secret': digestOf(password) }
        : undefined,
    });
    return [rendered, { ...deployment, metadata: { ...deployment.metadata, labels } }];
  };
  async function render({ value }: Values) {
    for (const object of objectsFor(String(value)))
      await applyStamped(api, object, stampOf(owner, namespace));
  }
  const [rendered, deployment] = objectsFor('');
  return { rendered, deployment, render };
}
