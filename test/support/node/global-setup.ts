// Once a run of the tests that have namespaces of their own: the binaries, the build and the images.
import type { TestProject } from 'vitest/node';
import { installBinaries, lacks } from '../cluster/binaries.ts';
import { cleanUp } from '../program/processes.ts';
import { buildProgram, programPath } from '../program/program.ts';
import { buildProductImage, packBaseImages } from './images.ts';
import { canIsolate } from './isolated-pool.ts';
import { lacksNode } from './requirements.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The archives that every node imports. There are none if no node can run here. */
    images?: string[];
    /** The archive of the Dockerfile's image. */
    productImage?: string;
  }
}

export default async function setUp(project: TestProject) {
  await installBinaries();
  const hasNode = !lacksNode();
  // Most conformance cases need no node, but their tools must still be kept off the machine's network.
  const canRun = project.name === 'node' ? hasNode : canIsolate();
  if (lacks('etcd', 'kube-apiserver') || !canRun) return project.provide('skipAll', true);
  // That build needs the network, which no test file has, and it takes too long to do for a run that has no use for it.
  const needsProduct = project.vitest.state.getPaths().some((path) => path.endsWith('/node/image.test.ts'));
  const [images, product] = await Promise.all([
    hasNode ? packBaseImages() : undefined,
    needsProduct ? buildProductImage() : undefined,
    buildProgram(),
  ]);
  project.provide('program', programPath());
  project.provide('images', images);
  project.provide('productImage', product);
  return cleanUp;
}
