// `npm run demo`: starts a throw-away API server and the controller, plays the story, and cleans up.
import { constants } from 'node:os';
import { installBinaries } from '../support/cluster/binaries.ts';
import { startCluster } from '../support/cluster/control-plane.ts';
import { fluxCrds, installCrds, toolCrds } from '../support/cluster/crds.ts';
import { cleanUp } from '../support/program/processes.ts';
import { buildProgram, resyncCrd } from '../support/program/program.ts';
import { externalSecretsCrds } from '../support/stand-ins/external-secrets.ts';
import { playStory } from './story.ts';

let ending = false;

async function end(code: number, message: string) {
  if (ending) return;
  ending = true;
  await cleanUp();
  console.log(`\nThe servers are stopped and their files removed.\n${message}`);
  process.exit(code);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => void end(128 + constants.signals[signal], 'Interrupted.'));
}

console.log(`gitops-resync demo

Real:      etcd, kube-apiserver and the gitops-resync controller, all on 127.0.0.1.
Stand-ins: Fleet, Flux, External Secrets and the pods are played by small stand-ins; no Helm runs.
Your own kubeconfig and clusters are not touched.
`);

try {
  await installBinaries();
  console.log('Building the controller and starting the API server...');
  const [cluster] = await Promise.all([
    startCluster({
      crds: [...fluxCrds(), ...toolCrds({ group: 'fleet.cattle.io' }), ...externalSecretsCrds()],
    }),
    buildProgram(),
  ]);
  await installCrds(cluster.api, [await resyncCrd()]);
  console.log(`The API server is up at ${cluster.info.server}.`);
  await end(0, `Open the report of the last rotation in a browser: ${await playStory(cluster)}`);
} catch (error) {
  await end(1, `The demo failed: ${(error as Error).message}`);
}
