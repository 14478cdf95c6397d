import type { Explanation } from '../adapter.ts';
import { IGNORE_ANNOTATION, isTrue } from '../api/annotations.ts';
import type { Digester } from '../api/digest.ts';
import { referenceId, sourceKey } from '../api/keys.ts';
import type { StoredReference } from '../api/resync.ts';
import { hasCode, TooLargeError } from '../kube/errors.ts';
import type { Observation, Reading } from '../plan/changes.ts';
import type { TrackedReference } from '../plan/tracking.ts';
import type { SourceCache } from './sources.ts';

export interface Lens {
  watch: SourceCache;
  digester: Digester;
  /** A baseline must not be older than the owner's reference to it, or an old change would seem new. */
  baselineAfter: number;
}

export interface Observed {
  observations: Observation[];
  /** The first source that cannot be read until a person acts. The others still count. */
  unreadable?: Explanation;
}

/** Reads the current digest of each reference, with a GET only where the source has a new version. */
export async function observe(
  references: TrackedReference[],
  known: StoredReference[],
  lens: Lens,
): Promise<Observed> {
  const storedById = new Map(known.map((stored) => [referenceId(stored), stored]));
  const observed: Observed = { observations: [] };
  for (const reference of references) {
    const stored = storedById.get(referenceId(reference));
    const reading = await read(reference, stored, lens);
    if (typeof reading === 'string') {
      observed.unreadable ??= { reason: 'SourceUnreadable', message: `${sourceKey(reference)} ${reading}.` };
    }
    observed.observations.push({
      reference,
      stored,
      reading: typeof reading === 'string' ? undefined : reading,
    });
  }
  return observed;
}

async function read(
  reference: TrackedReference,
  stored: StoredReference | undefined,
  lens: Lens,
): Promise<Reading | string> {
  const { watch, digester } = lens;
  const informer = watch.informers[reference.kind];
  if (!informer.covers(reference.namespace)) return 'is not watched: add its namespace to --namespaces';
  if (!informer.isSynced(reference.namespace))
    return `cannot be watched (${informer.problem ?? 'it is being listed'})`;

  const metadata = watch.metadata(reference);
  const ignored = isTrue(metadata?.marks?.[IGNORE_ANNOTATION]);
  const rekeyed = stored && !digester.canCompare(stored.digest);
  if (
    stored?.resourceVersion === (metadata?.resourceVersion ?? '') &&
    !rekeyed &&
    !watch.hasFetched(reference)
  ) {
    return { digest: stored.digest, resourceVersion: stored.resourceVersion, ignored };
  }
  try {
    const snapshot = await watch.snapshot(reference, digester, stored ? 0 : lens.baselineAfter);
    const resourceVersion = snapshot?.resourceVersion ?? '';
    return { digest: digester.of(snapshot, reference), resourceVersion, ignored, rekeyed };
  } catch (error) {
    // Any other error passes, so the whole owner is tried again and a burst stays one trigger.
    if (hasCode(error, 403) || error instanceof TooLargeError) return `cannot be read (${error.message})`;
    throw error;
  }
}
