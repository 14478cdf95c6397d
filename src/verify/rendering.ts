// What a Helm revision has rendered, without its values, and what several revisions show of a source's past.
import type { PodTemplate, SourceKind } from '../adapter.ts';
import { bytesOf, keysOf } from '../api/digest.ts';
import { type Rendered, renderedBy } from '../helm/manifest.ts';
import type { Release } from '../helm/release.ts';
import { isValues, Unsure, type Value, type Values } from '../helm/values.ts';
import { shortHash, type Template, templateOf } from './pod.ts';
import type { SourceObject } from './reader.ts';
import type { Timeline } from './timeline.ts';

const KINDS = /^(Secret|ConfigMap|Deployment|StatefulSet|DaemonSet|Rollout|ReplicaSet|Job|Pod)$/;

/** A hash for each key. */
export type Content = Map<string, string>;

export interface RenderedObject {
  kind: string;
  namespace: string;
  name: string;
  /** Of a source, and of a workload. Absent if its text cannot be read with certainty. */
  content?: Content;
  template?: Template;
}

export interface Rendering {
  revision: number;
  deployedAt: number;
  /** By `keyOf`. */
  objects: Map<string, RenderedObject>;
  /** How many documents do not even tell what they are. */
  unreadable: number;
}

/** For a source, this is its `sourceKey`. */
export function keyOf({
  kind,
  namespace,
  name,
}: Pick<RenderedObject, 'kind' | 'namespace' | 'name'>): string {
  return `${kind} ${namespace}/${name}`;
}

export function isSourceKind(kind: string): kind is SourceKind {
  return kind === 'Secret' || kind === 'ConfigMap';
}

export function renderingOf(release: Release): Rendering {
  const { objects, unreadable } = renderedBy(release, KINDS);
  // A slice of a string keeps the whole of it alive, and that is the manifest.
  const reduced = structuredClone(objects.map(reduceRendered));
  const { revision, deployedAt } = release;
  return { revision, deployedAt, objects: new Map(reduced.map((each) => [keyOf(each), each])), unreadable };
}

function reduceRendered(rendered: Rendered): RenderedObject {
  const { kind, namespace, name } = rendered;
  try {
    const object = rendered.parse();
    if (isSourceKind(kind)) return { kind, namespace, name, content: contentOfManifest(kind, object) };
    const template = kind === 'Pod' ? object : isValues(object.spec) ? object.spec.template : undefined;
    return { kind, namespace, name, template: templateOf(withoutNulls(template ?? {}) as PodTemplate) };
  } catch (error) {
    // A TypeError comes from a manifest that the API server would have refused too.
    if (error instanceof Unsure || error instanceof TypeError) return { kind, namespace, name };
    throw error;
  }
}

/** To the API server, a null is a field that is not set. */
function withoutNulls(value: Value): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(withoutNulls);
  if (!isValues(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, each]) => (each === null ? [] : [[key, withoutNulls(each)]])),
  );
}

function contentOfManifest(kind: SourceKind, { data, binaryData, stringData }: Values): Content {
  const hashes = (field: Value | undefined, encoding: 'base64' | 'utf8') =>
    Object.entries(isValues(field) ? field : {}).map(
      ([key, text]) => [key, shortHash(Buffer.from(typeof text === 'string' ? text : '', encoding))] as const,
    );
  return new Map([
    ...hashes(data, kind === 'Secret' ? 'base64' : 'utf8'),
    ...hashes(binaryData, 'base64'),
    ...hashes(stringData, 'utf8'),
  ]);
}

export function contentOf(kind: SourceKind, object: SourceObject): Content {
  return new Map(keysOf(object).map((key) => [key, shortHash(bytesOf({ kind }, object, key) ?? '')]));
}

export function differingKeys(a: Content, b: Content): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((key) => a.get(key) !== b.get(key));
}

/**
 * `revisions` follow one another, newest first. A revision was written after it began, and before the next one
 * did or, for the newest, before `writtenBefore`. Undefined unless two of them can be compared.
 */
export function timelineOfRevisions(
  revisions: Rendering[],
  key: string,
  live: Content,
  writtenBefore: number,
): Timeline | undefined {
  const known: { content: Content; notBefore: number; before: number }[] = [];
  for (const { objects, deployedAt } of revisions) {
    const content = objects.get(key)?.content;
    if (!content || Number.isNaN(deployedAt)) break;
    known.push({ content, notBefore: deployedAt, before: known.at(-1)?.notBefore ?? writtenBefore });
  }
  const [newest, ...older] = known;
  if (!newest || older.length === 0) return undefined;
  return {
    shownBy: 'two Helm revisions show',
    part: { binary: true, except: [...live.keys()].filter((name) => !newest.content.has(name)) },
    current: newest.content,
    since: older.at(-1)?.before ?? Infinity,
    changes: older.map(({ content }, index) => {
      const { content: next, ...times } = known[index] ?? newest;
      const from = new Map(differingKeys(content, next).map((name) => [name, content.get(name) ?? '']));
      return { ...times, from };
    }),
  };
}
