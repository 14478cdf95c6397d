// Makes single parts of an estate at random. `generate.ts` decides how they are linked.
import type { Random } from '../checker/random.ts';
import {
  type ExternalSecret,
  habitOf,
  isHelm,
  type Owner,
  type Part,
  type Source,
  type Use,
  type Workload,
} from './estate.ts';
import type { Form } from './values.ts';

/** `node` has only the links that need no other tool. `rotate` has generators too. */
export type Purpose = 'audit' | 'rotate' | 'node';

/** The model tells by this word in a name that no reference leads to an object. */
export const UNLINKED = 'manual';

export type Place = Pick<Part, 'cluster' | 'namespace' | 'isLinked' | 'owner'>;
type Choices<T> = [weight: number | false, choice: T][];

export function weighted<T>(random: Random, choices: Choices<T>) {
  let left = random.fraction() * choices.reduce((sum, [weight]) => sum + Number(weight), 0);
  return choices.find(([weight]) => (left -= Number(weight)) < 0)![1];
}

export class PartMaker {
  readonly parts: Part[] = [];
  protected readonly random: Random;
  protected readonly purpose: Purpose;
  protected readonly hasTools: boolean;
  protected names = 0;

  constructor(random: Random, purpose: Purpose) {
    this.random = random;
    this.purpose = purpose;
    this.hasTools = purpose !== 'node';
  }

  protected one<T>(...choices: Choices<T>) {
    return weighted(this.random, choices);
  }

  protected doOne(...choices: Choices<() => unknown>) {
    this.one(...choices)();
  }

  protected name(stem: string, { isLinked }: Pick<Place, 'isLinked'>) {
    return `${isLinked ? '' : `${UNLINKED}-`}${stem}-${++this.names}`;
  }

  protected add<T extends Part>(part: T) {
    this.parts.push(part);
    return part;
  }

  protected source(place: Place, form: Form, writer: Source['writer'], more: Partial<Source> = {}) {
    const name = this.name('secret', place);
    return this.add<Source>({ type: 'source', kind: 'Secret', ...place, name, form, writer, ...more });
  }

  protected externalSecret(key: string, isLinked: boolean): ExternalSecret {
    const random = this.random;
    const policy = random.pick(['Owner', 'Owner', 'Orphan', 'Merge', 'CreateOrMerge'] as const);
    const once = policy === 'Owner' && 1;
    return {
      ...{ by: 'external-secret', name: this.name('sync', { isLinked }), key, policy },
      store: random.pick(['ClusterSecretStore', 'ClusterSecretStore', 'SecretStore'] as const),
      asks: random.pick(['data', 'data', 'data', 'extract', 'extract', 'find'] as const),
      refresh: this.one<ExternalSecret['refresh']>(
        [8, '1h'],
        [1, '1m'],
        [2, 'OnChange'],
        [once, 'CreatedOnce'],
      ),
      templateFrom: random.chance(0.15),
    };
  }

  protected newOwner(place: Place, kind: Owner['kind'], reads: Owner['reads']): Owner {
    const name = this.name('release', place);
    const owner: Owner = {
      ...{ type: 'owner', kind, ...place, name, releaseName: name, target: 'home', reads },
      preparation: this.random.pick([0, 0, 300, 8000]),
    };
    if (!isHelm(owner)) return owner;
    return { ...owner, isServerSide: this.random.chance(0.4), isOdd: this.random.chance(0.1) };
  }

  protected workload(place: Place, from?: Source) {
    const random = this.random;
    const kind = this.one<Workload['kind']>(
      [6, 'Deployment'],
      [2, 'StatefulSet'],
      [1, 'DaemonSet'],
      [2, 'CronJob'],
      [this.hasTools && 2, 'Rollout'],
      [!place.owner && 0.5, 'Pod'],
    );
    const whole: Use[] = ['envFrom', 'envFrom', 'volume'];
    const any: Use[] = [...whole, 'env', 'env', 'env', 'subPath', 'projected', 'init'];
    const uses = habitOf(from) === 'keep-previous' ? whole : any;
    const use = random.pick<Use>(from ? uses : ['literal', 'literal', 'argument']);
    const rolls = kind !== 'CronJob' && kind !== 'Pod';
    return this.add<Workload>({
      ...{ type: 'workload', kind, ...place, name: this.name('app', place), use, from },
      replicas: rolls && kind !== 'DaemonSet' && random.chance(0.25) ? 2 : 1,
      drains: rolls && random.chance(0.2),
      isSlow: this.hasTools && random.chance(0.1),
      isTracked: this.hasTools && rolls && Boolean(from) && random.chance(0.3),
      hasWorkloadRef: kind === 'Rollout' && random.chance(0.6),
    });
  }
}
