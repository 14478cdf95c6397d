import { hash } from 'node:crypto';
import { z } from 'zod';
import type { SourceKind } from '../adapter.ts';
import type { OwnerId } from './keys.ts';
import { PHASES } from './resync-names.ts';
import { approvalSchema, rolloutSchema } from './rollout-entry.ts';
import { displayed, open, time } from './schema-parts.ts';

export * from './resync-names.ts';

/** Where the controller has stopped with an owner, if that decides how it goes on. */
const STAGES = [
  /** It does not get as far as the sources or the trigger annotation. */
  'unobserved',
  'source-unreadable',
  'source-missing',
  /** The message says what was written. */
  'triggered',
  'patch-failed',
  /** The verdict is the tool's, and not ours. */
  'tool-failed',
  /** Its policy or a dependency holds the trigger back. */
  'gated',
] as const;

/** Or that of a `ReportedSource`, which `isReported` tells. */
const kind = z.string().regex(/^[A-Z][A-Za-z0-9]*$/) as unknown as z.ZodType<SourceKind>;
const source = { kind, namespace: z.string(), name: z.string() };

const fingerprints = z.record(z.string(), z.string());

export const referenceSchema = open({
  ...source,
  key: z.string().optional(),
  binary: z.boolean().optional(),
  except: z.array(z.string()).optional(),
  /** The content last seen, and the version of the source that held it: empty if it was missing. */
  digest: z.string(),
  resourceVersion: z.string(),
  /** The content last requested, while that differs from `digest`. */
  requested: z.string().optional(),
  /** The Helm values in `digest` and in `requested`, where the key is read as such. */
  values: z.string().optional(),
  requestedValues: z.string().optional(),
  /** The keys and Helm values that are neither empty nor ciphertext in `digest` and in `requested`: see `Filling`. */
  filled: z.string().optional(),
  requestedFilled: z.string().optional(),
  /** Something that was filled in `requested` and no longer is. */
  flaw: open({ type: z.string(), key: z.string().optional() }).optional(),
  /** Under a policy: the whole source's last contents, newest first, as `Digester.seal` gives them. */
  contents: z.array(z.string()).optional(),
  /** Of a whole source, the fingerprint of each key. */
  keys: displayed(fingerprints),
  /** Every change after the second `since`, newest first, as `formatChange` writes it. */
  since: displayed(time),
  // Damage must stay visible, or it would say that nothing has changed.
  changes: z.array(z.string()).optional().catch(['damaged']),
  missingSince: time.optional(),
  /** The source, or its required key, did not exist when `requested` was. */
  created: z.boolean().optional(),
  /** These were read from the source, and must outlast it. */
  ignored: z.boolean().optional(),
  immutable: z.boolean().optional(),
  discovered: z.boolean().optional(),
  transient: z.boolean().optional(),
});

const requestSchema = open({
  token: z.string(),
  causes: z.array(z.object(source)),
  /** The first change that is still undelivered, the first of the current burst, and the last. */
  since: time,
  burstAt: time,
  changedAt: time,
  /** The highest resourceVersion among the changes. Absent if one of them has none. */
  sourceVersion: z.string().optional(),
  /** The tool may have read other content, so this is delivered even if the change is undone. */
  forced: z.boolean().optional(),
  manual: z.boolean().optional(),
  /** Nothing has changed: `--verify repair` found the owner stale. */
  repair: z.boolean().optional(),
  /** While it was held, the tool's revision of this name was found not to have it. */
  lackedBy: z.string().optional(),
  /** While it was held, the tool or a pod may have read the sources. */
  mayBeRead: z.boolean().optional(),
  approvals: z.array(approvalSchema).optional(),
  /** Of format 2. `readStatus` turns it into `approvals`. */
  approval: open({ at: time, passes: z.array(z.string()) }).optional(),
  created: z.boolean().optional(),
  /** The causes that replace an immutable source of the same name. */
  immutable: z.array(z.object(source)).optional(),
  /** The adapter has not yet seen the last change. */
  unnoted: z.boolean().optional(),
  memo: z.unknown().optional(),
  startedAt: time.optional(),
  /** Where `--confirm-timeout` counts from. */
  waitingSince: time.optional(),
});

