import { inject } from 'vitest';
import { Cluster } from './cluster.ts';

const ABSENT = { server: '', ca: '', token: '', folder: '' };

/** The API server of a test file. Use it in hooks and tests only: it is absent when they are skipped. */
export let cluster = new Cluster(inject('cluster') ?? ABSENT);
export let { api } = cluster;

/** Another that the end-to-end tests share. It has a controller manager, and of the tools' CRDs only Flux's. */
export const secondCluster = new Cluster(inject('secondCluster') ?? ABSENT);

export function useCluster(simulated: Cluster) {
  cluster = simulated;
  api = simulated.api;
}
