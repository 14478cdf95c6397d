// Once a run: the binaries, the build and, for the end-to-end tests, the API server that they share.
import type { TestProject } from 'vitest/node';
import { installBinaries, lacks } from './binaries.ts';
import type { ClusterInfo } from './cluster.ts';
import { startCluster } from './control-plane.ts';
import { toolCrds } from './crds.ts';
import { cleanUp } from './processes.ts';
import { buildProgram, programPath, resyncCrd } from './program.ts';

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
  if (project.name === 'e2e') {
    const cluster = await startCluster({ crds: [...toolCrds(), await resyncCrd()] });
    project.provide('cluster', cluster.info);
  }
  return cleanUp;
}
