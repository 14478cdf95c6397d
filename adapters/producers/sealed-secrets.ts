import { type Condition, findCondition, type KubeObject, type ProducerKind } from '../../src/adapter.ts';
import { type Trouble, troubleOf } from './trouble.ts';

interface SealedSecret extends KubeObject {
  status?: { observedGeneration?: number; conditions?: Condition[] };
}

export const sealedSecret: ProducerKind<Trouble> = {
  group: 'bitnami.com',
  kind: 'SealedSecret',
  versions: ['v1alpha1'],
  reduce: ({ metadata, status }: SealedSecret) => ({
    failing: findCondition(status?.conditions, 'Synced')?.status === 'False',
    behind: (status?.observedGeneration ?? 0) < (metadata.generation ?? 0),
  }),
  produce: (producer) => ({
    writes: [{ kind: 'Secret', namespace: producer.namespace, name: producer.name }],
    ...troubleOf(producer),
  }),
};
