/** Reloader's annotations that have no effect where they stand. */
import type { Explanation, MarkFinding, SourceKind } from '../../src/adapter.ts';
import { isObjectName } from './name-list.ts';
import {
  type Annotations,
  decides,
  EXCLUDE_KEYS,
  IGNORE,
  MATCH,
  OPT_IN_KEYS,
  PAUSE_PERIOD,
  ROLLOUT_STRATEGY,
  SEARCH,
  typesOf,
  WORKLOAD_KEYS,
} from './reloader.ts';

export interface Annotated {
  kind: string;
  own: Annotations;
  template: Annotations;
  /** It asks for reloads in some way. */
  tracked: boolean;
}

const TUNING_KEYS = [...EXCLUDE_KEYS, PAUSE_PERIOD, ROLLOUT_STRATEGY];
const ONLY_FOR: Record<string, string> = { [PAUSE_PERIOD]: 'Deployment', [ROLLOUT_STRATEGY]: 'Rollout' };

const misplaced = (message: string) => ({ reason: 'MisplacedAnnotation', message });
const ineffective = (message: string) => ({ reason: 'IneffectiveAnnotation', message });
const quoted = (key: string, value: string) => `${key}: "${value.slice(0, 64)}"`;

export function idleOnWorkload(workload: Annotated): Explanation[] {
  return [
    ...Object.entries(workload.own).flatMap(
      ([key, value]) => unknown(key) ?? onMetadata(key, value, workload) ?? [],
    ),
    ...Object.entries(workload.template).flatMap(
      ([key, value]) => unknown(key) ?? onTemplate(key, value, workload) ?? [],
    ),
  ];
}

export const SELECTS_NOTHING = ineffective(
  'Its Reloader annotations select no source: the pods read none, or none that has reloader.stakater.com/match: "true" where search asks for that, or each is excluded or ignored.',
);

function unknown(key: string): Explanation | undefined {
  if (key === MATCH || key === IGNORE)
    return misplaced(`${key} has no effect on a workload. Move it to the Secret or ConfigMap.`);
  if (WORKLOAD_KEYS.includes(key)) return undefined;
  return ineffective(`${key} is none of Reloader's annotations. Check its spelling.`);
}

function onMetadata(key: string, value: string, { kind, tracked }: Annotated): Explanation | undefined {
  const only = ONLY_FOR[key];
  if (only && only !== kind)
    return misplaced(`${key} has no effect on a ${kind}, only on a ${only}. Remove it.`);
  if (TUNING_KEYS.includes(key) && !tracked)
    return ineffective(`${key} has no effect, as no annotation asks for reloads. Add one, or remove it.`);
  return badValue(key, value);
}

function onTemplate(key: string, value: string, { own }: Annotated): Explanation | undefined {
  if (TUNING_KEYS.includes(key))
    return misplaced(`${key} has no effect on the pod template. Move it to the workload's metadata.`);
  if (OPT_IN_KEYS.includes(key) && typesOf(key).every((type) => decides(own, type))) {
    return misplaced(
      `${key} has no effect on the pod template, as the workload's own annotations decide alone. Move it there.`,
    );
  }
  return badValue(key, value);
}

function badValue(key: string, value: string): Explanation | undefined {
  if (key === SEARCH) return notTrue(key, value);
  if (key === ROLLOUT_STRATEGY && value !== 'restart' && value !== 'rollout')
    return ineffective(`${quoted(key, value)} counts as "rollout". Use that, or "restart".`);
  const names = EXCLUDE_KEYS.includes(key) ? value.split(',').map((name) => name.trim()) : [];
  const bad = names.find((name) => name !== '' && !isObjectName(name));
  return bad === undefined
    ? undefined
    : ineffective(`${quoted(key, bad)} excludes nothing. List names, not patterns.`);
}

function notTrue(key: string, value: string): Explanation | undefined {
  if (value === 'true' || value === 'false') return undefined;
  return ineffective(`${quoted(key, value)} counts as false. Only "true" in lower case has an effect.`);
}

export function explainMarks(kind: SourceKind, marks: Annotations): MarkFinding[] {
  return Object.entries(marks).flatMap(([key, value]): MarkFinding[] => {
    if (key === IGNORE && value === 'true') {
      const message = `It has ${key}: "true", which workloads honour unless --no-reloader-annotations is set.`;
      return [{ reason: 'Ignored', message }];
    }
    const finding = WORKLOAD_KEYS.includes(key)
      ? misplaced(`${key} has no effect on a ${kind}. Move it to the workload that reads it.`)
      : [MATCH, IGNORE].includes(key) && notTrue(key, value);
    return finding ? [{ ...finding, idle: true }] : [];
  });
}
