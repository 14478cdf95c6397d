import { inject } from 'vitest';
import { Cluster } from './cluster.ts';

/** The API server of all end-to-end tests. Use it in hooks and tests only: it is absent when they are skipped. */
export const cluster = new Cluster(inject('cluster') ?? { server: '', ca: '', token: '', folder: '' });
export const { api } = cluster;
