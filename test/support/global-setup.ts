// Once a run: the binaries, the build and, for the end-to-end tests, the API server that they share.
import type { TestProject } from 'vitest/node';
import { installBinaries, lacks } from './cluster/binaries.ts';
import type { ClusterInfo } from './cluster/cluster.ts';
import { startCluster } from './cluster/control-plane.ts';
import { toolCrds } from './cluster/crds.ts';
import { cleanUp } from './program/processes.ts';
import { buildProgram, programPath, resyncCrd } from './program/program.ts';

declare module 'vitest' {
  interface ProvidedContext {
    program?: string;
    cluster?: ClusterInfo;
    skipAll?: boolean;
  }
}

export default async function setUp(project: TestProject) {
  await installBinaries();
  if (lacks('etcd', 'kube-apiserver')) return project.provide('skipAll', true);
  await buildProgram();
  project.provide('program', programPath());
  if (project.name !== 'conformance') {
    const cluster = await startCluster({ crds: [...toolCrds(), await resyncCrd()] });
    project.provide('cluster', cluster.info);
  }
  return cleanUp;
}
