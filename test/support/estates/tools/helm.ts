// One Helm release: its upgrades, hooks, failures and rollbacks, and the Secrets in which its revisions are stored.
import { gzipSync } from 'node:zlib';
import type { Manifest } from '../../cluster/api.ts';
import { manifest } from '../api/kinds.ts';
import type { Store } from '../api/store.ts';
import type { Owner } from '../estate.ts';
import { base64 } from '../values.ts';
import type { World } from '../world.ts';
import { hookOf, marked, render, templateName, templatesOf, toYaml } from './render.ts';

export interface Revision {
  version: number;
  status: string;
  description: string;
  config: object;
  objects: Manifest[];
  deployedAt: number;
}

interface Tool {
  manager: string;
  /** How many revisions it keeps. */
  history: number;
  /** What its post-renderer adds to each object. */
  marks: { labels?: object; annotations?: object };
  chartAnnotations?: object;
}

const document = (object: Manifest, text = toYaml(object)) =>
  `---\n# Source: app/${templateName(object)}\n${text}\n`;
const ODD_DOCUMENT = `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: scripts\ndata:\n  Makefile: |\n    all:\n    \techo done\n`;

export class Release {
  readonly revisions: Revision[] = [];
  /** How the next upgrade fails: in its hook, before it has written anything, or in its wait, after it has. */
  failure: 'hook' | 'wait' | undefined;
  readonly #world: World;
  readonly #store: Store;
  readonly #owner: Owner;
  readonly #tool: Tool;
  #templates: object[] | undefined;
  #firstDeployedAt = 0;

  constructor(world: World, owner: Owner, tool: Tool) {
    this.#world = world;
    this.#store = world.storeOf({ cluster: owner.target });
    this.#owner = owner;
    this.#tool = tool;
  }

  get latest() {
    return this.revisions.at(-1);
  }

  /** The last revision before the latest that was deployed in full. */
  get previous() {
    return this.revisions
      .slice(0, -1)
      .findLast(({ status }) => status === 'superseded' || status === 'deployed');
  }

