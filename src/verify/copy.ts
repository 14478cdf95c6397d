import { current, type Finding, FINDINGS, unknown } from './finding.ts';
import { differingKeys, type SourceVersion } from './source-version.ts';

export interface CopyEvidence {
  original: SourceVersion | undefined;
  copy: SourceVersion | undefined;
  /** The original's title. */
  of: string;
  /** Only these are copied. A key that the original has gained is missed all the same. */
  keys?: string[];
  /** It is no full copy, so only the keys that both have count, or of those the ones that the user has named. */
  common?: { only: string[] | undefined };
  reason: string;
  remedy: string;
}

/** A copier's own note of the version also moves with metadata, and a copy can be edited. So content decides. */
export function judgeCopy({
  original,
  copy,
  of,
  keys,
  common,
  reason,
  remedy,
}: CopyEvidence): Finding | undefined {
  if (!copy) return undefined;
  if (!original)
    return unknown(FINDINGS.sourceMissing, `It is a copy of ${of}, which does not exist.`, remedy);
  const isCommon = (key: string) =>
    original.content.has(key) && copy.content.has(key) && (common?.only?.includes(key) ?? true);
  const counts = (key: string) =>
    common ? isCommon(key) : !keys || keys.includes(key) || original.content.has(key);
  const isComparable = !common || [...copy.content.keys()].some(isCommon);
  if (isComparable && !differingKeys(original.content, copy.content).some(counts))
    return current(FINDINGS.sameContent, `It has the content of ${of}.`);
  return unknown(reason, `It has other content than ${of}.`, remedy);
}
