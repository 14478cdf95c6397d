// Owners that share a source under a policy.
import { approvalFor, type ApprovalOptions } from '../../../src/api/approval.ts';
import type { Api, Manifest } from '../cluster/api.ts';
import { uniqueName } from '../cluster/cluster.ts';
import type { App } from './app.ts';
import { recordOf } from './records.ts';
import type { Scene } from './scene.ts';

export const tier = (name: string) => ({ selector: { matchLabels: { tier: name } } });
export const CANARY_FIRST = { waves: [tier('canary')] };
export const BROKEN = { 'values.yaml': 'value: bad\nbroken: true' };

/** Options for a controller with one policy, which takes the owners that have a tier. */
export function under(policy: object) {
  const selector = { matchExpressions: [{ key: 'tier', operator: 'Exists' }] };
  return { env: { GITOPS_RESYNC_POLICIES: JSON.stringify([{ name: 'prod', selector, ...policy }]) } };
}

/** One HelmRelease for each tier that is named, all of which read one Secret. */
export async function releasesIn(scene: Scene, ...tiers: string[]) {
  const source = await scene.source();
  return Promise.all(tiers.map((name) => scene.release({ source, labels: { tier: name } })));
}

/** As the `approve` command does it. `true` is `--now`. */
export async function approve(api: Api, owner: Manifest, options: boolean | ApprovalOptions = {}) {
  const record = (await recordOf(api, owner))!;
  await api.annotate(record, {
    'gitops-resync.io/approve': approvalFor(
      record.status,
      uniqueName('by'),
      typeof options === 'boolean' ? { now: options } : options,
    ),
  });
}

export function allAre(apps: App[], state: string) {
  return Promise.all(apps.map((app) => app.is(state)));
}
