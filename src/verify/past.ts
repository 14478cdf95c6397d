// The API server can show any moment of the last five to ten minutes, until etcd is compacted. That gives the exact
// order of a write and a pod's start, and what the write changed.
import type { KubeObject, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError } from '../kube/errors.ts';
import { type ApiResource, pathOf, PODS } from '../kube/resources.ts';
import { remembered } from '../runtime/remembered.ts';
import type { DatedVersion } from './container.ts';
import { hasEnded, type Pod, type PodObject, reducePod, type StartedContainer } from './pod.ts';
import type { SourceObject } from './reader.ts';
import { type SourceVersion, versionOf } from './source-version.ts';

/** No API server keeps its past for longer. */
export const LONGEST_PAST = 3_600_000;
const STEPS_BACK = [1n, 8n, 64n, 512n, 4096n];
const GONE = 'gone';

type Moment<T> = T | undefined | typeof GONE;

/** The past does not change, so its answers serve every round of a wait, also once the server has lost them. */
export class Past {
  readonly #client: KubeClient;
  readonly #pods = new Map<string, Promise<Moment<Pod>>>();
  readonly #previous = new Map<string, Promise<SourceVersion | undefined>>();
  readonly #refused = new Set<string>();
  #compactedUpTo = 0n;

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async containerAt(
    { resourceVersion }: SourceVersion,
    namespace: string,
    pod: Pod,
    container: StartedContainer,
  ): Promise<DatedVersion['then']> {
    const then = await remembered(this.#pods, `${pod.uid} ${resourceVersion}`, async () => {
      const object = await this.#at<PodObject>(PODS, namespace, pod.name, BigInt(resourceVersion));
      return object === GONE ? object : object && reducePod(object);
    });
    if (then === GONE) return undefined;
    if (then?.uid !== pod.uid || (!then.node && then.started.length === 0)) return 'unscheduled';
    const isIt = ({ name, startedAt }: StartedContainer) =>
      name === container.name && startedAt === container.startedAt;
    return then.started.some(isIt) ? 'running' : 'starting';
  }

  /** Undefined if it did not exist then, or that moment is lost. */
  async objectAt(
    api: ApiResource,
    namespace: string,
    name: string,
    resourceVersion: string,
  ): Promise<KubeObject | undefined> {
    return (
      await this.#list<KubeObject>(api, namespace, `metadata.name=${name}`, BigInt(resourceVersion))
    )?.[0];
  }

  /** The other pods that were on its node when it came there. Undefined if that was before `notBefore`, or is lost. */
  async neighboursAtArrival(namespace: string, pod: Pod, notBefore: string): Promise<Pod[] | undefined> {
    const isThere = async (moment: bigint) => {
      const [object] = (await this.#list<PodObject>(
        PODS,
        namespace,
        `metadata.name=${pod.name}`,
        moment,
      )) ?? [null];
      return object === null ? undefined : object?.metadata.uid === pod.uid && Boolean(object.spec?.nodeName);
    };
    let [absent, present] = [BigInt(notBefore), BigInt(pod.resourceVersion)];
    if ((await isThere(absent)) !== false) return undefined;
    while (present - absent > 1n) {
      const middle = (absent + present) / 2n;
      const found = await isThere(middle);
      if (found === undefined) return undefined;
      [absent, present] = found ? [absent, middle] : [middle, present];
    }
    const pods = await this.#list<PodObject>(PODS, namespace, `spec.nodeName=${pod.node}`, present);
    return pods?.filter((each) => !hasEnded(each) && each.metadata.uid !== pod.uid).map(reducePod);
  }

  /** The version that this one replaced, also across a deletion. Undefined if there was none, or it is lost. */
  previous(source: Source, version: SourceVersion): Promise<SourceVersion | undefined> {
    return remembered(this.#previous, `${sourceKey(source)} ${version.resourceVersion}`, async () => {
      const object = await this.previousObject(source, version.resourceVersion);
      return object && versionOf(source.kind, object);
    });
  }

  async previousObject(source: Source, resourceVersion: string): Promise<SourceObject | undefined> {
    const at = (moment: bigint): Promise<Moment<SourceObject>> =>
      this.#at<SourceObject>(SOURCE_APIS[source.kind], source.namespace, source.name, moment);
    let absent = BigInt(resourceVersion) - 1n;
    let present = absent;
    let found: Moment<SourceObject> = await at(absent);
    if (!found) {
      // It was created in this version. Look far back for a moment at which it existed, and then for the last such.
      const moments = STEPS_BACK.map((step) => absent - step).filter((moment) => moment > 0n);
      const objects = await Promise.all(moments.map(at));
      const index = objects.findIndex(Boolean);
      [absent, present, found] = [moments[index - 1] ?? absent, moments[index] ?? absent, objects[index]];
    }
    while (found && absent - present > 1n) {
      const middle = (absent + present) / 2n;
      const object = await at(middle);
      if (object) [present, found] = [middle, object];
      else absent = middle;
    }
    return found === GONE ? undefined : found;
  }

  async #at<T extends KubeObject>(api: ApiResource, namespace: string, name: string, moment: bigint) {
    const objects = await this.#list<T>(api, namespace, `metadata.name=${name}`, moment);
    return objects ? objects[0] : GONE;
  }

  /** Undefined if the server does not show that moment. */
  async #list<T>(api: ApiResource, namespace: string, fieldSelector: string, moment: bigint) {
    const path = pathOf(api, namespace);
    if (moment <= this.#compactedUpTo || this.#refused.has(path)) return undefined;
    const query = { fieldSelector, resourceVersion: String(moment), resourceVersionMatch: 'Exact' };
    try {
      type Page = { metadata: { resourceVersion: string }; items: T[] | null };
      const { page } = await this.#client.list<Page>(path, { query });
      // A server that does not keep its past answers with the present.
      return page.metadata.resourceVersion === query.resourceVersion ? (page.items ?? []) : undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || !error.rejected || error.code === 429) throw error;
      if (error.code !== 410) this.#refused.add(path);
      else if (moment > this.#compactedUpTo) this.#compactedUpTo = moment;
      return undefined;
    }
  }
}
