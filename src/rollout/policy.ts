import { type LabelSelector, selects } from '../adapter.ts';
import type { Window, Windows } from './windows.ts';

type Labels = Readonly<Record<string, string>>;

export interface Selectors {
  selector?: LabelSelector;
  clusterSelector?: LabelSelector;
}

export interface Wave extends Selectors {
  soak: number;
  maxUpdate?: { count: number } | { percent: number };
}

/** How changes reach the owners that it matches. Times are milliseconds. */
export interface RolloutPolicy extends Selectors {
  name: string;
  namespaces?: string[];
  /** The last one has no selector, and so takes every owner that is left. */
  waves: Wave[];
  windows: Window[];
  schedule: Windows;
  approval: boolean;
  skew: number;
  /** In other clusters, the tool's health is evidence enough. */
  trustRemoteHealth: boolean;
}

/** What a policy can choose an owner by. */
export interface Candidate {
  deploysTo: string;
  labels: Labels;
  /** Undefined unless its tool has an object for the cluster. */
  clusterLabels?: Labels;
}

export interface Placement {
  policy: RolloutPolicy;
  /** Counted from 0. */
  wave: number;
}

function matches({ selector, clusterSelector }: Selectors, { labels, clusterLabels }: Candidate): boolean {
  if (selector && !selects(selector, labels)) return false;
  return !clusterSelector || (clusterLabels !== undefined && selects(clusterSelector, clusterLabels));
}

/** The first policy that matches, and its first wave that does. */
export function place(policies: readonly RolloutPolicy[], candidate: Candidate): Placement | undefined {
  const policy = policies.find(
    (each) => (each.namespaces?.includes(candidate.deploysTo) ?? true) && matches(each, candidate),
  );
  return policy && { policy, wave: policy.waves.findIndex((wave) => matches(wave, candidate)) };
}

/** No other wave waits for it. */
export function isLast({ policy, wave }: Placement): boolean {
  return wave === policy.waves.length - 1;
}

/** How many of a wave's members may be under way at once. A percentage is rounded down, to at least one. */
export function slotsOf({ maxUpdate }: Wave, members: number): number {
  if (!maxUpdate) return Infinity;
  return 'count' in maxUpdate
    ? maxUpdate.count
    : Math.max(1, Math.floor((members * maxUpdate.percent) / 100));
}

/** Not all of a wave's readers of a source may be under way at once, so no write may serve several of them. */
export function isCounted({ policy, wave }: Placement, readers: number): boolean {
  return slotsOf(policy.waves[wave] ?? { soak: 0 }, readers) < readers;
}

/** Whether an owner that gets a change together with the asker may be unable to go with it. */
export function goesApart(
  theirs: Placement | undefined,
  own: Placement | undefined,
  readersInTheirWave: number,
): boolean {
  if (!theirs) return false;
  return theirs.policy !== own?.policy || theirs.wave !== own.wave || isCounted(theirs, readersInTheirWave);
}

function selectorsOf(policies: readonly RolloutPolicy[]): Selectors[] {
  return policies.flatMap((policy) => [policy, ...policy.waves]);
}

/** The only labels that the caches need to keep. */
export function selectedLabels(policies: readonly RolloutPolicy[]): string[] {
  const keys = selectorsOf(policies)
    .flatMap(({ selector, clusterSelector }) => [selector, clusterSelector])
    .flatMap((selector) => [
      ...Object.keys(selector?.matchLabels ?? {}),
      ...(selector?.matchExpressions ?? []).map(({ key }) => key),
    ]);
  return [...new Set(keys)];
}

export function selectsClusters(policies: readonly RolloutPolicy[]): boolean {
  return selectorsOf(policies).some(({ clusterSelector }) => clusterSelector);
}
