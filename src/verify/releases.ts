import type { ReleaseEvidence } from '../adapter.ts';
import { type Difference, differences } from '../helm/diff.ts';
import type { Release } from '../helm/release.ts';
import { Unsure } from '../helm/values.ts';
import { type Composing, type Expected, expectedValues } from './expected-values.ts';
import { CannotTell, type Finding, FINDINGS } from './finding.ts';
import type { Reader, StoredRelease } from './reader.ts';

const MOST_PATHS = 50;

export interface ComparedRelease extends Pick<Expected, 'versions'> {
  finding: Finding;
  revision: number;
}

/** The revision that is deployed. One that is not the highest proves nothing: a later one may have changed objects. */
export async function deployedRelease(evidence: ReleaseEvidence, reader: Reader): Promise<StoredRelease> {
  const revision = await reader.highestRevision(evidence, evidence.revision);
  const release = await reader.release(evidence, revision);
  const what = titleOf(evidence, revision);
  const isOwn = Object.entries(evidence.chartAnnotations ?? {}).every(
    ([name, value]) => release?.chartAnnotations[name] === value,
  );
  if (!release || !isOwn) {
    const message = `${what} ${release ? 'was deployed by something else' : 'is not stored'}.`;
    throw new CannotTell(FINDINGS.releaseMissing, message, 'Redeploy it.');
  }
  if (release.status === 'deployed') return release;
  const status = /^[a-z-]{1,20}$/.test(release.status) ? release.status : 'not deployed';
  const remedy = status.startsWith('pending') ? 'Wait for it to end.' : 'Correct what makes it fail.';
  throw new CannotTell(
    FINDINGS.releaseNotDeployed,
    `${what} is ${status}, so its objects may be from either revision.`,
    remedy,
  );
}

function titleOf({ namespace, name }: ReleaseEvidence, revision: number): string {
  return `Revision ${revision} of Helm release ${namespace}/${name}`;
}

/** Would a deploy now supply the values that the release holds? Throws `CannotTell`. */
export async function compareRelease(
  evidence: ReleaseEvidence,
  release: Release,
  composing: Composing,
): Promise<ComparedRelease> {
  const what = titleOf(evidence, release.revision);
  const { values, versions, partial } = await expectedValues(evidence.values, composing);
  const found = compare(release, values);
  const result = { versions, revision: release.revision };
  // Without the inline values, or where removed keys are kept, a key too many in the release proves nothing.
  const proof = found.filter(({ type }) => type !== 'removed' || !(partial ?? evidence.keepsRemoved));
  if (proof.length === 0) {
    if (partial) throw partial;
    if (found.length > 0) {
      const message = `${what} has every value of its sources, and others that it keeps from earlier revisions.`;
      throw new CannotTell(FINDINGS.valuesKept, message, 'Upgrade it once without keeping values.');
    }
    const message = `${what} has the values of its sources.`;
    return { ...result, finding: { verdict: 'Current', reason: FINDINGS.valuesMatch, message } };
  }
  const other =
    evidence.otherValues && (await expectedValues(evidence.otherValues, { ...composing, fresh: false }));
  if (other && compare(release, other.values).length === 0) {
    const message = `${what} has an inline value at a targetPath, and versions of the tool differ on which of them wins.`;
    throw new CannotTell(FINDINGS.valuesUnsure, message, 'Remove the inline value.');
  }
  const emptied =
    Object.keys(values).length === 0 &&
    'No values are left, and Helm then reuses the old ones: supply at least one.';
  const paths = proof.slice(0, MOST_PATHS).map(({ path, type }) => `${path} (${type})`);
  return {
    ...result,
    finding: {
      verdict: 'Stale',
      reason: FINDINGS.valuesDiffer,
      message: `${what} differs from its sources in ${proof.length} ${proof.length === 1 ? 'value' : 'values'}.`,
      remedy: emptied || evidence.obstacle,
      paths,
    },
  };
}

function compare({ config }: Release, values: Expected['values']): Difference[] {
  try {
    return differences(config, values);
  } catch (error) {
    if (!(error instanceof Unsure)) throw error;
    throw new CannotTell(FINDINGS.valuesUnsure, `The map of its values ${error.message}.`);
  }
}
