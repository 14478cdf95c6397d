// How old a source's content is, as far as its metadata and the records show.
import type { StoredReference } from '../api/resync.ts';
import { changesIn } from '../api/timeline.ts';
import { lastWrittenAt } from '../kube/managed-fields.ts';

const DATA_FIELDS = ['f:data', 'f:binaryData', 'f:stringData'];
/** A change that the controller saw within this time of the write is dated exactly enough. */
const CLOSE_ENOUGH = 60_000;

export interface SourceTimes {
  resourceVersion: string;
  createdAt: number;
  /** The last write by a field manager that owns some of its data. */
  writtenAt?: number;
}

export interface Age {
  /** In milliseconds since 1970. */
  since: number;
  /** `atLeast`: the content may be older. `atMost`: it may be newer. Absent if the time is that of the change. */
  bound?: 'atLeast' | 'atMost';
  knownBy: 'record' | 'creation' | 'last write';
}

export function dataWrittenAt({
  managedFields = [],
}: Parameters<typeof lastWrittenAt>[0]): number | undefined {
  const ownsData = ({ fieldsV1 = {} }: { fieldsV1?: object }) =>
    Object.keys(fieldsV1).some((field) => DATA_FIELDS.includes(field));
  return lastWrittenAt({ managedFields: managedFields.filter(ownsData) });
}

/** `recorded` is what the records hold of the source. They compare content, which a manager's time does not. */
export function ageOfContent(times: SourceTimes, recorded: StoredReference[]): Age {
  const { createdAt, writtenAt } = times;
  const current = recorded.filter(({ resourceVersion }) => resourceVersion === times.resourceVersion);
  const [change] = current.flatMap((each) => changesIn(each)?.[0] ?? []).sort((a, b) => b.at - a.at);
  if (change) {
    const isExact = [change.notBefore, writtenAt].some(
      (time) => time && Math.abs(change.at - time) <= CLOSE_ENOUGH,
    );
    return { since: change.at, bound: isExact ? undefined : 'atLeast', knownBy: 'record' };
  }
  if (writtenAt !== undefined && writtenAt <= createdAt) return { since: createdAt, knownBy: 'creation' };
  const unchangedSince = Math.min(...current.flatMap(({ since = '' }) => Date.parse(since) || []));
  if (unchangedSince < (writtenAt ?? Infinity))
    return { since: unchangedSince, bound: 'atLeast', knownBy: 'record' };
  // A manager's time also moves when it writes a label.
  if (writtenAt !== undefined) return { since: writtenAt, bound: 'atLeast', knownBy: 'last write' };
  return { since: createdAt, bound: 'atMost', knownBy: 'creation' };
}
