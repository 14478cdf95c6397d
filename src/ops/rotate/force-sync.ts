// Asks one producer to sync, and proves that this sync has ended.
import type { KubeObject, Resource } from '../../adapter.ts';
import { intact } from '../../api/resource.ts';
import { reduceObject } from '../../cache/objects.ts';
import type { FoundProducer } from '../../collect/producers.ts';
import { ApiError } from '../../kube/errors.ts';
import { listAll } from '../../kube/informer/pager.ts';
import { watchEvents } from '../../kube/informer/watch-events.ts';
import { pathOf } from '../../kube/resources.ts';
import { retry } from '../../runtime/backoff.ts';
import type { Clock } from '../../runtime/clock.ts';

/** A failure that repeats the last one changes nothing in the status, so silence for this long is one. */
const SILENT_FAILURE = 10_000;
const RETRY = { first: 250, longest: 3000 };

function reduced({ kind, api }: FoundProducer, object: KubeObject): Resource {
  return intact(reduceObject(kind, api.apiVersion, object, undefined, 0));
}

function mayPass(error: unknown): boolean {
  return !(error instanceof ApiError) || !error.rejected || [409, 410, 429].includes(error.code);
}

/**
 * Gives the version to watch from. The token stays the same when the patch is repeated, so a producer never syncs twice
 * for it. The answer to a repeat may be from after the sync, so the version from before is given then.
 */
export async function requestSync(
  producer: FoundProducer,
  token: string,
  clock: Clock,
  signal: AbortSignal,
): Promise<Resource> {
  const { cluster, api, id, kind } = producer;
  const patch = () =>
    cluster.connection.client.patch<KubeObject>(
      pathOf(api, id.namespace, id.name),
      'merge',
      kind.force?.patch(token),
      { signal },
    );
  let isRepeated = false;
  const shouldRetry = (error: unknown) => (isRepeated = mayPass(error));
  const answer = await retry(clock, { ...RETRY, signal, shouldRetry }, patch);
  return isRepeated ? producer.resource : reduced(producer, answer);
}

/** `from` is the answer to the request or, for a child that gets it from its parent, a version from before. */
export async function awaitSync(
  producer: FoundProducer,
  from: Resource,
  token: string,
  clock: Clock,
  signal: AbortSignal,
): Promise<'synced' | 'failed'> {
  const { cluster, api, id, kind, production } = producer;
  const { client } = cluster.connection;
  let before = from;
  const outcomeOf = (object: KubeObject) => {
    const latest = reduced(producer, object);
    if (kind.force?.carries(before, token) || kind.force?.carries(latest, token))
      return kind.force.outcome(before, latest);
    before = latest;
    return undefined;
  };
  const silence = new AbortController();
  const cancel = production.failing && clock.setTimer(SILENT_FAILURE, () => silence.abort());
  const either = AbortSignal.any([signal, silence.signal]);
  const collection = { client, path: pathOf(api, id.namespace), fieldSelector: `metadata.name=${id.name}` };
  let version: string | undefined = from.resourceVersion;
  const watch = async () => {
    const listed: KubeObject[] = [];
    // The version at which a watch has ended may be too old by now.
    const start = version ?? (await listAll(collection, (object) => listed.push(object), either));
    version = undefined;
    for await (const object of chain(listed, watchEvents(collection, start, either))) {
      const outcome = outcomeOf(object);
      if (outcome) return outcome;
    }
    throw new Error('the watch has ended');
  };
  try {
    return await retry(clock, { ...RETRY, signal: either, shouldRetry: mayPass }, watch);
  } catch (error) {
    if (silence.signal.aborted) return 'failed';
    throw error;
  } finally {
    cancel?.();
  }
}

async function* chain<T>(first: T[], rest: AsyncIterable<T>): AsyncGenerator<T> {
  yield* first;
  yield* rest;
}
