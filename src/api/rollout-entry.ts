// What a record holds of its owner's part in rollouts.
import { z } from 'zod';
import { open, time } from './schema-parts.ts';

/** Stands for the source in a resync that was asked for, or that repairs. */
export const ASKED = 'Trigger';

/** For one content of one source. */
export const approvalSchema = open({
  source: z.string(),
  content: z.string(),
  at: time,
  /** What it passes besides the need for an approval and bad values. */
  passes: z.array(z.string()),
  /** The failures that it passes, by `failureId`. */
  failures: z.array(z.string()).optional(),
});

const entryShape = {
  source: z.string(),
  changedAt: time,
  /** The source's version with the change, and the last one without it. */
  version: z.string().optional(),
  base: z.string().optional(),
  /** The version of an earlier change whose effects were never shown to be good. */
  unprovenSince: z.string().optional(),
  /** The content before the change, and whether the change brings back what the one before it replaced. */
  replaced: z.string().optional(),
  reverts: z.boolean().optional(),
  /** The one of its reference's `contents` that the owner had before. */
  had: z.string().optional(),
  /** The keys that changed, if they are known and few, and the credentials that they are part of. */
  keys: z.array(z.string()).optional(),
  credentials: z.array(z.string()).optional(),
  /** A change that another cluster had by then belongs to an earlier rollout. */
  after: time.optional(),
  /** The earlier waves in which a member was seen with this change. Each must show that it is good. */
  canaryWaves: z.array(z.number()).optional(),
  /** The owner was unhealthy before the change. */
  excused: z.boolean().optional(),
  undone: z.boolean().optional(),
  startedAt: time.optional(),
  /** The tool deployed it while a gate was closed, so what the owner renders still waits at that gate. */
  early: z.boolean().optional(),
  /** What it had when it started. */
  approval: approvalSchema.optional(),
  /** When the owner, and then everything that it renders, had been deployed. */
  endedAt: time.optional(),
  /** The tracked owners below it, and whether one of them has yet to get the change. */
  rendered: z.array(z.string()).optional(),
  awaitsRendered: z.boolean().optional(),
  /** Why its deploy shows nothing about the change, as a sentence. */
  unproven: z.string().optional(),
  healthyAt: time.optional(),
  /** Milliseconds of its soak that a leader has watched, in coarse steps. */
  soakedFor: z.number().optional(),
  soaked: z.boolean().optional(),
  /** With `until`, it is that of the content before, which a copy in another cluster may still have. */
  failure: open({
    reason: z.string(),
    at: time,
    changedAt: time,
    version: z.string().optional(),
    /** One of its reference's `contents`. */
    content: z.string().optional(),
    /** The object below the owner that failed. */
    of: z.string().optional(),
    until: time.optional(),
  }).optional(),
  /** Kept here too, so that deleting the owner that failed releases nothing. */
  haltedBy: open({
    owner: z.string(),
    name: z.string(),
    reason: z.string(),
    at: time,
    changedAt: time,
  }).optional(),
};

/** An owner's part in the rollout of one source's last change. */
const rolloutEntrySchema = open({
  ...entryShape,
  /** Until it starts: the entries that it has replaced. One of them is back in force if its `content` returns. */
  displaced: z.array(open({ ...entryShape, content: z.string() })).optional(),
});

export const rolloutSchema = open({
  policy: z.string(),
  wave: z.number(),
  turns: z.array(rolloutEntrySchema),
});

export type Approval = z.infer<typeof approvalSchema>;
export type RolloutEntry = z.infer<typeof rolloutEntrySchema>;
export type Failure = NonNullable<RolloutEntry['failure']>;
export type Halt = NonNullable<RolloutEntry['haltedBy']>;
