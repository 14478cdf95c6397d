import type { AdapterModule } from '../../src/adapter.ts';
import { explainMarks } from './idle-annotations.ts';
import { workloadKinds } from './kinds.ts';
import { podStatusKind } from './pod-status.ts';
import { providerClassKind } from './provider-class.ts';
import { IGNORE, MATCH, WORKLOAD_KEYS } from './reloader.ts';
import { unsupportedKinds } from './unsupported.ts';
import { options, title } from './options.ts';

export const workloads: AdapterModule<typeof options> = {
  title,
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
