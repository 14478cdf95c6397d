import { expect } from 'vitest';
import type { Api, Manifest } from '../cluster/api.ts';
import { uniqueName } from '../cluster/cluster.ts';
import { configMap, secret } from '../cluster/objects.ts';
import { DEPLOYMENT, envFrom, tokenOf, workload } from '../cluster/workloads.ts';
import { eventually, until } from '../eventually.ts';
import type { Controller } from '../program/controller.ts';
import { recordIn } from './records.ts';

/** Resolves when a Secret and a ConfigMap that changed after the call have each caused a rollout. */
export async function laterChangesRolled(api: Api, namespace: string) {
  await Promise.all(
    [secret, configMap].map(async (make) => {
      const name = uniqueName('sentinel');
      const source = await api.create(make(namespace, name, { value: '1' }));
      const reader = workload(DEPLOYMENT, namespace, name, {
        reads: [envFrom(source)],
        spec: { replicas: 0 },
      });
      await api.create(reader);
      await recordIn(api, reader, 'Current');
      await api.apply(make(namespace, name, { value: '2' }));
      await until(async () => tokenOf(await api.get(reader)));
    }),
  );
}

/** The controller has written to this Deployment so often, and no further write is on its way. */
export async function expectWrites(
  controller: Controller,
  { metadata: { namespace, name } }: Manifest,
  count: number,
) {
  const writes = () => controller.writes({ namespace, resource: 'deployments', name });
  await eventually(() => expect(writes()).toHaveLength(count));
  await laterChangesRolled(controller.cluster.api, namespace!);
  expect(writes()).toHaveLength(count);
}
