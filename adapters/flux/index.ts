import type { AdapterModule } from '../../src/adapter.ts';
import { helmRelease } from './helm-release.ts';
import { kustomization } from './kustomization.ts';
import { stampKeysOf } from './state.ts';
import { options, title } from './options.ts';

export const flux: AdapterModule<typeof options> = {
  title,
  options,
  create: (values) =>
    values.flux
      ? [
          {
            name: 'flux',
            owners: [helmRelease, kustomization],
            stampKeys: [helmRelease, kustomization].flatMap(stampKeysOf),
            annotations: { 'flux-force': ['true', 'false'] },
          },
        ]
      : [],
};
