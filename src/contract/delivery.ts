import type { Description, Reference } from './description.ts';
import type { Explanation } from './explanation.ts';
import type { Kind, Resource, Source } from './objects.ts';

/** Where another owner stands, for a trigger that would redeploy it too. */
export interface Peer {
  held: boolean;
  /** The validated values of the adapter's own annotations on it. */
  settings: Readonly<Record<string, string>>;
  /** What it follows and does not exist. */
  missing: Reference[];
  /** Its undelivered change. `dueAt` is when its pace lets a trigger be written; absent if one has been, or may not be. */
  request?: { memo: unknown; dueAt?: number };
  /** What holds its undelivered change back. */
  gatedBy?: 'policy' | 'dependency' | 'approval';
}

/** Changed content for one owner, be it real or only asked about. */
export interface Change {
  /** The time, in milliseconds since 1970, so that no adapter reads a clock. */
  now: number;
  /** The latest time to which waiting for other owners may put it off: `--max-delay` after it began. */
  dueBy: number;
  /** The sources that changed. */
  causes: Source[];
  /** The validated values of the adapter's own `annotations`, in lower case. */
  settings: Readonly<Record<string, string>>;
  /** The last two are those that the other owner's description would give. */
  peer: (owner: Resource, annotations: Resource['annotations'], deploysTo?: Description['deploysTo']) => Peer;
  /** True only if the source is known not to exist in the cluster that the controller runs in. */
  isMissing: (source: Source) => boolean;
}

/** What a change would lead to. */
export interface Forecast extends Explanation, Pick<Description, 'target' | 'reach'> {
  /** The record would be `Blocked`, with this reason and message. */
  blocked?: boolean;
  /** What else the trigger would do. */
  warning?: Explanation;
}

/** One round of delivering changed content to one owner. */
export interface Request<Memo = unknown> extends Change {
  /** Unique to this round, and the same after a restart. */
  token: string;
  /** From `note`, or from the last step that had one. */
  memo: Memo;
  /** A write was about to be made, or a `progress` step was taken. The memo may be ahead of the cluster. */
  started: boolean;
  /** This process saw the request's last write accepted. False proves nothing: look for the token. */
  written: boolean;
  /** It has waited for longer than `--confirm-timeout`. */
  overdue: boolean;
  /** A person asked for it with `gitops-resync trigger`. */
  manual: boolean;
  /** Every cause is a source, or a required key, that did not exist when the owner was baselined or last delivered to. */
  created: boolean;
  /** The causes that replace an immutable source of the same name. */
  immutable: Source[];
  /** Whether the object was read from the server during this reconcile. */
  isLive(resource: Resource): boolean;
  /** True only if this version of the owner is known to be later than every change. See `ordered`. */
  followsChange(resourceVersion: string): boolean;
}

/** Reads the object from the server, then asks again. */
export interface Read {
  action: 'read';
  kind: Kind;
  namespace: string;
  name: string;
}

/**
 * Stores the memo, sends a merge patch that requires `target`'s resourceVersion, and asks again
 * with the answer in view. If the server refuses, the memo is taken back. The controller may delay it
 * (hold, interval, rate), and asks again before it writes.
 */
export interface Write<Memo = unknown> {
  action: 'write';
  target: Resource;
  patch: Record<string, unknown>;
  subresource?: 'status';
  /** What is done, for the Event: "Requested a reconcile". */
  summary: string;
  memo?: Memo;
  /** Continues a trigger that was already written, so the interval and the rate do not apply. */
  followUp?: boolean;
  /** Repeats a trigger that failed so. The record says `Failed` during a growing back-off. */
  retrying?: Explanation;
}

/** Nothing can be done yet. `Failed` after `--confirm-timeout`, unless it waits for a person or a schedule. */
export interface Wait extends Explanation {
  action: 'wait';
  indefinite?: boolean;
  /** When to ask again, if nothing changes before. */
  until?: number;
}

/** The tool has the request, whoever made it: `Resyncing`, and `Failed` after `--confirm-timeout`. */
export interface Progress<Memo = unknown> extends Partial<Explanation> {
  action: 'progress';
  /** If it differs from the request's, it is stored and the adapter is asked again. */
  memo?: Memo;
}

/** `blocked` needs a person, `failed` is the tool's verdict. The adapter is still asked on every change. */
export interface Stop<Memo = never> extends Explanation {
  action: 'blocked' | 'failed';
  /**
   * Makes the tool try again, and is offered until it has been written once for the request. It is used only if
   * the owner failed while something that it renders was failing with earlier content, and that has recovered.
   */
  retry?: Write<Memo>;
}

/** Ends the request. `Applied` means that what the owner created was not checked. */
export interface Done {
  action: 'done';
  reason: 'Deployed' | 'Unchanged' | 'Applied';
  message: string;
  /** For the history: a Helm revision, or a commit. */
  revision?: string;
}

export type Step<Memo = unknown> = Read | Write<Memo> | Wait | Progress<Memo> | Stop<Memo> | Done;
