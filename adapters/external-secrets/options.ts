import type { Option } from '../../src/adapter.ts';

export const title = 'Producers and copies';

export const options = {
  externalSecrets: {
    type: 'boolean',
    default: true,
    description: "follow External Secrets' ExternalSecrets and PushSecrets",
  },
} as const satisfies Record<string, Option>;
