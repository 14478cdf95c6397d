import type { Adapter, AdapterModule, Health, OwnerKind } from '../../src/adapter.ts';
import { parseDefinitions, type Definition } from './definition.ts';
import { reduceCustom, type State } from './state.ts';
import { stepCustom, type Memo } from './step.ts';
import { options, title } from './options.ts';

const HEALTH: Record<string, Health> = { True: 'healthy', False: 'unhealthy' };

export const custom: AdapterModule<typeof options> = {
  title,
  options,
  create: ({ customAdapters }) => parseDefinitions(customAdapters).map(adapterOf),
};

function adapterOf(definition: Definition): Adapter {
  const { name, group, kind, versions, optIn } = definition;
  const owner: OwnerKind<State, Memo> = {
    group,
    kind,
    versions,
    crossNamespace: definition.crossNamespace,
    reduce: (object) => reduceCustom(definition, object),
    describe: ({ state: { references, warnings } }) => ({
      references,
      warnings,
      ...(optIn && { optIn: 'required' }),
    }),
    health: ({ state: { verdict } }) => HEALTH[verdict?.status ?? 'True'] ?? 'progressing',
    note: () => ({}),
    step: (resource, request) => stepCustom(definition, resource, request),
  };
  return { name, owners: [owner] };
}
