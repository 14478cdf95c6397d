import type { Explanation, Source } from '../../adapter.ts';
import { sourceKey } from '../../api/keys.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { placeOfSource, readBy } from '../../inspect/owner-graph.ts';
import { knownAs, labelOf, type Owner, referencesOf, runsPods, summaryOf } from '../../inspect/owner.ts';
import { unrestarted } from '../unrestarted.ts';

/** The readers of what the triggered owners render, and whether the change goes on through each. */
export function downstreamOf(inspector: Inspector, source: Source) {
  const { owners, sources } = inspector.graph.below([placeOfSource(source)]);
  const inChain = new Set(owners);
  const rendered = new Set(sources.map(sourceKey).filter((key) => key !== sourceKey(source)));
  const stuck = new Map(
    unrestarted(inspector, owners, (each) => rendered.has(sourceKey(each))).map((gap) => [gap.workload, gap]),
  );
  return owners.flatMap((owner) => {
    const reads = [...new Set(readBy(owner).map(sourceKey))].filter(
      (key) => rendered.has(key) && !owner.elsewhere,
    );
    const renderedBy = runsPods(owner)
      ? []
      : inspector.graph.renderersAt(owner.id).filter((it) => inChain.has(it));
    const through = [...reads, ...renderedBy.map(({ id }) => labelOf(id))];
    if (through.length === 0) return [];
    const { reason, message } = stuck.get(owner) ?? howItFollows(owner, reads);
    return { owner: owner.id, knownAs: knownAs(owner), through, reason, message };
  });
}

function howItFollows(owner: Owner, reads: string[]): Explanation {
  if (referencesOf(owner).some((reference) => reads.includes(sourceKey(reference))))
    return { reason: 'Tracked', message: 'It is triggered when that changes.' };
  if (reads.length === 0)
    return { reason: 'FollowsRelease', message: 'Its tool deploys it again if its spec changes.' };
  if (owner.tracking?.description.checksums?.length)
    return {
      reason: 'FollowsRelease',
      message: 'Its checksum annotation restarts its pods when that changes.',
    };
  return summaryOf(owner);
}
