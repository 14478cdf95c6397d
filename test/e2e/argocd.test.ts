import { afterAll, beforeAll } from 'vitest';
import { argoTest } from '../support/argocd-cases.ts';
import { deliveryCases } from '../support/argocd-delivery-cases.ts';
import { guardCases } from '../support/argocd-guard-cases.ts';
import { setCases } from '../support/argocd-set-cases.ts';
import { startController } from '../support/controller.ts';
import { cluster } from '../support/shared-cluster.ts';
import { type ArgoStandIn, startArgo } from '../support/stand-ins/argocd.ts';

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
