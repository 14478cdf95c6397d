import type { KubeObject } from '../../adapter.ts';
import { MAX_OBJECT_BYTES } from '../client.ts';
import { parseJson } from '../errors.ts';
import { METADATA } from '../resources.ts';
import { LineSplitter } from './lines.ts';
import type { Collection } from './pager.ts';

const WATCH_SECONDS = 60;
const SILENCE = (WATCH_SECONDS + 15) * 1000;

/** One watch, for a caller that needs no cache. It gives each changed object, until the server ends it or reports an error. */
export async function* watchEvents(
  { client, path, fieldSelector, metadataOnly }: Collection,
  resourceVersion: string,
  signal: AbortSignal,
): AsyncGenerator<KubeObject> {
  const query = { watch: 'true', resourceVersion, fieldSelector, timeoutSeconds: String(WATCH_SECONDS) };
  const [lines, ending] = [new LineSplitter(MAX_OBJECT_BYTES), new AbortController()];
  const call = {
    query,
    accept: metadataOnly ? METADATA : undefined,
    signal: AbortSignal.any([signal, ending.signal]),
  };
  try {
    for await (const chunk of await client.watch(path, call, SILENCE)) {
      const events = [...lines.push(chunk)].map(
        (line) => parseJson(line) as { type: string; object: KubeObject },
      );
      yield* events.filter(({ type }) => type !== 'ERROR').map(({ object }) => object);
      if (events.some(({ type }) => type === 'ERROR')) return;
    }
  } finally {
    ending.abort();
  }
}
