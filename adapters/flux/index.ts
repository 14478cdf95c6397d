import type { AdapterModule, Option } from '../../src/adapter.ts';
import { helmRelease } from './helm-release.ts';
import { kustomization } from './kustomization.ts';
import { stampKeysOf } from './state.ts';

const options = {
  flux: { type: 'boolean', default: true, description: 'track Flux HelmReleases and Kustomizations' },
} satisfies Record<string, Option>;

export const flux: AdapterModule<typeof options> = {
  title: 'Flux',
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
