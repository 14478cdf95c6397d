// Producers that are named and watched for trouble, and that are never asked to sync.
import { switchedAdapter } from '../../src/adapter.ts';
import { certificate } from './cert-manager.ts';
import { sealedSecret } from './sealed-secrets.ts';
import { vaultKinds } from './vault-secrets.ts';

export const producers = [
  switchedAdapter('vaultSecrets', 'follow the Secrets of Vault Secrets Operator', {
    name: 'vault-secrets',
    owners: [],
    producers: vaultKinds,
  }),
  switchedAdapter('sealedSecrets', 'follow SealedSecrets', {
    name: 'sealed-secrets',
    owners: [],
    producers: [sealedSecret],
  }),
  switchedAdapter('certManager', "follow cert-manager's Certificates", {
    name: 'cert-manager',
    owners: [],
    producers: [certificate],
  }),
];
