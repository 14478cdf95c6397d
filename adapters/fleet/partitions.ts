// Divides a Bundle's BundleDeployments as Fleet does.
import { type Resource, selects } from '../../src/adapter.ts';
import { cluster, clusterGroup, type Limit, type PartitionRule, type RolloutStrategy } from './kinds.ts';
import type { Deployment } from './outcome.ts';
import type { Situation } from './situation.ts';

const DISPLAY_NAME = 'management.cattle.io/cluster-display-name';
const AUTO_PARTITIONS = { threshold: 200, size: '25%' };

export interface Partition {
  name: string;
  members: Deployment[];
  maxUnavailable: number;
}

interface Place {
  name: string;
  labels: Record<string, string>;
  groups: Resource<{ labels: Record<string, string> }>[];
}

/** A percentage is rounded down, but not to nothing. */
export function limitOf(count: number, limit: Limit = '100%'): number {
  if (typeof limit === 'number') return Math.max(0, Math.min(limit, count));
  const number = Number.parseFloat(limit) || 0;
  return Math.max(1, Math.min(limit.endsWith('%') ? Math.floor((count * number) / 100) : number, count));
}

/** In the order of the rollout. Undefined if that takes labels or groups that are not watched. */
export function partitionsOf(
  all: Deployment[],
  rollout: RolloutStrategy,
  situation: Situation,
): Partition[] | undefined {
  const partition = (name: string, members: Deployment[], limit = rollout.maxUnavailable) => ({
    name,
    members,
    maxUnavailable: limitOf(members.length, limit),
  });
  if (!rollout.partitions?.length)
    return chunksOf(all, rollout).map((members, index) => partition(String(index + 1), members));
  if (!canTell(rollout, situation)) return undefined;
  const places = placesOf(all, situation);
  return rollout.partitions.map((rule, index) =>
    partition(
      rule.name ?? String(index + 1),
      [...places].flatMap(([deployment, place]) => (matches(rule, place) ? deployment : [])),
      rule.maxUnavailable,
    ),
  );
}

/** Fleet updates only the members of partitions, so no raise reaches the others. Undefined if that cannot be told. */
export function inNoPartition(
  all: Deployment[],
  rollout: RolloutStrategy | undefined,
  situation: Situation,
): Set<Deployment> | undefined {
  if (!rollout?.partitions?.length) return new Set();
  const members = partitionsOf(all, rollout, situation)?.flatMap((partition) => partition.members);
  if (!members) return undefined;
  const inSome = new Set(members);
  return new Set(all.filter((deployment) => !inSome.has(deployment)));
}

/** The same for the BundleDeployment that has the change. */
export function isInNoPartition(situation: Situation): boolean | undefined {
  const { deployment, bundle } = situation;
  return inNoPartition([deployment], bundle.state.rollout, situation)?.has(deployment);
}

function canTell({ partitions = [] }: RolloutStrategy, { settings }: Situation): boolean {
  const needsLabels = (rule: PartitionRule) =>
    rule.clusterSelector ?? rule.clusterGroup ?? rule.clusterGroupSelector;
  return settings.seesGroups || !partitions.some(needsLabels);
}

function chunksOf(all: Deployment[], rollout: RolloutStrategy): Deployment[][] {
  const { autoPartitionSize = AUTO_PARTITIONS.size, autoPartitionThreshold = AUTO_PARTITIONS.threshold } =
    rollout;
  const size = limitOf(all.length, autoPartitionSize);
  if (size === 0 || autoPartitionThreshold <= 0 || all.length < autoPartitionThreshold) return [all];
  const sorted = all.toSorted(({ state: a }, { state: b }) =>
    (a.clusterName ?? '') < (b.clusterName ?? '') ? -1 : 1,
  );
  return Array.from({ length: Math.ceil(all.length / size) }, (_, index) =>
    sorted.slice(index * size, (index + 1) * size),
  );
}

function placesOf(all: Deployment[], { settings, view }: Situation): Map<Deployment, Place> {
  const known = new Map<string, Place>();
  const namespaces = settings.seesGroups ? new Set(all.map(({ state }) => state.clusterNamespace ?? '')) : [];
  for (const namespace of namespaces) {
    const everyGroup = view.find(clusterGroup, namespace);
    for (const { name, state } of view.find(cluster, namespace)) {
      const groups = everyGroup.filter(
        ({ state: { selector } }) => selector && selects(selector, state.labels),
      );
      known.set(`${namespace}/${name}`, { name, labels: state.labels, groups });
    }
  }
  return new Map(
    all.map((deployment) => {
      const { clusterNamespace, clusterName: name = '' } = deployment.state;
      return [deployment, known.get(`${clusterNamespace}/${name}`) ?? { name, labels: {}, groups: [] }];
    }),
  );
}

function matches(rule: PartitionRule, { name, labels, groups }: Place): boolean {
  const { clusterName, clusterSelector, clusterGroup: groupName, clusterGroupSelector: groupSelector } = rule;
  if (!clusterName && !clusterSelector && !groupName && !groupSelector) return false;
  if (clusterName && ![name, labels[DISPLAY_NAME]].includes(clusterName)) return false;
  if (clusterSelector && !selects(clusterSelector, labels)) return false;
  const fits = (group?: Place['groups'][number]) =>
    (!groupName || groupName === group?.name) &&
    (!groupSelector || selects(groupSelector, group?.state.labels ?? {}));
  return groups.length > 0 ? groups.some(fits) : fits();
}
