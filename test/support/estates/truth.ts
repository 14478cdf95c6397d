// What holds a value, as the model knows it. Nothing here follows a reference or compares a time.
import type { Manifest } from '../cluster/api.ts';
import { keyOf } from './api/store.ts';
import { UNLINKED } from './parts.ts';
import { contentOf, named } from './manifests.ts';
import type { Operator } from './operator.ts';
import { isFinished } from './tools/kubelet.ts';
import { holds } from './values.ts';

const WITH_SPEC = [
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'CronJob',
  'Rollout',
  'HelmRelease',
  'Kustomization',
];

/** Only an old value in one of these can come to be used again without a person's rollback. */
export function storedTexts(store: { list(kind: string): Manifest[] }): [Manifest, string][] {
  const specs = [
    ...WITH_SPEC.flatMap((kind) => store.list(kind)),
    ...store.list('ReplicaSet').filter(({ spec }) => spec.replicas > 0),
    ...store.list('Job').filter(({ status }) => !status?.succeeded),
    ...store.list('Pod').filter((pod) => !isFinished(pod)),
  ];
  const sources = [...store.list('Secret'), ...store.list('ConfigMap')].filter(
    ({ type }) => type !== 'helm.sh/release.v1',
  );
  return [
    ...specs.map((object): [Manifest, string] => [object, JSON.stringify(object.spec)]),
    ...sources.map((object): [Manifest, string] => [object, named(contentOf(object)).join('\n')]),
  ];
}

/** Older Helm revisions, ReplicaSets scaled to zero, finished pods and Jobs, and annotations do not count. */
export function holdersOf(
  { world, clusters, deployers, externalSecrets }: Operator,
  value: string,
  byValue = true,
) {
  const texts: [label: string, text: string][] = [];
  for (const [cluster, store] of world.stores) {
    const place = cluster === 'home' ? '' : `${cluster}:`;
    for (const [object, text] of storedTexts(store))
      texts.push([`${object.kind} ${place}${keyOf(object)}`, text]);
    for (const { pod, text } of clusters.get(cluster)!.kubelets.contents())
      texts.push([`container of ${place}${keyOf(pod)}`, text]);
  }
  for (const [{ name }, { release }] of deployers) {
    if (release?.latest) texts.push([`newest revision of ${name}`, JSON.stringify(release.latest)]);
  }
  const keys = world.estate.parts.flatMap((part) => (part.type === 'push' ? part.key : []));
  for (const key of keys) texts.push([`provider key ${key}`, externalSecrets.provider.get(key)!.value]);
  return holdersAmong(texts, value, byValue ? undefined : world.live(world.estate.root));
}

/**
 * Given the `root`, only what a reference leads to counts. While the root keeps the old value under the key `previous`,
 * that key is a copy by hand like any other. Once the key has been removed, a program that has read it is behind.
 */
export function holdersAmong(texts: [label: string, text: string][], value: string, root?: Manifest) {
  const isKept = root && holds(contentOf(root).previous ?? '', value);
  return texts
    .filter(([label]) => !root || !label.includes(UNLINKED))
    .filter(([, text]) => holds(isKept ? text.replace(/previous:.*/g, '') : text, value))
    .map(([label]) => label)
    .sort();
}
