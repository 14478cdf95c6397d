import { type Health, nameOf, type OwnerKind, type Resource } from '../adapter.ts';
import { resourceKey } from '../api/keys.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Participant } from '../rollout/member.ts';
import type { Placement, RolloutPolicy } from '../rollout/policy.ts';
import type { Tracking } from './tracking.ts';

/** Where its record last placed an owner that cannot be described at present. */
function recordedPlacement({ rollout }: ResyncStatus, policies: RolloutPolicy[]): Placement | undefined {
  const policy = policies.find(({ name }) => name === rollout?.policy);
  return rollout && policy?.waves[rollout.wave - 1] && { policy, wave: rollout.wave - 1 };
}

/** An adapter that throws fails its own owner, when that is planned. */
export function ownHealthOf(owner: Resource, kind: OwnerKind): Health {
  try {
    return kind.health?.(owner) ?? 'healthy';
  } catch {
    return 'progressing';
  }
}

/** Undefined unless the owner is under a policy. The controller and the commands both ask here. */
export function participantOf(
  owner: Resource,
  kind: OwnerKind,
  { tracking, status }: { tracking?: Tracking; status: ResyncStatus },
  policies: RolloutPolicy[] = [],
): Participant | undefined {
  const placement = tracking ? tracking.placement : recordedPlacement(status, policies);
  if (!placement) return undefined;
  const { knownAs, cluster } = tracking?.description ?? {};
  const health = tracking ? ownHealthOf(owner, kind) : 'progressing';
  return {
    key: resourceKey(owner),
    name: knownAs ? `${knownAs.kind} ${knownAs.name} on cluster ${knownAs.cluster}` : nameOf(owner),
    cluster: cluster?.name ?? '',
    placement,
    health,
    status,
  };
}
