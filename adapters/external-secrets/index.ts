import { switchedAdapter } from '../../src/adapter.ts';
import { clusterExternalSecret, externalSecret } from './external-secret.ts';
import { pushSecret } from './push-secret.ts';
import { clusterSecretStore, secretStore } from './stores.ts';

export const externalSecrets = switchedAdapter(
  'externalSecrets',
  "follow External Secrets' ExternalSecrets and PushSecrets",
  {
    name: 'external-secrets',
    owners: [],
    producers: [externalSecret, clusterExternalSecret, pushSecret],
    producerContext: [secretStore, clusterSecretStore],
  },
);
