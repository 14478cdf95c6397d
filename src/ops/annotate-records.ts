import PQueue from 'p-queue';
import type { KubeObject } from '../adapter.ts';
import { recordName, RESYNCS } from '../api/resync.ts';
import { abridged } from '../runtime/abridged.ts';
import { type Owner, titlesOf } from '../inspect/owner.ts';
import { hasCode } from '../kube/errors.ts';
import { pathOf } from '../kube/resources.ts';
import { messageOf, SetupError } from '../runtime/errors.ts';

const WRITES_AT_ONCE = 8;
/** A controller that runs takes a request up at once, even if it must then wait its turn. */
export const PICK_UP = 30_000;

/** The only write that a command makes. The controller does the rest, with all of its guards. */
export async function annotateRecords(
  verb: 'trigger' | 'approve',
  owners: Owner[],
  annotationsOf: (owner: Owner) => Record<string, string | undefined>,
): Promise<void> {
  const refused: Owner[] = [];
  let firstError: unknown;
  const annotate = async (owner: Owner) => {
    const { client, records } = owner.ownerCluster;
    const path = pathOf(RESYNCS, owner.record?.owner.namespace, recordName(owner.id));
    try {
      records.informer.learn(
        await client.patch<KubeObject>(path, 'merge', { metadata: { annotations: annotationsOf(owner) } }),
      );
    } catch (error) {
      refused.push(owner);
      firstError ??= error;
    }
  };
  // A later wave must find the earlier ones asked already.
  const waveOf = ({ tracking }: Owner) => tracking?.placement?.wave ?? 0;
  for (const wave of [...new Set(owners.map(waveOf))].sort((a, b) => a - b)) {
    const members = owners.filter((owner) => waveOf(owner) === wave);
    await new PQueue({ concurrency: WRITES_AT_ONCE }).addAll(members.map((owner) => () => annotate(owner)));
  }
  if (refused.length === 0) return;
  const fix = hasCode(firstError, 403) ? 'grant patch on resyncs.gitops-resync.io' : 'try again';
  const done = verb === 'trigger' ? 'asked for' : 'approved';
  const others =
    owners.length > refused.length ? `; the other ${owners.length - refused.length} were ${done}` : '';
  throw new SetupError(
    `cannot ${verb} ${abridged(titlesOf(refused))} (${messageOf(firstError)}): ${fix}${others}`,
  );
}
