// The value of the approve annotation: `CONTENT:NONCE`, and `:now` to pass a closed window.
import { hash } from 'node:crypto';
import { contentHashOf } from './content.ts';
import type { ResyncStatus } from './resync.ts';

const NOW = 'now';

/** Differs for any later change, also for one back to content that was approved before. */
function subjectOf(status: ResyncStatus): string {
  return hash('sha256', `${status.request?.token} ${contentHashOf(status)}`, 'base64url').slice(0, 16);
}

export function approvalFor(status: ResyncStatus, nonce: string, now: boolean): string {
  return [subjectOf(status), nonce, ...(now ? [NOW] : [])].join(':');
}

/** Undefined if it is for other content than the status waits with. */
export function readApproval(value: string, status: ResyncStatus): { now: boolean } | undefined {
  const [subject, , option] = value.split(':');
  return status.request && subject === subjectOf(status) ? { now: option === NOW } : undefined;
}
