// A request is one round of delivering changed content to one owner.
import type { OwnerKind, Resource, Source, View } from '../../adapter.ts';
import { sourceKey } from '../../api/keys.ts';
import { type ResyncStatus, type StoredReference, type StoredRequest, timestamp } from '../../api/resync.ts';
import { isUndelivered } from '../../api/stored-reference.ts';
import { compareVersions } from '../../kube/resource-version.ts';
import { startEntries } from '../../rollout/entries.ts';
import { callAdapter } from '../adapter-calls.ts';
import type { Moved } from './history-entries.ts';

const MOST_CAUSES = 20;

export interface RequestOptions {
  now: number;
  debounce: number;
  newToken(): string;
}

/** "Secret a/b changed", for messages. */
export function causeOf({ causes, manual, repair }: StoredRequest): string {
  if (repair) return 'Its release was found stale';
  const [first, ...others] = causes;
  if (!first || manual) return 'A resync was asked for';
  return `${sourceKey(first)}${others.length > 0 ? ` and ${others.length} more` : ''} changed`;
}

/** A time that lies ahead, from another clock or from an edit, would put off what counts from it. */
export function withoutFutureTimes(request: StoredRequest, now: number): StoredRequest {
  const past = (time: string) => (Date.parse(time) > now ? timestamp(now) : time);
  return {
    ...request,
    since: past(request.since),
    waitingSince: request.waitingSince && past(request.waitingSince),
  };
}

/** The request that delivers these changes too. */
export function extendRequest(
  status: ResyncStatus,
  edits: Moved[],
  asked: boolean,
  options: RequestOptions,
): StoredRequest {
  const now = timestamp(options.now);
  const base = baseOf(status.request, options);
  const forced = asked || base.forced || undefined;
  const manual = asked || base.manual || undefined;
  const moved = edits.map(({ reference }) => reference);
  const replaced = edits
    .filter(({ replacesImmutable }) => replacesImmutable)
    .map(({ reference }) => reference);
  const changed = status.references.filter(isUndelivered);
  const causes = distinct([...changed, ...moved, ...(forced ? base.causes : [])]);
  // A source that is back at the content which the owner has leaves nothing for a node to hold on to.
  const immutable = distinct([
    ...(status.request?.startedAt ? (status.request.immutable ?? []) : []),
    ...[...(base.immutable ?? []), ...replaced].filter(
      (source) => forced ?? changed.some((each) => sourceKey(each) === sourceKey(source)),
    ),
  ]);
  return {
    ...base,
    causes,
    immutable: immutable.length > 0 ? immutable : undefined,
    waitingSince: undefined,
    burstAt: options.now - Date.parse(base.changedAt) < options.debounce ? base.burstAt : now,
    changedAt: now,
    sourceVersion: manual ? undefined : highestVersion([...changed, ...moved]),
    forced,
    manual,
    repair: undefined,
    lackedBy: undefined,
    mayBeRead: undefined,
    created: (!forced && changed.every((reference) => reference.created)) || undefined,
    unnoted: true,
  };
}

/** The request that a change joins: the one that is still waiting, or a new one. */
function baseOf(previous: StoredRequest | undefined, options: RequestOptions): StoredRequest {
  if (previous && !previous.startedAt) return previous;
  const now = timestamp(options.now);
  const fresh = { token: options.newToken(), burstAt: now, changedAt: now };
  // The tool may have read anything since a request started, so one that replaces it is always delivered.
  return previous
    ? {
        causes: previous.causes,
        since: previous.since,
        memo: previous.memo,
        approvals: previous.approvals,
        forced: true,
        ...fresh,
      }
    : { causes: [], since: now, ...fresh };
}

export function distinct(sources: Source[]): Source[] {
  const unique = new Map(sources.map((source) => [sourceKey(source), source]));
  return [...unique.values()]
    .slice(0, MOST_CAUSES)
    .map(({ kind, namespace, name }) => ({ kind, namespace, name }));
}

function highestVersion(references: StoredReference[]): string | undefined {
  const versions = references.map((reference) => reference.resourceVersion);
  return versions.includes('') ? undefined : versions.sort(compareVersions).at(-1);
}

/** From here on, content is compared with what this request covers. */
export function start(status: ResyncStatus, request: StoredRequest, now: number): ResyncStatus {
  return {
    ...startEntries(status, timestamp(now)),
    references: status.references.map((reference) => ({
      ...reference,
      requested: undefined,
      requestedValues: undefined,
      requestedFilled: undefined,
      flaw: undefined,
      missingSince: undefined,
      created: undefined,
    })),
    remembered: undefined,
    request: { ...request, startedAt: request.startedAt ?? timestamp(now) },
  };
}

/** Shows the adapter the owner as it is just after new content was seen, and keeps what the adapter notes of it. */
export function checkpoint(
  kind: OwnerKind,
  owner: Resource,
  { memo, forced }: StoredRequest,
  view: View,
): Partial<StoredRequest> {
  const wasRead = memo !== undefined && callAdapter(() => kind.mayHaveRead?.(owner, memo));
  return {
    memo: callAdapter(() => kind.note(owner, memo, view)),
    forced: forced || wasRead || undefined,
    unnoted: undefined,
  };
}
