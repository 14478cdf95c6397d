import type { Option } from '../../src/adapter.ts';

export const title = 'Flux';

export const options = {
  flux: { type: 'boolean', default: true, description: 'track Flux HelmReleases and Kustomizations' },
} as const satisfies Record<string, Option>;
