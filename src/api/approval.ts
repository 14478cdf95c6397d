// Approvals. The value of the approve annotation is `CONTENT:NONCE:OPTIONS`, with the options as in a URL's query.
import { hash } from 'node:crypto';
import { contentHashIn, contentHashOf } from './content.ts';
import { sourceKey } from './keys.ts';
import { REASONS } from './reasons.ts';
import type { ResyncStatus } from './resync.ts';
import { type Approval, ASKED, type Halt } from './rollout-entry.ts';
import { isUndelivered } from './stored-reference.ts';

const LONGEST_NAME = 128;

export interface ApprovalOptions {
  /** It passes a closed window, a copy that has not changed, and the lack of a canary. */
  now?: boolean;
  /** Earlier waves must be deployed and healthy, but need not have soaked. */
  noSoak?: boolean;
  /** By `sourceKey`. Default: all that the owner waits with. */
  sources?: string[];
  /** The approver's user name. Nothing proves it. */
  by?: string;
}

/** What the annotation says. */
export interface GivenApproval extends ApprovalOptions {
  sources: string[];
  /** Those of them whose rollout the record showed to the approver as halted. */
  halted: string[];
}

function shortHash(text: string, length: number): string {
  return hash('sha256', text, 'base64url').slice(0, length);
}

/** The time only tells one failure of an owner from another. It is never compared with a clock. */
export function failureId({ owner, at }: Pick<Halt, 'owner' | 'at'>): string {
  return shortHash(`${owner} ${at}`, 8);
}

/** The sources whose change the request is to deliver, and `ASKED` if it was asked for. */
export function pendingSourcesOf({ request, references, rollout }: ResyncStatus): string[] {
  if (!request) return [];
  const open = (rollout?.turns ?? []).filter(({ endedAt, undone }) => !endedAt && !undone);
  return [
    ...new Set([...references.filter(isUndelivered).map(sourceKey), ...open.map(({ source }) => source)]),
  ];
}

/** A resync that was asked for goes with any source that the owner reads. */
function pendingAmong(status: ResyncStatus, named: string[] | undefined): string[] {
  const readsOne = status.references.some((reference) => named?.includes(sourceKey(reference)));
  return pendingSourcesOf(status).filter(
    (source) => !named || named.includes(source) || (source === ASKED && readsOne),
  );
}

/** What an approval of this source is for. */
export function approvedContentOf(status: ResyncStatus, source: string): string {
  return (
    contentHashIn(status.references, source) ?? shortHash(`${status.handledTrigger} ${status.repaired}`, 16)
  );
}

/** The approval that the source's present content has. */
export function approvalOf(status: ResyncStatus, source: string): Approval | undefined {
  return status.request?.approvals?.find(
    (approval) => approval.source === source && approval.content === approvedContentOf(status, source),
  );
}

/** It has a change of one of these sources, which a policy or bad values hold back or may yet hold back. */
export function canBeApproved(status: ResyncStatus, sources?: string[]): boolean {
  const { request, rollout, stage } = status;
  const mayWait = stage === 'gated' || (rollout !== undefined && !request?.startedAt);
  return mayWait && pendingAmong(status, sources).length > 0;
}

export function isApproved(status: ResyncStatus, sources?: string[]): boolean {
  return pendingAmong(status, sources).every((source) => approvalOf(status, source));
}

/** Differs for any later request, also for one that goes back to content which was approved before. */
function contentIdOf(status: ResyncStatus, sources: string[]): string {
  const references = status.references.filter(
    (each) => sources.length === 0 || sources.includes(sourceKey(each)),
  );
  return shortHash(`${status.request?.token} ${contentHashOf({ references })}`, 16);
}

/** An owner that has begun, or that goes with another, has no halt in an entry, and shows one only by its reason. */
function showsHalt({ rollout, reason }: ResyncStatus, source: string): boolean {
  const halted = (rollout?.turns ?? []).filter(({ haltedBy }) => haltedBy);
  return halted.length > 0
    ? halted.some((entry) => entry.source === source)
    : reason === REASONS.rolloutHalted;
}

export function approvalFor(
  status: ResyncStatus,
  nonce: string,
  { now, noSoak, sources, by }: ApprovalOptions = {},
): string {
  const pending = pendingAmong(status, sources);
  // With nothing pending, the names stay, as no name at all would mean every source.
  const named = sources ? (pending.length > 0 ? pending : sources.slice(0, 1)) : [];
  const options = new URLSearchParams(named.map((source): [string, string] => ['source', source]));
  for (const source of pending.filter((each) => showsHalt(status, each))) options.append('halted', source);
  if (now) options.set('now', '');
  if (noSoak) options.set('no-soak', '');
  if (by) options.set('by', by.slice(0, LONGEST_NAME));
  return [contentIdOf(status, named), nonce, options.toString()].join(':');
}

/** Undefined if it is for other content than the status waits with. */
export function readApproval(value: string, status: ResyncStatus): GivenApproval | undefined {
  const [content, , query] = value.split(':');
  const options = new URLSearchParams(query);
  const named = options.getAll('source');
  if (!status.request || content !== contentIdOf(status, named)) return undefined;
  return {
    sources: pendingSourcesOf(status).filter((source) => named.length === 0 || named.includes(source)),
    halted: options.getAll('halted'),
    now: options.has('now'),
    noSoak: options.has('no-soak'),
    by: options.get('by')?.slice(0, LONGEST_NAME),
  };
}
