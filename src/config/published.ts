import { z } from 'zod';
import type { KubeObject, Option } from '../adapter.ts';
import { GROUP } from '../api/resync.ts';
import { ADAPTER_OPTIONS, RUN_OPTIONS, type RunConfig } from './options.ts';

export const LEASE_LABEL = ['app.kubernetes.io/name', 'gitops-resync'] as const;
const SETTINGS_ANNOTATION = `${GROUP}/settings`;
/** An object's annotations may hold 256 KiB, and the Lease is written every two seconds. */
const LARGEST_SETTINGS = 32 * 1024;

const publication = z.object({
  values: z.record(z.string(), z.unknown()),
  /** Options that are set, and that the reader must supply: files, and what is too large. */
  withheld: z.array(z.string()),
});

export type Publication = z.infer<typeof publication>;

const { namespaces, excludeNamespaces, namespaceSelector, optIn, allowCrossNamespace, hold, plugin } =
  RUN_OPTIONS;
/** The options that decide what is tracked. */
const DECISIVE: Record<string, Option> = {
  ...{ namespaces, excludeNamespaces, namespaceSelector, optIn, allowCrossNamespace, hold, plugin },
  namespaceAnnotations: RUN_OPTIONS.namespaceAnnotations,
  policies: RUN_OPTIONS.policies,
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

/** What the leader writes on its Lease, so that the commands need not be given its flags again. */
export function leaseMetadata({ values, withheld }: Publication) {
  const large = Object.keys(values).filter((name) => JSON.stringify(values[name]).length > LARGEST_SETTINGS);
  const published: Publication = {
    values: Object.fromEntries(Object.entries(values).filter(([name]) => !large.includes(name))),
    withheld: [...withheld, ...large],
  };
  return {
    labels: Object.fromEntries([LEASE_LABEL]),
    annotations: { [SETTINGS_ANNOTATION]: JSON.stringify(published) },
  };
}

export function readPublication({ metadata }: KubeObject): Publication | undefined {
  try {
    return publication.parse(JSON.parse(metadata.annotations?.[SETTINGS_ANNOTATION] ?? ''));
  } catch {
    return undefined;
  }
}
