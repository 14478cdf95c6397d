// Once a run: the binaries, the build and, for the end-to-end tests, the API server that they share.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { installBinaries, lacks, ROOT } from './binaries.ts';
import type { ClusterInfo } from './cluster.ts';
import { startCluster } from './control-plane.ts';
import { installCrds, toolCrds } from './crds.ts';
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
  const hasProgram = existsSync(join(ROOT, 'src/cli/main.ts'));
  const [cluster] = await Promise.all([
    project.name === 'e2e' ? startCluster() : undefined,
    hasProgram && buildProgram(),
  ]);
  if (hasProgram) project.provide('program', programPath());
  if (cluster) {
    await installCrds(cluster.api, [...toolCrds(), ...(hasProgram ? [await resyncCrd()] : [])]);
    project.provide('cluster', cluster.info);
  }
  return cleanUp;
}
