// An API server that closes connections at random, as one behind any ingress does.
import { expect, onTestFinished, test } from 'vitest';
import { loadKubeconfig } from '../../../src/kube/config/kubeconfig.ts';
import { HttpClient } from '../../../src/kube/http-client.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { startCluster } from '../../support/cluster/control-plane.ts';
import { configMap } from '../../support/cluster/objects.ts';

const PATH = '/api/v1/namespaces/default/configmaps';
const [WORKERS, ROUNDS] = [20, 15];

test('no read or write fails, and none is made twice, when the server sends GOAWAY', async () => {
  const cluster = await startCluster({ apiServerFlags: ['--goaway-chance=0.02'] });
  onTestFinished(() => cluster.stop());
  let lost = 0;
  const kubeconfig = cluster.kubeconfig();
  const onRequest = (_, code: number) => void (code === 0 && lost++);
  const client = new HttpClient(() => loadKubeconfig(kubeconfig), systemClock, { onRequest });
  onTestFinished(() => client.close());

  const work = async (_, worker: number) => {
    // The server chooses at random, so this goes on until it has refused a request.
    for (let round = 0; round < ROUNDS || lost === 0; round++) {
      const name = `w${worker}-${round}`;
      // A second POST would fail with 409.
      await client.create(PATH, configMap('default', name, {}));
      expect(await client.get(`${PATH}/${name}`)).toMatchObject({ metadata: { name } });
    }
  };
  await Promise.all(Array.from({ length: WORKERS }, work));
});
