// Grows an estate from a seed. Estates are small, because one stale holder that is easy to see hides all the others.
import { Random } from '../checker/random.ts';
import {
  type ClusterName,
  COPIERS,
  type Estate,
  habitOf,
  isHelm,
  type Owner,
  type Source,
} from './estate.ts';
import { PartMaker, type Place, type Purpose } from './parts.ts';
import { type Form, FORMS } from './values.ts';

export const ROOT_KEY = 'database';

const HOME: Place = { cluster: 'home', namespace: 'shop', isLinked: true };
const DEEPEST = 3;

const beside = ({ cluster, namespace, isLinked }: Place): Place => ({ cluster, namespace, isLinked });

class Generator extends PartMaker {
  estate() {
    const root = this.#root();
    const isFromProvider = root.writer.by === 'external-secret' && !root.writer.generates;
    const growths = this.one<number>([5, 1], [4, 2], [1, 3]);
    this.#reader(root, 1);
    for (let grown = 1; grown < growths; grown++) {
      this.doOne(
        [4, () => this.#reader(root, 1)],
        [isFromProvider && 7, () => this.#sibling(ROOT_KEY, root.form, true, 1)],
        [this.purpose === 'rotate' ? 1 : 4, () => this.#handCopy()],
      );
    }
    return root;
  }

  #root() {
    const form = this.hasTools && this.random.chance(0.4) ? 'values' : 'plain';
    const named = { name: 'db' };
    const origin = this.one([this.hasTools && 9, 'provider'], [this.hasTools && 1.5, 'git'], [9, 'hand']);
    if (origin === 'git') {
      const owner = this.add(this.newOwner(HOME, 'Kustomization', 'git'));
      return this.source({ ...HOME, owner }, form, { by: 'git' }, named);
    }
    if (origin === 'provider') {
      const writer = this.externalSecret(ROOT_KEY, true);
      if (this.purpose === 'rotate' && this.random.chance(0.15))
        Object.assign(writer, { generates: 'credential', refresh: '1h', asks: 'data' });
      return this.source(HOME, form, writer, named);
    }
    const isPlain = form === 'plain' && this.purpose !== 'rotate';
    const habit = this.one(
      [3, 'replace' as const],
      [2, 'patch' as const],
      [1, 'string-data' as const],
      [isPlain && 2, 'recreate' as const],
      [isPlain && 2, 'keep-previous' as const],
    );
    return this.source(HOME, form, { by: 'hand', habit }, named);
  }

  /** Another ExternalSecret on a key, in a namespace of its own. */
  #sibling(key: string, likeForm: Form, isLinked: boolean, depth: number) {
    const form = this.random.pick<Form>([likeForm, 'plain', 'values', 'url']);
    const writer = this.externalSecret(key, isLinked);
    const place = (): Place => ({ cluster: 'home', namespace: `team-${++this.names}`, isLinked });
    const way = this.one(
      [4, 'alone'],
      [2, 'cluster'],
      [2, 'rendered'],
      [this.purpose === 'rotate' && 1, 'token'],
    );
    if (way === 'cluster') {
      Object.assign(writer, { parent: this.name('everywhere', { isLinked }), store: 'ClusterSecretStore' });
      const first = this.source(place(), form, { ...writer, templateFrom: false });
      this.source(place(), form, first.writer, { name: first.name });
      return this.#reader(first, depth + 1);
    }
    if (way === 'token') Object.assign(writer, { generates: 'token', refresh: '1h' });
    const where = place();
    const kind = this.random.pick(['HelmRelease', 'Kustomization'] as const);
    const owner = way === 'rendered' ? this.add(this.newOwner(where, kind, 'nothing')) : undefined;
    const sibling = this.source({ ...where, owner }, form, writer);
    if (this.random.chance(0.8)) this.#reader(sibling, depth + 1);
  }

  #handCopy() {
    const random = this.random;
    const place: Place = { ...HOME, namespace: random.pick(['shop', 'reports']), isLinked: false };
    const copy = () => {
      const kind = random.chance(0.25) ? 'ConfigMap' : 'Secret';
      const habit =
        kind === 'Secret' && random.chance(0.1) ? 'recreate' : random.pick(['replace', 'patch'] as const);
      const form = random.pick(Object.keys(FORMS) as Form[]);
      const source = this.source(place, form, { by: 'hand', habit }, { kind });
      if (random.chance(0.7)) this.#reader(source, 2);
    };
    this.doOne(
      [6, copy],
      [1, () => this.workload(place)],
      [this.hasTools && 1, () => this.#deploy(this.newOwner(place, 'HelmRelease', 'inline'), 2)],
    );
  }

  #reader(from: Source, depth: number) {
    const isSpecial = ['recreate', 'keep-previous'].includes(habitOf(from) ?? '');
    const goesOn = depth < DEEPEST && !isSpecial && from.cluster === 'home' && from.kind === 'Secret';
    const isReadable = goesOn && this.hasTools && (from.form === 'plain' || from.form === 'values');
    const isNamed = from.name === 'db' && from.namespace === 'shop';
    const isGenerated = 'generates' in from.writer;
    this.doOne(
      [4 * depth, () => this.workload(beside(from), from)],
      [isReadable && 9, () => this.#ownerOf(from, depth)],
      [goesOn && 2, () => this.#markedCopy(from, depth)],
      [isReadable && from.form === 'plain' && 1.5, () => this.#push(from, depth)],
      [isReadable && from.form === 'plain' && 1, () => this.#templated(from, depth)],
      [isReadable && isNamed && !isGenerated && from.form === 'values' && 4, () => this.#downstream(from)],
    );
  }

  #markedCopy(of: Source, depth: number) {
    // The replicator deletes what it has pushed when the original goes.
    const { refresh, as }: any = of.writer;
    const isRemade = refresh === 'CreatedOnce' || as === 'upgrade-hook';
    const picked = this.random.pick([...COPIERS]);
    const by = isRemade && picked === 'replicator-push' ? 'replicator' : picked;
    const place = { ...beside(of), namespace: `team-${++this.names}` };
    const named = by === 'replicator-push' || by === 'kyverno' ? { name: of.name } : {};
    this.#reader(this.source(place, of.form, { by, of }, named), depth + 1);
  }

  #push(from: Source, depth: number) {
    const name = this.name('push', from);
    this.add({ type: 'push', ...beside(from), name, from, key: name });
    this.#sibling(name, 'plain', from.isLinked, depth);
  }

  #templated(templateOf: Source, depth: number) {
    const own = this.externalSecret('settings', templateOf.isLinked);
    const writer = { ...own, templateOf, templateFrom: false, asks: 'data' as const };
    this.#reader(this.source(beside(templateOf), 'plain', writer), depth + 1);
  }

  /** A Fleet cluster has a Secret of the same name, and a Bundle reads it there. */
  #downstream(root: Source) {
    if (this.parts.some(({ cluster, name }) => cluster === 'edge' && name === root.name)) return;
    const writer = this.one<Source['writer']>(
      [root.writer.by === 'external-secret' ? 0.5 : 2, { by: 'hand', habit: 'replace' }],
      [root.writer.by === 'external-secret' && 3, root.writer],
      [2, { by: 'fleet', of: root }],
    );
    const from = this.source({ ...HOME, cluster: 'edge' }, 'values', writer, { name: root.name });
    this.#deploy({ ...this.newOwner(HOME, 'BundleDeployment', 'source'), from, target: 'edge' }, 2);
  }

  #ownerOf(from: Source, depth: number) {
    const kind = this.one<Owner['kind']>(
      [5, 'HelmRelease'],
      [from.form === 'values' && 5, 'BundleDeployment'],
      [from.form === 'plain' && 5, 'Kustomization'],
      [0.7, 'Application'],
    );
    const owner = { ...this.newOwner(beside(from), kind, 'source'), from };
    if (isHelm(owner) && this.random.chance(0.2)) return this.#deploy({ ...owner, reads: 'lookup' }, depth);
    if (kind !== 'HelmRelease' || this.random.chance(0.85)) return this.#deploy(owner, depth);
    // Two kubeconfigs are keys of one Secret, and both clusters have a release of one name.
    for (const target of ['edge', 'far'] as ClusterName[])
      this.#deploy({ ...owner, name: `${owner.name}-${target}`, target }, DEEPEST);
  }

