import type { KubeClient } from '../kube/client.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { type ApiResource, CONFIG_MAPS, pathOf, SECRETS } from '../kube/resources.ts';
import type { Clock } from '../runtime/clock.ts';
import { withDeadline } from '../runtime/deadline.ts';
import { SHARED_READ_LIMIT } from './sources.ts';

/**
 * Finds out whether a kind's resourceVersions come from the same counter as those of Secrets and
 * ConfigMaps. They do when one etcd holds all three, which Kubernetes does not promise.
 */
export class VersionOrder {
  readonly #client: KubeClient;
  readonly #clock: Clock;
  readonly #namespace: string | undefined;
  readonly #answers = new Map<string, Promise<boolean>>();
  readonly #known = new Map<string, boolean>();

  constructor(client: KubeClient, clock: Clock, namespace: string | undefined) {
    this.#clock = clock;
    this.#client = client;
    this.#namespace = namespace;
  }

  /** Undefined until a probe has ended. The first call starts one. */
  known(api: ApiResource): boolean | undefined {
    void this.isShared(api);
    return this.#known.get(pathOf(api));
  }

  /** False also if the probe fails. It is then repeated for whoever asks next. */
  isShared(api: ApiResource): Promise<boolean> {
    const path = pathOf(api);
    let answer = this.#answers.get(path);
    if (!answer) {
      answer = withDeadline(this.#clock, SHARED_READ_LIMIT, (signal) => this.#probe(api, signal)).then(
        (shared) => {
          this.#known.set(path, shared);
          return shared;
        },
        () => !this.#answers.delete(path),
      );
      this.#answers.set(path, answer);
    }
    return answer;
  }

  /** A list reports its storage's current version. Two rounds rise throughout only if there is one counter. */
  async #probe(api: ApiResource, signal: AbortSignal): Promise<boolean> {
    let last = '0';
    for (const probed of [SECRETS, CONFIG_MAPS, api, SECRETS, CONFIG_MAPS]) {
      const { page } = await this.#client.list<{ metadata: { resourceVersion: string } }>(
        pathOf(probed, this.#namespace ?? 'default'),
        { query: { fieldSelector: 'metadata.name=gitops-resync-order-probe' }, signal },
      );
      const version = page.metadata.resourceVersion;
      if (!/^\d+$/.test(version) || compareVersions(version, last) < 0) return false;
      last = version;
    }
    return true;
  }
}
