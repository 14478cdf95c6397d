// A stand-in for the Deployment controller and the kubelet together. It makes no pods, and writes only the status.
import { Api, type Manifest, ref } from '../cluster/api.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { CONFIG_MAP, dataOf, SECRET } from '../cluster/objects.ts';
import { DEPLOYMENT } from '../cluster/workloads.ts';
import { now, sleep } from '../time.ts';
import { Gates } from './gates.ts';
import { Reconciler, specChanged } from './reconciler.ts';

/** What the pods of one template read at their start. They never get ready with a password that begins with `wrong`. */
export interface Run {
  name: string;
  password: string;
  startedAt: number;
  endedAt?: number;
}

const READY = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: null };
const ROLLING = { ...READY, replicas: 2 };
const GIVEN_UP = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];

export async function startDeployments(cluster: Cluster, namespace: string, startUp = () => 200) {
  const api = new Api(cluster.info, 'kube-controller-manager');
  const gates = new Gates<'ready'>();
  const runs: Run[] = [];

  async function reconcile(deployment: Manifest) {
    const { name, generation: observedGeneration } = deployment.metadata;
    if (deployment.status?.observedGeneration === observedGeneration) return;
    const [{ secretRef, configMapRef }] = deployment.spec.template.spec.containers[0].envFrom;
    const data = dataOf(
      await api.get(ref(secretRef ? SECRET : CONFIG_MAP, namespace, (secretRef ?? configMapRef).name)),
    );
    const run: Run = {
      name,
      password: data.password ?? data.value ?? data['values.yaml'].replace('value: ', ''),
      startedAt: now(),
    };
    runs.push(run);
    await api.patchStatus(deployment, { ...ROLLING, observedGeneration });
    await sleep(startUp());
    await gates.pass(deployment, 'ready');
    run.endedAt = now();
    await api.patchStatus(deployment, run.password.startsWith('wrong') ? { conditions: GIVEN_UP } : READY);
  }

  const reconciler = new Reconciler(api, {
    type: DEPLOYMENT,
    namespaces: [namespace],
    wakes: specChanged,
    reconcile,
  });
  await reconciler.start();
  return {
    gates,
    runs,
    passwordsOf: ({ metadata }: Manifest) =>
      runs.filter(({ name }) => name === metadata.name).map(({ password }) => password),
    /** Its pod turns unready. */
    crash: (deployment: Manifest) => api.patchStatus(deployment, { readyReplicas: 0, availableReplicas: 0 }),
    stop: () => reconciler.stop(),
  };
}
