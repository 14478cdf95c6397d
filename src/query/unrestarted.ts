// The workloads whose pods nothing would restart when a source that they read changes.
import type { Explanation, Source } from '../adapter.ts';
import { IGNORE_ANNOTATION, isTrue } from '../api/annotations.ts';
import { sourceKey } from '../api/keys.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { placeOfSource } from '../inspect/owner-graph.ts';
import { type Owner, referencesOf, runsPods } from '../inspect/owner.ts';

const TRACK_IT =
  'set --workloads (adapters.workloads.enabled in the chart) and annotate it with gitops-resync.io/enabled: "true"';
const RENDERED: Explanation = {
  reason: 'NotRestarted',
  message: `It reads a Secret or ConfigMap that a release renders, and nothing restarts its pods when that changes. Give its pod template a checksum annotation, or ${TRACK_IT}.`,
};
const DIRECT: Explanation = {
  reason: 'NotRestarted',
  message: `It reads a Secret or ConfigMap directly, and nothing restarts its pods when that changes. To have them restarted, ${TRACK_IT}.`,
};
const CHECKSUM_UNPROVEN: Explanation = {
  reason: 'ChecksumUnproven',
  message:
    'It reads a rendered Secret and a rendered ConfigMap, and none of its checksum annotations names a Secret. Check that one covers it: "gitops-resync audit" shows that after a change.',
};
/** A generator puts a hash of the content into the name, so a change gives the pod template a new name to read. */
const HASHED_NAME = /-[2456789bcdfghkmt]{10}$/;

export interface Unrestarted extends Explanation {
  workload: Owner;
  sources: Source[];
}

/** Those among `owners`, for the sources that `counts` accepts. What a person has opted out is left out. */
export function unrestarted(
  inspector: Inspector,
  owners: Owner[],
  counts: (source: Source, reader: Owner) => boolean,
): Unrestarted[] {
  return owners.flatMap((workload) => {
    if (!runsPods(workload) || isLeftAlone(workload)) return [];
    const sources = unfollowedBy(inspector, workload).filter((source) => counts(source, workload));
    const why = sources.length > 0 && whyNotRestarted(inspector, workload, sources);
    return why ? { workload, sources, ...why } : [];
  });
}

/** A workload that another controller is asked to restart has a gap of its own that says so. */
function isLeftAlone({ tracking }: Owner): boolean {
  const reason = tracking?.untracked?.reason ?? '';
  return (
    ['OptedOut', 'Deleting'].includes(reason) ||
    tracking?.description.gap?.reason === 'ReloaderAnnotationsOff'
  );
}

function unfollowedBy({ sources }: Inspector, workload: Owner): Source[] {
  const handled = new Set([...referencesOf(workload), ...(workload.tracking?.excluded ?? [])].map(sourceKey));
  const read = new Map(workload.readable().map((source) => [sourceKey(source), source]));
  return [...read.values()].filter(
    (source) =>
      !handled.has(sourceKey(source)) &&
      !HASHED_NAME.test(source.name) &&
      !isTrue(sources.metadata(source)?.marks?.[IGNORE_ANNOTATION]),
  );
}

function whyNotRestarted(
  { graph, sources: known, adapters }: Inspector,
  workload: Owner,
  sources: Source[],
): Explanation | undefined {
  const { checksums = [] } = workload.tracking?.description ?? {};
  const own = graph.renderersAt(workload.id);
  const renderersOf = (source: Source) => graph.renderersAt(placeOfSource(source));
  // A checksum can cover only what the workload's own chart renders, or reads.
  const isInChart = (source: Source) => {
    const marks = known.metadata(source)?.marks ?? {};
    const stamp = adapters.flatMap(({ stampKeys = [] }) => stampKeys).filter((key) => key in marks);
    // The marks are compared as well, since a release that was installed by hand has no owner.
    if (stamp.length > 0 && workload.stamps)
      return stamp.every((key) => workload.stamps?.[key] === marks[key]);
    return renderersOf(source).some((renderer) => own.length === 0 || own.includes(renderer));
  };
  const isReadByChart = (source: Source) =>
    own.flatMap(referencesOf).some((reference) => sourceKey(reference) === sourceKey(source));
  const bare = sources.filter(
    (source) => checksums.length === 0 || !(isInChart(source) || isReadByChart(source)),
  );
  if (bare.length > 0) return bare.every(isInChart) ? RENDERED : DIRECT;
  const readsBoth = new Set(sources.map(({ kind }) => kind)).size > 1;
  return readsBoth && !checksums.some((name) => /secret|credential/i.test(name))
    ? CHECKSUM_UNPROVEN
    : undefined;
}