const verificationSchema = open({
  verdict: z.enum(['Current', 'Stale', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  at: time,
  /** The adapter's `Description.deployed` that it is about. */
  of: z.string(),
});

export const statusSchema = open({
  phase: z.enum(PHASES),
  reason: z.string(),
  message: z.string(),
  stage: z.enum(STAGES).optional().catch(undefined),
  ownerUID: z.string(),
  /** Kept by an install in the cluster that holds the sources; any other install leaves it alone. */
  keptDownstream: z.boolean().optional(),
  references: z.array(referenceSchema),
  /** Discovered references whose sources are gone, while the owner may still hold their content. */
  remembered: z.array(referenceSchema).optional(),
  request: requestSchema.optional(),
  lastChange: open({ source: z.string(), at: time }).optional(),
  /** The `sourceVersion` of the last change that came while its resync had failed. */
  correction: z.string().optional(),
  lastTriggerAt: time.optional(),
  /** How many rollouts in a row were followed at once by another change of `lastChange.source`. */
  echoes: displayed(z.number()),
  /** The last trigger that it wrote to another object, and which so redeployed others too. */
  lastSharedTrigger: open({ target: z.string(), cause: z.string(), at: time }).optional(),
  lastResync: open({ reason: z.string(), message: z.string(), at: time }).optional(),
  /** The last value of the trigger annotation that was acted on. */
  handledTrigger: z.string().optional(),
  handledApproval: z.string().optional(),
  /** Under a policy, from the first change on. Waves are counted from 1. */
  rollout: rolloutSchema.optional(),
  /** Newest first, as `formatEntry` writes them. */
  history: displayed(z.array(z.string())),
  verification: displayed(verificationSchema),
  /** The content for which a stale release was last repaired. */
  repaired: z.string().optional(),
});

export type ResyncStatus = z.infer<typeof statusSchema>;
export type Phase = ResyncStatus['phase'];
export type Stage = (typeof STAGES)[number];
export type StoredReference = z.infer<typeof referenceSchema>;
export type Verification = z.infer<typeof verificationSchema>;
export type StoredRequest = z.infer<typeof requestSchema>;

export interface StoredRecord {
  /** With the record's namespace, also when the owner is cluster-scoped. */
  owner: OwnerId;
  resourceVersion: string;
  /** From its `ownerReferences`. */
  ownerUID?: string;
  /** From its `spec`, if `ownerReferences` names that owner and nothing else. */
  ownerApiVersion?: string;
  /** Undefined if it has none. Of a damaged record, what could be salvaged. */
  status?: ResyncStatus;
  /** No release would have written it as it is. */
  damaged?: boolean;
  readyChangedAt?: string;
  verifiedChangedAt?: string;
  /** The conditions other than Ready and Verified. */
  otherConditions?: unknown[];
  trigger?: string;
  approval?: string;
  /** It has `managedFields`, and they name nobody else. */
  managedByUsAlone?: boolean;
}

const LONGEST_STEM = 54;

/** Stored records are found by this name, so it can never change. */
export function recordName({ group, kind, name }: Omit<OwnerId, 'namespace'>): string {
  const suffix = hash('sha256', `${group}/${kind}/${name}`).slice(0, 8);
  const stem = `${kind}-${name}`.toLowerCase().slice(0, LONGEST_STEM);
  return `${stem.replace(/[^a-z0-9]+/g, '-').replace(/-$/, '')}-${suffix}`;
}

export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

/** It has failed with its change. Our own trouble with an owner says nothing about that. */
export function isVerdict({ phase, stage }: Pick<ResyncStatus, 'phase' | 'stage'>): boolean {
  return phase === 'Failed' && stage !== 'patch-failed' && stage !== 'unobserved';
}
