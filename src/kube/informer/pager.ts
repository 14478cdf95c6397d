import type { KubeObject } from '../../adapter.ts';
import { type KubeClient, MAX_OBJECT_BYTES } from '../client.ts';
import { TooLargeError } from '../errors.ts';
import { METADATA_LIST } from '../resources.ts';
import { markTooLarge } from './too-large.ts';

export interface Collection {
  client: KubeClient;
  path: string;
  /** Asks for `PartialObjectMetadata`, which leaves payloads on the server. */
  metadataOnly?: boolean;
  labelSelector?: string;
  fieldSelector?: string;
  /** For a command, to which round trips cost more than memory: few, large pages. */
  bulk?: boolean;
  /** Lists the collection as it was at exactly this resourceVersion. */
  at?: string;
}

interface Page {
  metadata: { resourceVersion: string; continue?: string };
  items: KubeObject[] | null;
}

interface Position {
  continue?: string;
  /** For a first page that must be the same when it is asked for again. */
  resourceVersion?: string;
  resourceVersionMatch?: 'Exact';
}

interface Answer {
  page: Page;
  bytes: number;
}

const MIB = 2 ** 20;
const SMALL_PAGES = { firstItems: 50, mostItems: 500, growth: 4, targetBytes: MIB / 2, maxBytes: 4 * MIB };
const BULK_PAGES = {
  firstItems: 500,
  mostItems: 20_000,
  growth: 16,
  targetBytes: 8 * MIB,
  maxBytes: 32 * MIB,
};
const PAGE_TIMEOUT = 60_000;

/**
 * Visits every object and returns the list's resourceVersion. The server limits pages by count
 * alone, so the count follows the sizes seen, and a page that is too large is dropped and asked for again.
 */
export async function listAll(
  collection: Collection,
  visit: (object: KubeObject) => void,
  signal?: AbortSignal,
): Promise<string> {
  const { firstItems, mostItems, growth, targetBytes } = collection.bulk ? BULK_PAGES : SMALL_PAGES;
  let position: Position = collection.at
    ? { resourceVersion: collection.at, resourceVersionMatch: 'Exact' }
    : {};
  for (let wanted = firstItems; ;) {
    const { page, bytes, limit } = await readFitting(collection, position, wanted, signal);
    const items = page.items ?? [];
    for (const item of items) visit(item);
    if (!page.metadata.continue) return page.metadata.resourceVersion;
    position = { continue: page.metadata.continue };
    const fitting = Math.ceil((items.length * targetBytes) / bytes) || limit;
    wanted = Math.min(fitting, limit * growth, mostItems);
  }
}

/** A page of at most `limit` objects, or of fewer if that is too large. */
async function readFitting(
  collection: Collection,
  position: Position,
  limit: number,
  signal?: AbortSignal,
): Promise<Answer & { limit: number }> {
  if (limit === 1) return { ...(await readSingle(collection, position, signal)), limit };
  try {
    return { ...(await readPage(collection, position, limit, signal)), limit };
  } catch (error) {
    if (!(error instanceof TooLargeError)) throw error;
    return readFitting(collection, position, Math.ceil(limit / 16), signal);
  }
}

/** A page of one object, which is left out but for its metadata if it is too large. */
async function readSingle(collection: Collection, position: Position, signal?: AbortSignal): Promise<Answer> {
  try {
    return await readPage(collection, position, 1, signal);
  } catch (error) {
    if (!(error instanceof TooLargeError) || collection.metadataOnly) throw error;
  }
  const answer = await readPage({ ...collection, metadataOnly: true }, position, 1, signal);
  if (!position.continue && !position.resourceVersion) {
    // Another object may have become the first between the two requests.
    const { resourceVersion } = answer.page.metadata;
    return readSingle(collection, { resourceVersion, resourceVersionMatch: 'Exact' }, signal);
  }
  answer.page.items?.forEach(markTooLarge);
  return answer;
}

function readPage(
  { client, path, metadataOnly, labelSelector, fieldSelector, bulk }: Collection,
  position: Position,
  limit: number,
  signal?: AbortSignal,
): Promise<Answer> {
  return client.list<Page>(path, {
    query: { limit: String(limit), ...position, labelSelector, fieldSelector },
    accept: metadataOnly ? METADATA_LIST : undefined,
    maxBytes: limit === 1 ? MAX_OBJECT_BYTES : (bulk ? BULK_PAGES : SMALL_PAGES).maxBytes,
    timeout: PAGE_TIMEOUT,
    signal,
  });
}

/** The version that the collection's storage has reached. */
export async function currentVersion(collection: Collection, signal?: AbortSignal): Promise<string> {
  const { page } = await readPage(
    { ...collection, metadataOnly: true, labelSelector: undefined },
    {},
    1,
    signal,
  );
  return page.metadata.resourceVersion;
}
