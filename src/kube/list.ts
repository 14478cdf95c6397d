import type { KubeObject } from '../adapter.ts';
import { type Client, MAX_OBJECT_BYTES } from './client.ts';
import { TooLargeError } from './errors.ts';

export interface Collection {
  client: Client;
  path: string;
  /** Asks for `PartialObjectMetadata`, which leaves payloads on the server. */
  metadataOnly?: boolean;
  labelSelector?: string;
}

interface Page {
  metadata: { resourceVersion: string; continue?: string };
  items: KubeObject[] | null;
}

const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
const FIRST_PAGE_ITEMS = 50;
const MOST_PAGE_ITEMS = 500;
const TARGET_PAGE_BYTES = 512 * 1024;
const MAX_PAGE_BYTES = 4 * 2 ** 20;
const PAGE_TIMEOUT = 60_000;

/**
 * Visits every object and returns the list's resourceVersion. The server limits pages by count
 * alone, so the count follows the sizes seen, and a page that is too large is dropped and asked for again.
 */
export async function listAll(
  { client, path, metadataOnly, labelSelector }: Collection,
  visit: (object: KubeObject) => void,
  signal?: AbortSignal,
): Promise<string> {
  let limit = FIRST_PAGE_ITEMS;
  let next: string | undefined;
  for (;;) {
    try {
      const { page, bytes } = await client.list<Page>(path, {
        query: { limit: String(limit), continue: next, labelSelector },
        accept: metadataOnly ? METADATA_LIST : undefined,
        maxBytes: limit === 1 ? MAX_OBJECT_BYTES : MAX_PAGE_BYTES,
        timeout: PAGE_TIMEOUT,
        signal,
      });
      const items = page.items ?? [];
      for (const item of items) visit(item);
      next = page.metadata.continue;
      if (!next) return page.metadata.resourceVersion;
      const fitting = Math.ceil((items.length * TARGET_PAGE_BYTES) / bytes) || limit;
      limit = Math.min(fitting, limit * 4, MOST_PAGE_ITEMS);
    } catch (error) {
      if (!(error instanceof TooLargeError) || limit === 1) throw error;
      limit = Math.ceil(limit / 16);
    }
  }
}
