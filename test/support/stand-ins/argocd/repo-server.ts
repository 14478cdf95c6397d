// Renders Applications. As in Argo CD, the cache knows revisions and specs but not what a plugin reads.
import type { Api, Manifest } from '../../cluster/api.ts';
import { configMap, dataOf } from '../../cluster/objects.ts';
import type { Gates } from '../gates.ts';
import { digestOf, parseValues, type Values } from '../releases.ts';
import type { Repository } from './objects.ts';

export const INSTANCE_LABEL = 'stand-in.test/application';

export function sourcesOf({ sources, source }: any): any[] {
  return sources?.length ? sources : [source];
}

export function revisionsOf({ revisions, revision }: any): string[] {
  return revisions ?? [revision];
}

export class RepoServer {
  readonly #api: Api;
  readonly #gates: Gates<'render' | 'apply'>;
  readonly #repositories = new Map<string, { reads: Manifest[]; commits: number }>();
  readonly #cache = new Map<string, Manifest[]>();

  constructor(api: Api, gates: Gates<'render' | 'apply'>) {
    this.#api = api;
    this.#gates = gates;
  }

  add(name: string, reads: Manifest[]): Repository {
    const url = `https://git.invalid/${name}`;
    const repository = { reads, commits: 1 };
    this.#repositories.set(url, repository);
    return { url, commit: () => void repository.commits++ };
  }

  latest({ spec }: Manifest) {
    return sourcesOf(spec).map(({ repoURL }) =>
      digestOf([repoURL, this.#repositories.get(repoURL)?.commits]).slice(0, 40),
    );
  }

  /** A render that fails leaves the old manifests in the cache. */
  async manifests(app: Manifest, revisions: string[], hard = false) {
    const key = digestOf([app.metadata.uid, sourcesOf(app.spec), revisions]);
    const manifests = (!hard && this.#cache.get(key)) || (await this.#render(app));
    this.#cache.set(key, manifests);
    return manifests;
  }

  async #render(app: Manifest) {
    const { name, uid } = app.metadata;
    const values: Values = {};
    for (const { repoURL } of sourcesOf(app.spec)) {
      for (const source of this.#repositories.get(repoURL)?.reads ?? []) {
        Object.assign(values, parseValues(dataOf(await this.#api.get(source))['values.yaml']));
      }
    }
    await this.#gates.pass(app, 'render');
    if (values.broken) throw new Error(`cannot render ${values.value}`);
    const labels = { [INSTANCE_LABEL]: uid, echo: values.label ?? 'valid' };
    const rendered = (suffix: string, data: Record<string, string>) => {
      const object = configMap(app.spec.destination.namespace, name + suffix, data);
      return { ...object, metadata: { ...object.metadata, labels } };
    };
    return [
      rendered('', { value: String(values.value ?? values.password) }),
      ...(values.extra ? [rendered('-extra', {})] : []),
    ];
  }
}
