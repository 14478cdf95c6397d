import { type Condition, findCondition, type KubeObject, type ProducerKind } from '../../src/adapter.ts';
import { type Trouble, troubleOf } from './trouble.ts';

interface Certificate extends KubeObject {
  spec?: { secretName?: string };
  status?: { failedIssuanceAttempts?: number; renewalTime?: string; conditions?: Condition[] };
}

export const certificate: ProducerKind<Trouble & { secret?: string; renewsAt?: number }> = {
  group: 'cert-manager.io',
  kind: 'Certificate',
  shortNames: ['cert', 'certs'],
  versions: ['v1'],
  reduce({ metadata: { generation = 0 }, spec, status }: Certificate) {
    const [ready, issuing] = ['Ready', 'Issuing'].map((type) => findCondition(status?.conditions, type));
    return {
      secret: spec?.secretName,
      renewsAt: Date.parse(status?.renewalTime ?? '') || undefined,
      // Ready stays True while renewals fail, until the certificate expires.
      failing: Boolean(status?.failedIssuanceAttempts) || issuing?.reason === 'Failed',
      behind:
        issuing?.status === 'True' ||
        ready?.status !== 'True' ||
        (ready.observedGeneration ?? generation) < generation,
    };
  },
  produce(producer) {
    const { namespace, state } = producer;
    return {
      writes: state.secret ? [{ kind: 'Secret', namespace, name: state.secret }] : [],
      expiresAt: state.renewsAt,
      ...troubleOf(producer),
    };
  },
};
