import { IGNORE_ANNOTATION, isTrue } from '../api/annotations.ts';
import type { Digester } from '../api/digest.ts';
import { referenceId, sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { StoredReference } from '../api/resync.ts';
import { hasCode, TooLargeError } from '../kube/errors.ts';
import type { Observed, Reading } from '../plan/changes.ts';
import type { TrackedReference } from '../plan/tracking.ts';
import type { SourceCache } from './sources.ts';

/**
 * Reads the current digest of each reference, with a GET only where the source has a new version.
 * A baseline is read after `baselineAfter`, when the owner's version arrived, or an old change would seem new.
 */
export async function readSources(
  references: TrackedReference[],
  known: StoredReference[],
  sources: SourceCache,
  digester: Digester,
  baselineAfter: number,
  signal: AbortSignal,
): Promise<Observed> {
  const storedById = new Map(known.map((stored) => [referenceId(stored), stored]));
  const observed: Observed = { observations: [] };
  for (const reference of references) {
    const stored = storedById.get(referenceId(reference));
    signal.throwIfAborted();
    const reading = await readDigest(reference, stored, sources, digester, baselineAfter);
    if (typeof reading === 'string') {
      observed.unreadable ??= {
        reason: REASONS.sourceUnreadable,
        message: `${sourceKey(reference)} ${reading}.`,
      };
    }
    observed.observations.push({
      reference,
      stored,
      reading: typeof reading === 'string' ? undefined : reading,
    });
  }
  return observed;
}

async function readDigest(
  reference: TrackedReference,
  stored: StoredReference | undefined,
  sources: SourceCache,
  digester: Digester,
  baselineAfter: number,
): Promise<Reading | string> {
  const informer = sources.informers[reference.kind];
  if (!informer.covers(reference.namespace)) return 'is not watched: add its namespace to --namespaces';
  if (!informer.isSynced(reference.namespace))
    return `cannot be watched (${informer.problem ?? 'it is being listed'})`;

  const metadata = sources.metadata(reference);
  const ignored = isTrue(metadata?.marks?.[IGNORE_ANNOTATION]);
  const rekeyed = stored && !digester.canCompare(stored.digest);
  if (
    stored?.resourceVersion === (metadata?.resourceVersion ?? '') &&
    !rekeyed &&
    !sources.hasFetched(reference)
  ) {
    return { digest: stored.digest, resourceVersion: stored.resourceVersion, ignored };
  }
  try {
    const snapshot = await sources.snapshot(reference, digester, stored ? 0 : baselineAfter);
    const resourceVersion = snapshot?.resourceVersion ?? '';
    return { digest: digester.of(snapshot, reference), resourceVersion, ignored, rekeyed };
  } catch (error) {
    // Any other error passes, so the whole owner is tried again and a burst stays one trigger.
    if (hasCode(error, 403) || error instanceof TooLargeError) return `cannot be read (${error.message})`;
    throw error;
  }
}
