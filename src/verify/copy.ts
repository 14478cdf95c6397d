import { current, type Finding, FINDINGS, unknown } from './finding.ts';
import { differingKeys, type SourceVersion } from './source-version.ts';

export interface CopyEvidence {
  original: SourceVersion | undefined;
  copy: SourceVersion | undefined;
  /** The original's title. */
  of: string;
  /** Only these are copied. A key that the original has gained is missed all the same. */
  keys?: string[];
  /** The user has asked about these alone. */
  only?: string[];
  reason: string;
  remedy: string;
}

/** A copier's own note of the version also moves with metadata, and a copy can be edited. So content decides. */
export function judgeCopy({
  original,
  copy,
  of,
  keys,
  only,
  reason,
  remedy,
}: CopyEvidence): Finding | undefined {
  if (!copy) return undefined;
  if (!original)
    return unknown(FINDINGS.sourceMissing, `It is a copy of ${of}, which does not exist.`, remedy);
  const differing = differingKeys(original.content, copy.content).filter(
    (key) => only?.includes(key) ?? true,
  );
  if (!differing.some((key) => !keys || keys.includes(key) || original.content.has(key)))
    return current(FINDINGS.sameContent, `It has the content of ${of}.`);
  return unknown(reason, `It has other content than ${of}.`, remedy);
}
