import { afterAll, beforeAll } from 'vitest';
import { cluster } from '../../../support/cluster/shared-cluster.ts';
import { startController } from '../../../support/program/controller.ts';
import { argoTest } from '../../../support/scenes/argocd-cases.ts';
import { deliveryCases } from '../../../support/scenes/argocd-delivery-cases.ts';
import { guardCases } from '../../../support/scenes/argocd-guard-cases.ts';
import { setCases } from '../../../support/scenes/argocd-set-cases.ts';
import { type ArgoStandIn, startArgo } from '../../../support/stand-ins/argocd/argocd.ts';

let argo: ArgoStandIn;
const test = argoTest(() => argo);

beforeAll(async () => {
  argo = await startArgo(cluster);
  await startController(cluster, { namespaces: argo.namespaces, flags: ['--allow-cross-namespace'] });
});
afterAll(() => argo?.stop());

test.concurrent('the stand-in alone keeps the old value', async ({ deploy }) => {
  await (await deploy()).showThatItStaysStale();
});
deliveryCases(test);
guardCases(test);
setCases(test);
