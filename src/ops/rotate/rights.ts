// A rotation that stops halfway for want of a right is worse than one that does not begin.
import PQueue from 'p-queue';
import { RESYNCS } from '../../api/resync.ts';
import type { Round } from '../../audit/audit.ts';
import type { Cluster } from '../../collect/cluster.ts';
import { type ApiResource, groupOf } from '../../kube/resources.ts';
import { abridged } from '../../runtime/abridged.ts';
import { SetupError } from '../../runtime/errors.ts';
import { once } from '../../runtime/remembered.ts';
import { FINDINGS } from '../../verify/finding.ts';
import type { Planned } from './plan.ts';
import { handleOf } from './syncs.ts';

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const REVIEWS_AT_ONCE = 16;

interface Right {
  cluster: Cluster;
  verb: string;
  api: ApiResource;
  namespace: string;
  name: string;
}

export async function checkRights(
  round: Round,
  planned: Planned,
  flags: { restart: boolean; approves: boolean },
): Promise<void> {
  const { producers, owners, local, lacked } = round.estate;
  const rights: Right[] = [
    ...planned.syncs
      .flatMap((id) => producers.get(id) ?? [])
      .flatMap((producer) => {
        const { cluster, api, id } = handleOf(producer, round);
        return [
          { cluster, verb: 'patch', api, ...id },
          { cluster, verb: 'watch', api: producer.api, ...producer.id },
        ];
      }),
    ...(flags.restart ? planned.restarts : []).flatMap((id) => {
      const { cluster, live } = round.judged.get(id)?.workload ?? {};
      return cluster && live
        ? { cluster, verb: 'patch', api: live.type.api, namespace: live.namespace, name: live.name }
        : [];
    }),
    ...[...(flags.approves ? owners.values() : [])].flatMap(({ record, tracking }) =>
      record && tracking?.placement
        ? { cluster: local, verb: 'patch', api: RESYNCS, namespace: record.owner.namespace, name: '' }
        : [],
    ),
  ];
  const answers = new Map<string, Promise<boolean>>();
  const queue = new PQueue({ concurrency: REVIEWS_AT_ONCE });
  const ask = ({ cluster, verb, api }: Right, namespace: string, name: string) =>
    once(answers, JSON.stringify([cluster.ref?.id, verb, api, namespace, name]), () =>
      queue.add(async () => {
        const resourceAttributes = {
          verb,
          group: groupOf(api.apiVersion),
          resource: api.plural,
          namespace,
          name,
        };
        const review = {
          apiVersion: 'authorization.k8s.io/v1',
          kind: 'SelfSubjectAccessReview',
          spec: { resourceAttributes },
        };
        return (
          (await cluster.connection.client.create<{ status?: { allowed?: boolean } }>(REVIEWS, review)).status
            ?.allowed === true
        );
      }),
    );
  // Most who may do it here may do it everywhere, which one question settles.
  const missing = await Promise.all(
    rights.map(async (right) => {
      const { cluster, verb, api, namespace, name } = right;
      if (
        (await ask(right, '', '')) ||
        (await ask(right, namespace, '')) ||
        (await ask(right, namespace, name))
      )
        return [];
      return `${verb} on ${api.plural}${namespace && ` in namespace ${namespace}`}${cluster.ref ? ` of cluster ${cluster.ref.name}` : ''}`;
    }),
  );
  const isBlind = round.conclusion.blockers.some(
    ({ reason }) => reason === FINDINGS.forbidden || reason === FINDINGS.notLookedAt,
  );
  const all = [...new Set([...missing.flat(), ...(isBlind ? lacked : [])])];
  if (all.length > 0)
    throw new SetupError(`nothing was changed, because these rights are lacking: ${abridged(all, 10)}`);
}
