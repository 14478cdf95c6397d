// `metadata.managedFields` as the API server keeps it. Fields are tracked two levels deep, which is each key of a Secret.
import type { Manifest } from '../../cluster/api.ts';

export interface Writer {
  manager: string;
  operation?: 'Update' | 'Apply';
  subresource?: 'status';
}

/** Neither a key nor a label holds this. */
const SEPARATOR = ' ';
const UNTRACKED = ['apiVersion', 'kind', 'metadata'];
const IN_METADATA = ['labels', 'annotations', 'ownerReferences'];

/** The fields of `object` that `other` lacks, and those that it has with another value. */
function compare(object: any, other: any) {
  const [lacked, differing]: string[][] = [[], []];
  const note = (path: string, value: unknown, theirs: unknown) => {
    if (value !== undefined && !isSame(value, theirs)) (theirs === undefined ? lacked : differing).push(path);
  };
  const visit = (path: string, value: any, theirs: any) => {
    if (value === theirs) return;
    if (typeof value !== 'object' || Array.isArray(value)) note(path, value, theirs);
    else for (const key in value) note(path + SEPARATOR + key, value[key], theirs?.[key]);
  };
  for (const key in object) if (!UNTRACKED.includes(key)) visit(key, object[key], other?.[key]);
  for (const key of IN_METADATA)
    visit(`metadata${SEPARATOR}${key}`, object.metadata[key], other?.metadata[key]);
  return { lacked, differing };
}

export const fieldsOf = (object: Manifest) => compare(object, undefined).lacked;

export function isSame(a: any, b: any) {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  for (const key in a) if (!isSame(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}

export function difference(before: Manifest | undefined, after: Manifest) {
  const { lacked, differing } = compare(after, before);
  return { changed: [...lacked, ...differing], removed: before ? compare(before, after).lacked : [] };
}

export class Entry {
  readonly writer: Writer;
  readonly time: string | undefined;
  readonly paths: string[];

  constructor(writer: Writer, time: string | undefined, paths: string[]) {
    this.writer = writer;
    this.time = time;
    this.paths = paths;
  }

  isOf({ manager, operation = 'Update', subresource }: Writer) {
    const { writer } = this;
    const isSameWay = (writer.operation ?? 'Update') === operation && writer.subresource === subresource;
    return isSameWay && writer.manager === manager;
  }

  toJSON() {
    const fieldsV1 = {};
    for (const path of this.paths)
      path.split(SEPARATOR).reduce((parent, key) => (parent[`f:${key}`] ??= {}), fieldsV1);
    const { manager, operation = 'Update', subresource } = this.writer;
    return { manager, operation, time: this.time, fieldsType: 'FieldsV1', fieldsV1, subresource };
  }
}

/** An update that only removes fields leaves no time. An apply owns `applied`, whether that changed or not. */
export function afterWrite(
  entries: Entry[],
  writer: Writer,
  time: string,
  { changed, removed }: ReturnType<typeof difference>,
  applied?: string[],
) {
  const own = entries.find((entry) => entry.isOf(writer));
  const isUntouched = (path: string) => !changed.includes(path) && !removed.includes(path);
  const others = entries
    .filter((entry) => entry !== own)
    .map((entry) => new Entry(entry.writer, entry.time, entry.paths.filter(isUntouched)));
  const moves = changed.length > 0 || (applied && removed.length > 0);
  const paths = applied ?? [...(own?.paths.filter(isUntouched) ?? []), ...changed];
  return [...others, new Entry(writer, moves ? time : own?.time, paths)].filter(({ paths }) => paths.length);
}

/** Flux adds the fields of every `kubectl*` manager to its own entry, whose time stays as it was. */
export function takenOver(entries: Entry[], writer: Writer) {
  const taken = entries.filter(({ writer }) => writer.manager.startsWith('kubectl') && !writer.subresource);
  const own = entries.find((entry) => entry.isOf(writer));
  if (!own || taken.length === 0) return undefined;
  const paths = [...new Set([own, ...taken].flatMap(({ paths }) => paths))];
  return [new Entry(writer, own.time, paths), ...entries.filter((each) => ![own, ...taken].includes(each))];
}