  async upgrade(config: any) {
    const world = this.#world;
    const { reads, from, preparation, releaseName } = this.#owner;
    const start = world.now;
    const value = reads === 'lookup' ? world.valueIn(from!) : config.password;
    const objects = render(world, this.#owner, value).map((each) =>
      hookOf(each) ? each : marked(each, this.#tool.marks),
    );
    // Helm takes the time of a revision after it has rendered the chart.
    await world.moment();
    const verb = this.latest ? 'upgrade' : 'install';
    const failure = this.latest && this.failure;
    this.failure = undefined;
    const revision = this.#begin({ config, objects }, verb, `Preparing ${verb}`);
    for (const hook of objects.filter((each) => hookOf(each)?.includes(`pre-${verb}`))) {
      this.#store.delete(hook);
      await world.moment();
      this.#store.put({ manager: this.#tool.manager }, hook);
    }
    await world.clock.sleep(preparation);
    if (failure !== 'hook') await this.#apply(revision);
    if (failure) {
      const cause =
        failure === 'hook'
          ? 'pre-upgrade hooks failed: job migrate failed: BackoffLimitExceeded'
          : 'context deadline exceeded';
      this.#save(revision, 'failed', `Upgrade "${releaseName}" failed: ${cause}`);
      return false;
    }
    this.#complete(revision, verb === 'install' ? 'Install complete' : 'Upgrade complete');
    world.lastRead.set(this.#owner, start);
    return true;
  }

  /** It applies the stored manifest again, and renders nothing. */
  async rollBack(to: Revision) {
    const revision = this.#begin(to, 'rollback', `Rollback to ${to.version}`);
    this.#world.lastRead.delete(this.#owner);
    await this.#apply(revision);
    this.#complete(revision, revision.description);
  }

  #begin({ config, objects }: Pick<Revision, 'config' | 'objects'>, verb: string, description: string) {
    const version = (this.latest?.version ?? 0) + 1;
    const revision = { version, config, objects, status: '', description, deployedAt: this.#world.now };
    this.#firstDeployedAt ||= revision.deployedAt;
    const lastDeployed = this.revisions.findLast(({ status }) => status === 'deployed');
    const excess = Math.max(0, this.revisions.length + 1 - this.#tool.history);
    for (const old of this.revisions.filter((each) => each !== lastDeployed).slice(0, excess)) {
      this.revisions.splice(this.revisions.indexOf(old), 1);
      this.#store.delete(this.#secretOf(old));
    }
    this.revisions.push(revision);
    this.#save(revision, `pending-${verb}`, description);
    return revision;
  }

  async #apply({ objects }: Revision) {
    const { namespace, releaseName, isServerSide, isOdd } = this.#owner;
    const writer = { manager: this.#tool.manager, operation: isServerSide ? ('Apply' as const) : undefined };
    const marks = {
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: { 'meta.helm.sh/release-name': releaseName, 'meta.helm.sh/release-namespace': namespace },
    };
    const odd = isOdd
      ? [manifest('ConfigMap', namespace, 'scripts', { data: { Makefile: 'all:\n\techo done\n' } })]
      : [];
    if (odd[0]) this.#store.apply({ manager: 'helm' }, odd[0]);
    for (const object of objects.filter((each) => !hookOf(each))) {
      await this.#world.moment();
      this.#store.apply(writer, marked(object, marks));
    }
  }

  #complete(revision: Revision, description: string) {
    for (const old of this.revisions)
      if (old.status === 'deployed') this.#save(old, 'superseded', old.description);
    this.#save(revision, 'deployed', description);
  }

  #secretOf({ version }: Revision, fields = {}) {
    return manifest(
      'Secret',
      this.#owner.namespace,
      `sh.helm.release.v1.${this.#owner.releaseName}.v${version}`,
      fields,
    );
  }

  #manifestOf({ objects }: Revision) {
    const resources = objects.filter((each) => !hookOf(each));
    const text = resources.map((each) => document(each)).join('');
    if (!this.#owner.isOdd) return text;
    const [{ metadata }] = objects;
    const foreign = {
      apiVersion: 'vault.example/v1',
      kind: 'Secret',
      metadata: { name: metadata.name },
      data: { path: 'kv/app' },
    };
    return (ODD_DOCUMENT + text + document(foreign)).replaceAll('\n', '\r\n');
  }

  #save(revision: Revision, status: string, description: string) {
    Object.assign(revision, { status, description });
    const { version, config, objects, deployedAt } = revision;
    const { namespace, releaseName: name, isServerSide } = this.#owner;
    const [first_deployed, last_deployed] = [this.#firstDeployedAt, deployedAt].map((time) =>
      new Date(time).toISOString(),
    );
    const hooks = objects.filter(hookOf).map((hook) => ({
      ...{ name: hook.metadata.name, kind: hook.kind, path: `app/${templateName(hook)}` },
      ...{ manifest: toYaml(hook), events: hookOf(hook)!.split(',') },
    }));
    const stored = {
      ...{ name, namespace, version, config, hooks, manifest: this.#manifestOf(revision) },
      info: { first_deployed, last_deployed, status, description },
      chart: {
        metadata: {
          name: 'app',
          version: '1.0.0',
          apiVersion: 'v2',
          annotations: this.#tool.chartAnnotations,
        },
        templates: (this.#templates ??= templatesOf(this.#world, this.#owner)),
      },
      apply_method: isServerSide ? 'ssa' : undefined,
    };
    const release = base64(gzipSync(JSON.stringify(stored), { level: 1, memLevel: 4 }).toString('base64'));
    const labels = {
      owner: 'helm',
      name,
      version: String(version),
      status,
      modifiedAt: String(Math.floor(this.#world.now / 1000)),
    };
    const fields = { metadata: { labels }, type: 'helm.sh/release.v1', data: { release } };
    this.#store.put({ manager: this.#tool.manager }, this.#secretOf(revision, fields));
  }
}
