// What a Helm revision has rendered, without its values, and what several revisions show of a source's past.
import type { PodTemplate, SourceKind } from '../adapter.ts';
import type { Place } from '../graph/model.ts';
import { orUnsure, type Rendered } from '../helm/manifest.ts';
import { isValues, type Value, type Values } from '../helm/values.ts';
import { SECOND } from './last-write.ts';
import { type Template, templateOf } from './pod.ts';
import type { StoredRelease } from './reader.ts';
import { type Content, differingKeys, shortHash, type SourceVersion } from './source-version.ts';
import type { Period, Timeline } from './timeline.ts';

export type ObjectName = Omit<Place, 'cluster'>;

export interface RenderedObject extends ObjectName {
  hook: boolean;
  /** Of a source, and of a workload. Absent if its text cannot be read with certainty. */
  content?: Content;
  template?: Template;
}

export interface Rendering {
  revision: number;
  /** Its deploy began at the first, and ended before the second. */
  deployedAt: number;
  endedBefore: number;
  /** A revision that failed may have written all of its objects, or none. */
  succeeded: boolean;
  /** Its sources and workloads, by `keyOf`. */
  objects: Map<string, RenderedObject>;
}

export function keyOf({ group, kind, namespace, name }: ObjectName): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

export function isSource<T extends { group?: string; kind: string }>(
  object: T,
): object is T & { kind: SourceKind } {
  return !object.group && (object.kind === 'Secret' || object.kind === 'ConfigMap');
}

/** Wherever its kind keeps it. */
export function podTemplateIn(object: { kind?: unknown; spec?: unknown }): PodTemplate | undefined {
  if (object.kind === 'Pod') return object as PodTemplate;
  type Spec = { template?: PodTemplate; jobTemplate?: { spec?: Spec } };
  const { template, jobTemplate } = (object.spec ?? {}) as Spec;
  const found = template ?? jobTemplate?.spec?.template;
  return found?.spec?.containers ? found : undefined;
}

/** `known` keeps what was made of each document, since most are the same in every revision. */
export function renderingOf(
  release: StoredRelease,
  rendered: Rendered[],
  known: Map<string, RenderedObject | undefined>,
): Rendering {
  const objects = new Map<string, RenderedObject>();
  for (const object of rendered.filter((each) => isSource(each) || each.text.includes('containers'))) {
    const id = `${object.hook} ${keyOf(object)} ${shortHash(object.text)}`;
    // A slice of a string keeps the whole of it alive, and that is the manifest.
    if (!known.has(id)) known.set(id, structuredClone(reduceRendered(object)));
    const reduced = known.get(id);
    if (reduced) objects.set(keyOf(reduced), reduced);
  }
  const { revision, deployedAt, succeeded, stored } = release;
  return { revision, deployedAt, endedBefore: (stored.at ?? Infinity) + SECOND, succeeded, objects };
}

function reduceRendered(rendered: Rendered): RenderedObject | undefined {
  const { group, kind, namespace, name, hook } = rendered;
  const head = { group, kind, namespace, name, hook };
  if (kind === 'CustomResourceDefinition') return undefined;
  if (isSource(rendered)) {
    const data = dataOf(rendered);
    return { ...head, content: data && new Map([...data].map(([key, bytes]) => [key, shortHash(bytes)])) };
  }
  try {
    const object = orUnsure(() => rendered.parse());
    const template = object && podTemplateIn(withoutNulls(object) as Values);
    return object && !template ? undefined : { ...head, template: template && templateOf(template) };
  } catch (error) {
    // A TypeError comes from a manifest that the API server would have refused too.
    if (error instanceof TypeError) return head;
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

/** The bytes of each key of a rendered source. Undefined if its text cannot be read with certainty. */
export function dataOf(rendered: Rendered): Map<string, Buffer> | undefined {
  const object = orUnsure(() => rendered.parse());
  const entries = (field: Value | undefined, encoding: 'base64' | 'utf8') =>
    Object.entries(isValues(field) ? field : {}).map(
      ([key, text]) => [key, Buffer.from(typeof text === 'string' ? text : '', encoding)] as const,
    );
  return (
    object &&
    new Map([
      ...entries(object.data, rendered.kind === 'Secret' ? 'base64' : 'utf8'),
      ...entries(object.binaryData, 'base64'),
      ...entries(object.stringData, 'utf8'),
    ])
  );
}

/** `revisions` follow one another, newest first. Undefined unless the source is as the newest has rendered it. */
export function timelineOfRevisions(
  revisions: Rendering[],
  key: string,
  live: SourceVersion,
): Timeline | undefined {
  const [newest] = revisions;
  const { content: now, hook } = newest?.objects.get(key) ?? {};
  if (!newest || !now || [...now].some(([name, hash]) => live.content.get(name) !== hash)) return undefined;
  // Only a hook that every upgrade creates anew follows the revisions.
  if (hook && !(live.createdAt + SECOND >= newest.deployedAt)) return undefined;
  // A write after the release has ended is somebody else's, and may have put back what another had changed.
  if ((live.at ?? 0) >= newest.endedBefore) return undefined;

  const periods: Period[] = [];
  // Until when older content may have lasted. A revision that only removes a key leaves no time on the source.
  let before = Infinity;
  let written = (live.at ?? 0) + SECOND > newest.deployedAt ? (live.at ?? 0) + SECOND : newest.endedBefore;
  for (const { objects, deployedAt, succeeded } of revisions) {
    const content = objects.get(key)?.content;
    if (!content || Number.isNaN(deployedAt)) break;
    periods.push({ notBefore: deployedAt, before, changed: differingKeys(content, now) });
    if (succeeded) before = written;
    written = deployedAt;
  }
  // Nothing says when the oldest content came.
  Object.assign(periods.at(-1) ?? {}, { notBefore: -Infinity });
  return {
    shownBy: 'two Helm revisions show',
    part: { binary: true, except: [...live.content.keys()].filter((name) => !now.has(name)) },
    since: before,
    periods,
  };
}
