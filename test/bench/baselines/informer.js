// The baseline for memory: client-node's informer on every Secret.
import { CoreV1Api, KubeConfig, makeInformer } from '@kubernetes/client-node';

const config = new KubeConfig();
config.loadFromFile(process.env.KUBECONFIG);
const core = config.makeApiClient(CoreV1Api);
const informer = makeInformer(config, '/api/v1/secrets', () => core.listSecretForAllNamespaces());
await informer.start();
console.log(`synced ${informer.list().length}`);
