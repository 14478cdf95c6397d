// A tool that keeps no manifest has applied an object unless the object's own metadata says otherwise.
import type { KubeObject } from '../adapter.ts';
import { createdAt } from '../kube/managed-fields.ts';
import { type Finding, FINDINGS, unknown } from './finding.ts';
import { managedFieldsOf } from './source-version.ts';

const CARRIERS = /"f:(data|stringData|binaryData|env|args|command|values|substitute)"/;

export interface Applied {
  createdAt: number;
  marks: Record<string, string>;
  /** Since its tool last wrote it, kubectl has written a field that can carry a credential. */
  editedByHand: boolean;
}

export interface Applier {
  skips: Readonly<Record<string, string[]>>;
  /** Its sources have not been written since this time. */
  sourcesStableFrom: number;
}

/** Without kubectl's copy of the object, which may hold its data. */
export function marksOf({ metadata }: KubeObject): Record<string, string> {
  const all = Object.entries({ ...metadata.labels, ...metadata.annotations });
  return Object.fromEntries(all.filter(([name]) => !name.endsWith('/last-applied-configuration')));
}

export function appliedOf(object: KubeObject): Applied {
  const writers = managedFieldsOf(object).filter(({ subresource }) => !subresource);
  const isKubectl = ({ manager = '' }) => manager.startsWith('kubectl');
  const carriers = writers.filter(({ fieldsV1 }) => CARRIERS.test(JSON.stringify(fieldsV1 ?? {})));
  const tools = writers.filter(
    (entry) => !isKubectl(entry) && (entry.operation === 'Apply' || carriers.includes(entry)),
  );
  const lastApplied = Math.max(...tools.map(({ time = '' }) => Date.parse(time) || 0));
  return {
    createdAt: createdAt(object.metadata) ?? NaN,
    marks: marksOf(object),
    editedByHand:
      tools.length > 0 &&
      carriers.some((entry) => isKubectl(entry) && Date.parse(entry.time ?? '') >= lastApplied),
  };
}

export function judgeApplied(object: Applied, { skips, sourcesStableFrom }: Applier): Finding | undefined {
  const skip = Object.keys(skips).find((name) =>
    skips[name]?.includes(object.marks[name]?.toLowerCase() ?? ''),
  );
  if (skip && !(object.createdAt >= sourcesStableFrom))
    return unknown(
      FINDINGS.notApplied,
      `Its ${skip} makes its tool leave it as it is, so it may have what it was first given.`,
      'Remove that for one run, or delete the object so that its tool creates it again.',
    );
  if (!object.editedByHand) return undefined;
  const message = 'It was edited with kubectl after its tool last applied it.';
  return unknown(FINDINGS.edited, message, 'Have its tool apply it again.');
}
