// Which owner has rendered a source, as the source's own labels and annotations tell.
import type { Explanation, KubeObject, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import { metadataOf, SOURCE_APIS } from '../cache/sources.ts';
import { hasCode } from '../kube/errors.ts';
import { METADATA, pathOf } from '../kube/resources.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Owner, referencesOf } from '../inspect/owner.ts';

type Marks = Readonly<Record<string, string>> | undefined;

const NOT_RESTARTED: Explanation = {
  reason: 'NotRestarted',
  message:
    'It reads a Secret or ConfigMap that a tracked owner renders, and nothing restarts its pods when that changes. Give its pod template a checksum annotation, or set --workloads and annotate it with gitops-resync.io/enabled: "true".',
};
const CHECKSUM_UNPROVEN: Explanation = {
  reason: 'ChecksumUnproven',
  message:
    'It reads a rendered Secret and a rendered ConfigMap, and none of its checksum annotations names a Secret. Check that one covers it: "gitops-resync audit" shows that after a change.',
};

/** Gives the test of whether one of these owners has rendered a source. */
function renderedBy(owners: Owner[]): (marks: Marks) => boolean {
  const stamps = owners
    .map(({ tracking, elsewhere }) => (elsewhere ? undefined : tracking?.description.stamp))
    .filter((stamp) => stamp !== undefined);
  const shapes = [...new Set(stamps.map((stamp) => Object.keys(stamp).join()))].map((shape) =>
    shape.split(','),
  );
  const textOf = (marks: Marks, keys: string[]) => JSON.stringify(keys.map((key) => [key, marks?.[key]]));
  const known = new Set(stamps.map((stamp) => textOf(stamp, Object.keys(stamp))));
  return (marks) => shapes.some((keys) => known.has(textOf(marks, keys)));
}

/** The workloads that read what `renderers` render, and that nothing would restart. */
export function unrestarted({ owners, sources }: Inspector, renderers: Owner[]): [Owner, Explanation][] {
  const isRendered = renderedBy(renderers.filter(({ untracked }) => !untracked));
  return owners.flatMap((owner): [Owner, Explanation][] => {
    const { checksums } = owner.tracking?.description ?? {};
    if (!checksums || owner.tracking?.untracked?.reason === 'OptedOut') return [];
    const followed = new Set(referencesOf(owner).map(sourceKey));
    const read = owner
      .readable()
      .filter((source) => !followed.has(sourceKey(source)) && isRendered(sources.metadata(source)?.marks));
    if (read.length === 0) return [];
    if (checksums.length === 0) return [[owner, NOT_RESTARTED]];
    const readsBoth = new Set(read.map(({ kind }) => kind)).size > 1;
    return readsBoth && !checksums.some((name) => /secret|credential/i.test(name))
      ? [[owner, CHECKSUM_UNPROVEN]]
      : [];
  });
}

/** The sources that `renderers` render and that a tracked owner follows, each with the version that it has now. */
export async function renderedVersions(
  { owners, cache }: Inspector,
  renderers: Owner[],
): Promise<Map<string, string>> {
  if (!renderers.some(({ tracking }) => tracking?.description.stamp)) return new Map();
  const isRendered = renderedBy(renderers);
  const { client, marks } = cache.sourceOptions;
  const followed = owners
    .flatMap((owner) => (owner.elsewhere ? [] : referencesOf(owner)))
    .filter((source) => !isReported(source));
  const versions = new Map<string, string>();
  for (const source of new Map<string, Source>(followed.map((each) => [sourceKey(each), each])).values()) {
    if (!cache.sources.whyUnwatched(source) && !isRendered(cache.sources.metadata(source)?.marks)) continue;
    // The watch of sources may lag behind that of the records.
    const path = pathOf(SOURCE_APIS[source.kind], source.namespace, source.name);
    const object = await client.find<KubeObject>(path, { accept: METADATA }).catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
    });
    if (object && isRendered(metadataOf(object, marks).marks))
      versions.set(sourceKey(source), object.metadata.resourceVersion);
  }
  return versions;
}
