import type { Option } from '../adapter.ts';
import type { Publication } from '../inspect/instances.ts';
import { ADAPTER_OPTIONS, type RunConfig, RUN_OPTIONS } from './options.ts';

const { namespaces, excludeNamespaces, namespaceSelector, optIn, allowCrossNamespace, hold, plugin } =
  RUN_OPTIONS;
/** The options that decide what is tracked. */
const DECISIVE: Record<string, Option> = {
  ...{ namespaces, excludeNamespaces, namespaceSelector, optIn, allowCrossNamespace, hold, plugin },
  ...ADAPTER_OPTIONS,
};

/** Anyone may write a Lease somewhere, so nothing on one can make a command open a file or run code. */
function isShared(name: string): boolean {
  const option = Object.hasOwn(DECISIVE, name) ? DECISIVE[name] : undefined;
  return option !== undefined && !('placeholder' in option && option.placeholder === 'file');
}

export function isSet(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== null;
}

export function publicationOf(config: RunConfig): Publication {
  const set = Object.entries(config).filter(([name, value]) => name in DECISIVE && isSet(value));
  return {
    values: Object.fromEntries(set.filter(([name]) => isShared(name))),
    withheld: set.map(([name]) => name).filter((name) => !isShared(name)),
  };
}

/** What a command may take from a publication. */
export function inherit({ values }: Publication): Record<string, unknown> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => isShared(name)));
}
