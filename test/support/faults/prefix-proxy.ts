import type { Cluster } from '../cluster/cluster.ts';
import { startFaultProxy } from './fault-proxy.ts';

/** A reverse proxy that serves the API under a path, like Rancher's /k8s/clusters/ID, and has no HTTP/2. */
export function startPrefixProxy(cluster: Cluster, prefix = '/k8s/clusters/c-test') {
  return startFaultProxy(cluster, prefix, 'HTTP/1.1');
}
