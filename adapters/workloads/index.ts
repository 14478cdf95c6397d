import type { AdapterModule, Option } from '../../src/adapter.ts';
import { explainMarks } from './idle-annotations.ts';
import { workloadKinds } from './kinds.ts';
import { podStatusKind } from './pod-status.ts';
import { providerClassKind } from './provider-class.ts';
import { IGNORE, MATCH, WORKLOAD_KEYS } from './reloader.ts';
import { unsupportedKinds } from './unsupported.ts';

const options = {
  workloads: {
    type: 'boolean',
    default: false,
    description: 'roll the Deployments, StatefulSets, DaemonSets and Argo Rollouts that opt in',
  },
  workloadsAll: {
    type: 'boolean',
    default: false,
    description: 'roll every workload that has not opted out; implies --workloads',
  },
  reloaderAnnotations: {
    type: 'boolean',
    default: true,
    description: "honour Reloader's annotations",
  },
} as const satisfies Record<string, Option>;

export const workloads: AdapterModule<typeof options> = {
  title: 'Workloads',
  options,
  create({ workloads: enabled, workloadsAll, reloaderAnnotations }) {
    if (!enabled && !workloadsAll) return [];
    return [
      {
        name: 'workloads',
        owners: workloadKinds({ all: workloadsAll, honoursReloader: reloaderAnnotations }),
        related: [providerClassKind, podStatusKind],
        optional: [podStatusKind],
        // A workload's keys do nothing on a source. They are kept so that the commands can point at the mistake.
        sourceMarks: [MATCH, IGNORE, ...WORKLOAD_KEYS],
        explainMarks,
        unsupported: unsupportedKinds,
      },
    ];
  },
};