  #deploy(owner: Owner, depth: number) {
    this.add(owner);
    const place = { ...beside(owner), cluster: owner.target, owner };
    const nests = depth < DEEPEST && owner.target === 'home' && (owner.kind === 'Kustomization' ? 5 : 1.5);
    const nested = this.random.pick(['HelmRelease', 'HelmRelease', 'Kustomization'] as const);
    this.doOne(
      [3, () => this.workload(place)],
      [6, () => this.#rendered(place, owner, depth)],
      [nests, () => this.#deploy(this.newOwner(place, nested, 'inline'), depth + 1)],
    );
    if (isHelm(owner) && this.random.chance(0.1))
      this.workload(place, this.source(place, 'plain', { by: 'owner', as: 'random-hook' }));
  }

  #rendered(place: Place, owner: Owner, depth: number) {
    const oddity = isHelm(owner) && (this.purpose === 'rotate' ? 0.4 : 1);
    const as = this.one(
      [5, 'resource' as const],
      [oddity, 'kept' as const],
      [oddity, 'install-hook' as const],
      [oddity, 'upgrade-hook' as const],
    );
    const form = as === 'kept' ? 'plain' : this.random.pick<Form>(['plain', 'plain', 'url', 'values']);
    const kind = as === 'resource' && this.random.chance(0.1) ? 'ConfigMap' : 'Secret';
    const source = this.source(place, form, { by: 'owner', as }, { kind });
    if (this.random.chance(0.25)) return this.#reader(source, depth + 1);
    this.workload(place, source).hasChecksum = owner.kind !== 'Kustomization' && this.random.chance(0.5);
  }
}

export function generate(seed: number, purpose: Purpose): Estate {
  const random = new Random(seed, `estate for ${purpose}`);
  const generator = new Generator(random, purpose);
  const root = generator.estate();
  const { parts } = generator;
  const owners = parts.filter((part) => part.type === 'owner' && part.from) as Owner[];
  // Only a record can show what an Application has read, and `rotate` leaves the triggers to the controller.
  const needsController = owners.some(({ kind }) => kind === 'Application' || purpose === 'rotate');
  const hasController = purpose !== 'node' && (needsController || random.chance(0.04));
  for (const part of parts)
    if (part.type === 'workload') part.isTracked &&= hasController && part.cluster === 'home';
  return {
    ...{ seed, root, parts, hasController },
    copiersLag: purpose === 'node' || (purpose === 'audit' && random.chance(0.6)),
    nodes: purpose !== 'node' && random.chance(0.3) ? 2 : 1,
    skew: purpose !== 'node' && random.chance(0.2) ? 2000 : 0,
  };
}
