// What a rollout of a source cannot hold back or prove, for `why` and `rotate --dry-run` to say beforehand.
import type { Explanation, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { listContents } from '../collect/namespace-contents.ts';
import { readChain } from '../inspect/chain.ts';
import { causesOf, isIn } from '../inspect/forecaster.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { labelOf, type Owner, runsPods } from '../inspect/owner.ts';
import { governedBy, isAmong, select } from '../inspect/selection.ts';
import type { Placement } from '../rollout/policy.ts';
import { once } from '../runtime/remembered.ts';
import { noteOmissions, type Provenance, readProvenance } from './provenance.ts';
import { noteUnlisted, workloadsIn } from './source-readers.ts';
import { unrestarted } from './unrestarted.ts';

export interface RolloutWarning extends Explanation {
  /** The labels of the objects that it is about. */
  owners: string[];
}

/** The source with its siblings, and the readers of all of them read into the inspector. */
export async function credentialOf(inspector: Inspector, source: Source): Promise<Source[]> {
  if (!inspector.rules.rolloutPolicies?.length) return [source];
  const sources = [source, ...(await readProvenance(inspector)).siblingsOf(source)];
  await inspector.widen(sources.map(({ namespace }) => namespace));
  const targets = sources.map((each) => ({ type: 'source' as const, source: each }));
  await readChain(inspector, await select(inspector, targets, 'with copies'));
  return sources;
}

/** None unless a policy or a hold keeps a change of the source back. */
export async function rolloutWarnings(inspector: Inspector, source: Source): Promise<RolloutWarning[]> {
  const sources = await credentialOf(inspector, source);
  const members = () => governedBy(inspector.owners, isAmong(sources));
  const outlasting = await generatorWarnings(inspector, [source]);
  if (members().length === 0) return outlasting;
  const provenance = await readProvenance(inspector);
  // Whether a wave has a member anywhere cannot be told from one namespace. While it widens, the inspector lacks owners.
  if (skippedWaves(members()).length > 0) await inspector.widen();
  const ahead = await readersAhead(provenance, sources);
  noteOmissions(provenance.estate);
  return merged([
    ...ahead,
    ...idleCanaries(inspector, members()),
    ...emptyWaves(inspector, members()),
    ...outlasting,
  ]);
}

/** For the sources whose generator revokes the old credential sooner than a reader may get the new one. */
export async function generatorWarnings(inspector: Inspector, sources: Source[]): Promise<RolloutWarning[]> {
  const wanted = new Set(sources.map(sourceKey));
  const readers = new Map<string, { source: Source; owners: Owner[] }>();
  for (const owner of inspector.owners.filter(({ elsewhere }) => !elsewhere)) {
    for (const source of causesOf(owner).filter((cause) => wanted.has(sourceKey(cause))))
      once(readers, sourceKey(source), () => ({ source, owners: [] })).owners.push(owner);
  }
  const delayed = [...readers.values()].flatMap(({ source, owners }) =>
    owners.flatMap((owner) => {
      const delay = delayOf(inspector, owner, owners);
      return delay ? { source, owner, ...delay } : [];
    }),
  );
  if (delayed.length === 0) return [];
  const { producers } = await readProvenance(inspector);
  return merged(
    delayed.flatMap(({ source, owner, cause, atLeast }) =>
      producers.writersOf(source).flatMap(({ id, production: { generates } }) => {
        const { revokesAfter = Infinity } = generates ?? {};
        if (revokesAfter === Infinity || atLeast < revokesAfter) return [];
        const message = `${labelOf(id)} revokes the old credential ${revokesAfter / 1000} s after each sync, and ${cause} keeps the new one back for longer. Take these readers out of that, or have the generator keep old credentials for longer.`;
        return { reason: 'OutlastsCredential', message, owners: [labelOf(owner.id)] };
      }),
    ),
  );
}

/** What keeps a change back from this owner, and for how many milliseconds it can. */
function delayOf({ rules }: Inspector, { tracking }: Owner, readers: Owner[]) {
  if (rules.hold || tracking?.settings.hold) return { cause: 'a hold', atLeast: Infinity };
  if (!tracking?.placement) return undefined;
  const { policy, wave } = tracking.placement;
  if (policy.approval) return { cause: `the approval of policy ${policy.name}`, atLeast: Infinity };
  if (policy.windows.length > 0)
    return { cause: `a closed window of policy ${policy.name}`, atLeast: Infinity };
  const atLeast = policy.waves
    .filter((_, index) => index < wave && readers.some((reader) => isIn(reader, { policy, wave: index })))
    .reduce((sum, { soak }) => sum + soak, 0);
  return atLeast > 0 ? { cause: `the soak of policy ${policy.name}`, atLeast } : undefined;
}

async function readersAhead({ estate }: Provenance, sources: Source[]): Promise<RolloutWarning[]> {
  const keys = new Set(sources.map(sourceKey));
  const ahead = (why: string, reader: Parameters<typeof labelOf>[0]) => ({
    reason: 'GetsAhead',
    message: `It gets a change without waiting for its turn. ${why}`,
    owners: [labelOf(reader)],
  });
  const contents = await listContents(estate, estate.local, [
    ...new Set(sources.map(({ namespace }) => namespace)),
  ]);
  noteUnlisted(estate, contents.values());
  const workloads = [...contents].flatMap(([namespace, inside]) =>
    workloadsIn(namespace, inside).flatMap(({ reader, uses }) => {
      const own = uses.filter((use) => keys.has(sourceKey({ ...use, namespace })));
      if (own.length > 0 && reader.kind === 'CronJob') return ahead('Its next Job reads the source.', reader);
      return own.some(({ via }) => via === 'volume')
        ? ahead('The kubelet updates the file that it mounts.', reader)
        : [];
    }),
  );
  const owners = estate.inspector.owners
    .filter((owner) => causesOf(owner).some((cause) => keys.has(sourceKey(cause))))
    .flatMap((owner) => {
      const { placement, description } = owner.tracking ?? {};
      if (!placement)
        return owner.tracking ? ahead('No policy selects it, so it is triggered at once.', owner.id) : [];
      const waits = placement.wave > 0 || placement.policy.approval || placement.policy.windows.length > 0;
      return waits && description?.caveat && !runsPods(owner) ? ahead(description.caveat, owner.id) : [];
    });
  return [...workloads, ...owners];
}

/** The members of an early wave that render pods which nothing would restart. */
function idleCanaries(inspector: Inspector, members: Owner[]): RolloutWarning[] {
  const hasFollowers = ({ tracking }: Owner) =>
    members.some(
      (other) =>
        other.tracking?.placement?.policy === tracking?.placement?.policy &&
        (other.tracking?.placement?.wave ?? 0) > (tracking?.placement?.wave ?? Infinity),
    );
  return members.filter(hasFollowers).flatMap((canary) => {
    if (canary.tracking?.description.deploysTo?.elsewhere) return remoteCanary(canary);
    const { owners, sources } = inspector.graph.below([canary.id]);
    const rendered = new Set(sources.map(sourceKey));
    return unrestarted(inspector, owners, (source) => rendered.has(sourceKey(source)))
      .filter(({ reason }) => reason === 'NotRestarted')
      .map(({ workload }) => ({
        reason: 'CanaryProvesNothing',
        message: `Nothing would restart the pods of ${labelOf(workload.id)}, so later waves will wait for an approval. Give its pod template a checksum annotation, or track it.`,
        owners: [labelOf(canary.id)],
      }));
  });
}

function remoteCanary({ id, tracking }: Owner): RolloutWarning[] {
  if (tracking?.placement?.policy.trustRemoteHealth) return [];
  const warning = tracking?.description.cluster
    ? {
        reason: 'CanaryInOtherCluster',
        message:
          'This command does not read its pods. If nothing restarts them, later waves will wait for an approval.',
      }
    : {
        reason: 'CanaryProvesNothing',
        message:
          "The controller does not see the pods in its cluster, so later waves will wait for an approval. To rely on its tool's health there, set trustRemoteHealth in the policy.",
      };
  return [{ ...warning, owners: [labelOf(id)] }];
}

/** The waves that come before a member's, and that none of the members is in. */
function skippedWaves(members: Owner[]): Placement[] {
  const placements = members.flatMap(({ tracking }) => tracking?.placement ?? []);
  return [...new Set(placements.map(({ policy }) => policy))].flatMap((policy) => {
    const used = new Set(placements.filter((each) => each.policy === policy).map(({ wave }) => wave));
    return policy.waves.flatMap(({ selector, clusterSelector }, wave) =>
      (selector ?? clusterSelector) && !used.has(wave) && wave < Math.max(...used) ? { policy, wave } : [],
    );
  });
}

function emptyWaves({ owners }: Inspector, members: Owner[]): RolloutWarning[] {
  return skippedWaves(members)
    .filter((placement) => !owners.some((owner) => !owner.untracked && isIn(owner, placement)))
    .map(({ policy, wave }) => ({
      reason: 'EmptyWave',
      message: `Wave ${wave + 1} of policy ${policy.name} selects no tracked owner, so later waves will wait for an approval. Correct its selector.`,
      owners: [],
    }));
}

function merged(warnings: RolloutWarning[]): RolloutWarning[] {
  const byMessage = new Map<string, RolloutWarning>();
  for (const warning of warnings)
    once(byMessage, warning.message, () => ({ ...warning, owners: [] })).owners.push(...warning.owners);
  return [...byMessage.values()].map((warning) => ({ ...warning, owners: [...new Set(warning.owners)] }));
}
