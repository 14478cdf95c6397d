import type { Adapter, AdapterModule } from '../../src/adapter.ts';
import { clusterExternalSecret, externalSecret } from './external-secret.ts';
import { options, title } from './options.ts';
import { pushSecret } from './push-secret.ts';
import { clusterSecretStore, secretStore } from './stores.ts';

const adapter: Adapter = {
  name: 'external-secrets',
  owners: [],
  producers: [externalSecret, clusterExternalSecret, pushSecret],
  producerContext: [secretStore, clusterSecretStore],
};

export const externalSecrets: AdapterModule<typeof options> = {
  title,
  options,
  create: (values) => (values.externalSecrets ? [adapter] : []),
};
