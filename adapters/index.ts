import type { AdapterModule } from '../src/adapter.ts';
import { argocd } from './argocd/index.ts';
import { copiers } from './copiers/index.ts';
import { custom } from './custom/index.ts';
import { externalSecrets } from './external-secrets/index.ts';
import { fleet } from './fleet/index.ts';
import { flux } from './flux/index.ts';
import { producers } from './producers/index.ts';
import { workloads } from './workloads/index.ts';

export const builtInAdapters: AdapterModule[] = [
  fleet,
  flux,
  argocd,
  workloads,
  custom,
  externalSecrets,
  ...producers,
  ...copiers,
];
