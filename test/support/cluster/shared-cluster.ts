import { inject } from 'vitest';
import { Cluster } from './cluster.ts';

/** The API server of a test file. Use it in hooks and tests only: it is absent when they are skipped. */
export let cluster = new Cluster(inject('cluster') ?? { server: '', ca: '', token: '', folder: '' });
export let { api } = cluster;

export function useCluster(simulated: Cluster) {
  cluster = simulated;
  api = simulated.api;
}
