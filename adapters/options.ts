// The options of the adapters in index.ts, without their libraries, which `--help` and completion must not load.
import type { Option } from '../src/adapter.ts';
import * as argocd from './argocd/options.ts';
import { copiers } from './copiers/index.ts';
import * as custom from './custom/options.ts';
import * as externalSecrets from './external-secrets/options.ts';
import * as fleet from './fleet/options.ts';
import * as flux from './flux/options.ts';
import { producers } from './producers/index.ts';
import * as workloads from './workloads/options.ts';

/** `title` is the heading of the flags in `run --help`. */
export const adapterOptions: { title?: string; options: Record<string, Option> }[] = [
  fleet,
  flux,
  argocd,
  workloads,
  custom,
  externalSecrets,
  ...producers,
  ...copiers,
];
