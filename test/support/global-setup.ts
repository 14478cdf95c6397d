// Once a run: the binaries, the build and, for the end-to-end tests, the API servers that they share.
import type { TestProject } from 'vitest/node';
import { installBinaries, lacks } from './cluster/binaries.ts';
import type { ClusterInfo } from './cluster/cluster.ts';
import { startCluster } from './cluster/control-plane.ts';
import { fluxCrds, installCrds, toolCrds } from './cluster/crds.ts';
import { startControllerManager } from './cluster/pod-cluster.ts';
import { cleanUp } from './program/processes.ts';
import { buildProgram, programPath, resyncCrd } from './program/program.ts';

declare module 'vitest' {
  interface ProvidedContext {
    program?: string;
    cluster?: ClusterInfo;
    secondCluster?: ClusterInfo;
    skipAll?: boolean;
  }
}

export default async function setUp(project: TestProject) {
  await installBinaries();
  if (lacks('etcd', 'kube-apiserver')) return project.provide('skipAll', true);
  const [crd, first, second] = await Promise.all([
    buildProgram().then(resyncCrd),
    startCluster({ crds: toolCrds() }),
    project.name === 'e2e' && startCluster({ crds: fluxCrds() }),
  ]);
  await Promise.all([first, second].map((cluster) => cluster && installCrds(cluster.api, [crd])));
  project.provide('program', programPath());
  project.provide('cluster', first.info);
  if (second) project.provide('secondCluster', second.info);
  if (second && !lacks('kube-controller-manager')) await startControllerManager(second);
  return cleanUp;
}
