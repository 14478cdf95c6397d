import type { KubeClient } from '../kube/client.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { type ApiResource, CONFIG_MAPS, pathOf, SECRETS } from '../kube/resources.ts';

/**
 * Finds out whether a kind's resourceVersions come from the same counter as those of Secrets and
 * ConfigMaps. They do when one etcd holds all three, which Kubernetes does not promise.
 */
export class VersionOrder {
  readonly #client: KubeClient;
  readonly #namespace: string | undefined;
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(client: KubeClient, namespace: string | undefined) {
    this.#client = client;
    this.#namespace = namespace;
  }

  isShared(api: ApiResource): Promise<boolean> {
    const path = pathOf(api);
    let answer = this.#answers.get(path);
    if (!answer) {
      answer = this.#probe(api).catch(() => !this.#answers.delete(path));
      this.#answers.set(path, answer);
    }
    return answer;
  }

  /** A list reports its storage's current version. Two rounds rise throughout only if there is one counter. */
  async #probe(api: ApiResource): Promise<boolean> {
    let last = '0';
    for (const probed of [SECRETS, CONFIG_MAPS, api, SECRETS, CONFIG_MAPS]) {
      const { page } = await this.#client.list<{ metadata: { resourceVersion: string } }>(
        pathOf(probed, this.#namespace ?? 'default'),
        { query: { fieldSelector: 'metadata.name=gitops-resync-order-probe' } },
      );
      const version = page.metadata.resourceVersion;
      if (!/^\d+$/.test(version) || compareVersions(version, last) < 0) return false;
      last = version;
    }
    return true;
  }
}
