import type { Option } from '../../src/adapter.ts';

export const title = 'Workloads';

export const options = {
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
