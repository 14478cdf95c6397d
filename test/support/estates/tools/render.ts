// What an owner makes of a value: its objects, and for a chart their text and the templates that give it.
import { createHash } from 'node:crypto';
import type { Manifest } from '../../cluster/api.ts';
import { manifest } from '../api/kinds.ts';
import { type Owner, type Part, partsOf, type Source } from '../estate.ts';
import { contentFor, contentOf, keyIn, sourceManifest, workloadManifests } from '../manifests.ts';
import { base64, FORMS, newValue } from '../values.ts';
import type { World } from '../world.ts';
import { producerManifest } from './external-secrets.ts';

const HOOKS = {
  'install-hook': 'pre-install',
  'random-hook': 'pre-install',
  'upgrade-hook': 'pre-install,pre-upgrade',
};
/** Helm, Flux and Argo CD all apply sources first. */
const ORDER = ['Secret', 'ConfigMap', 'DaemonSet', 'Deployment', 'StatefulSet', 'CronJob'];
const rank = ({ kind }: Manifest) => ORDER.indexOf(kind) + 1 || 100;

export const hookOf = ({ metadata }: Manifest): string | undefined => metadata.annotations?.['helm.sh/hook'];

export function declared({ from }: Owner) {
  return { 'gitops-resync.io/sources': `secret/${from!.name}#${keyIn(from!)}` };
}

/** A HelmRelease or a Kustomization. `value` matters only if it is inline. */
export function fluxManifest(owner: Owner, value: string) {
  const { kind, namespace, name, reads, from, target, releaseName } = owner;
  const inline = reads === 'inline' ? { password: value } : undefined;
  const ref = reads === 'source' ? { kind: from!.kind, name: from!.name } : undefined;
  const sourceRef = { kind: 'GitRepository', name: 'apps' };
  if (kind === 'Kustomization') {
    const postBuild = (inline ?? ref) && { substitute: inline, substituteFrom: ref && [ref] };
    return manifest(kind, namespace, name, {
      spec: { interval: '24h', path: `./${name}`, prune: true, sourceRef, postBuild },
    });
  }
  const single = from?.form === 'plain' && { valuesKey: 'password', targetPath: 'password' };
  const spec = {
    ...{ interval: '24h', releaseName, chart: { spec: { chart: 'app', sourceRef } } },
    ...{ values: { tier: 'web', ...inline }, valuesFrom: ref && [{ ...ref, ...single }] },
    kubeConfig: target === 'home' ? undefined : { secretRef: { name: 'clusters', key: target } },
  };
  const annotations =
    reads === 'lookup' ? { ...declared(owner), 'gitops-resync.io/flux-force': 'true' } : undefined;
  return manifest(kind, namespace, name, { metadata: { annotations }, spec });
}

function renderSource(world: World, source: Source, value: string) {
  const { writer } = source;
  if (writer.by === 'external-secret') return producerManifest(source);
  const as = writer.by === 'owner' ? writer.as : 'resource';
  const kept = as === 'kept' && world.live(source);
  const own = as === 'random-hook' ? newValue(world.random).replace(/\W/g, 'x') : value;
  const metadata = HOOKS[as] ? { annotations: { 'helm.sh/hook': HOOKS[as] } } : {};
  return sourceManifest(source, kept ? contentOf(kept) : contentFor(source, own), metadata);
}

export function render(world: World, owner: Owner, value: string) {
  const sources = new Map<Part | undefined, Manifest>();
  const objects = partsOf(world.estate, owner).flatMap((part): Manifest[] => {
    if (part.type === 'owner') return [fluxManifest(part, value)];
    if (part.type !== 'workload')
      return [sources.set(part, renderSource(world, part as Source, value)).get(part)!];
    const checksum =
      part.hasChecksum &&
      createHash('sha256')
        .update(JSON.stringify(sources.get(part.from)))
        .digest('hex');
    return workloadManifests(part, value, checksum || undefined);
  });
  return objects.sort((a, b) => rank(a) - rank(b));
}

export function marked(object: Manifest, { labels, annotations }: { labels?: object; annotations?: object }) {
  const { metadata } = object;
  const merge = (own?: object, more?: object) => (own ?? more) && { ...own, ...more };
  const marks = {
    labels: merge(metadata.labels, labels),
    annotations: merge(metadata.annotations, annotations),
  };
  return { ...object, metadata: { ...metadata, ...marks } };
}

/** Block YAML. A library would take longer over it than all the rest of an estate takes. */
export function toYaml(value: any, indent = ''): string {
  if (typeof value === 'string' && /^[a-z][\w./]{5,}$/i.test(value)) return value;
  if (typeof value !== 'object') return JSON.stringify(value);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  if (entries.length === 0) return Array.isArray(value) ? '[]' : '{}';
  const lines = entries.map(([key, item]) => {
    const text = toYaml(item, `${indent}  `);
    if (Array.isArray(value)) return `${indent}- ${text.trimStart()}`;
    return `${indent}${key}:${text.startsWith(' ') ? '\n' : ' '}${text}`;
  });
  return lines.join('\n');
}

function expressionFor(source: Source, password: string) {
  const { as } = source.writer as { as?: string };
  if (as === 'random-hook') return '{{ randAlphaNum 20 | b64enc }}';
  const existing = `(lookup "v1" "Secret" .Release.Namespace "${source.name}")`;
  if (as === 'kept') return `{{ dig "data" "password" (${password} | b64enc) ${existing} }}`;
  const text = `printf ${JSON.stringify(FORMS[source.form].wrap('VALUE').replace('VALUE', '%s'))}`;
  return `{{ ${text} (${password}${source.form === 'url' ? ' | urlquery' : ''}) | ${source.kind === 'Secret' ? 'b64enc' : 'quote'} }}`;
}

export const templateName = ({ kind, metadata }: Manifest) =>
  `templates/${kind.toLowerCase()}-${metadata.name}.yaml`;

/** The chart as a release stores it. Nothing runs these templates, but they are true to what `render` gives. */
export function templatesOf(world: World, owner: Owner) {
  const { from } = owner;
  const found = `index (lookup "v1" "Secret" .Release.Namespace "${from?.name}").data "${from && keyIn(from)}" | b64dec`;
  const lookedUp = from?.form === 'values' ? `(${found} | fromYaml).password` : `(${found})`;
  const password = owner.reads === 'lookup' ? lookedUp : '.Values.password';
  const parts = partsOf(world.estate, owner);
  return render(world, owner, '@VALUE@').map((object) => {
    const source = parts.find(
      (part) => part.type === 'source' && part.name === object.metadata.name,
    ) as Source;
    const text = toYaml(source ? { ...object, data: { ...object.data, [keyIn(source)]: '@DATA@' } } : object)
      .replace('"@DATA@"', () => expressionFor(source, password))
      .replace('@VALUE@', `{{ ${password} }}`)
      .replace(
        /(checksum\/secret: ).*/,
        '$1{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}',
      );
    return { name: templateName(object), data: base64(text) };
  });
}
