import type { ReportedSource } from '../adapter.ts';
import type { Digester } from '../api/digest.ts';
import type { StoredReference } from '../api/resync.ts';
import type { Reading } from '../plan/changes/reference.ts';
import type { TrackedReference } from '../plan/tracking.ts';

/** The reading of a source whose content its adapter reports. */
export function readReport(
  reference: TrackedReference,
  { content, resourceVersion, meaning }: ReportedSource,
  stored: StoredReference | undefined,
  digester: Digester,
): Reading {
  const payload = { metadata: { resourceVersion }, data: { content } };
  const digest = digester.of(digester.snapshot('', reference, payload), {});
  const held = meaning === 'held';
  // The object that shows the content comes and goes, which alone is not worth a write.
  if (stored && (meaning === 'unsure' || digest === stored.digest))
    return { digest: stored.digest, resourceVersion: stored.resourceVersion, held };
  return { digest, resourceVersion, held, rekeyed: stored && !digester.canCompare(stored.digest) };
}
