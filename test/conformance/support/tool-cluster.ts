// The clusters in which the real tools run. They have the tools' CRDs and ours.
import { startCluster, WATCHABLE } from '../../support/cluster/control-plane.ts';
import { packImage } from '../../support/node/images.ts';
import { startNode } from '../../support/node/node.ts';
import { resyncCrd } from '../../support/program/program.ts';
import { GITJOB_IMAGE } from './fleet.ts';
import { upstreamCrds, upstreamFile } from './upstream.ts';

async function crdsFor(files: readonly string[]) {
  return [...upstreamCrds(...files), await resyncCrd()];
}

/** An API server alone, for cases that decide themselves when a Job runs or a Deployment is ready. */
export async function startToolCluster(files: readonly string[]) {
  return startCluster({ crds: await crdsFor(files), apiServerFlags: WATCHABLE });
}

/** A real node. If Fleet is among the tools, its Jobs run there as pods. */
export async function startToolNode(files: readonly string[]) {
  const node = await startNode({ crds: await crdsFor(files) });
  if (files.includes('fleet')) await node.importImage(await packImage(GITJOB_IMAGE, [upstreamFile('fleet')]));
  return node;
}
