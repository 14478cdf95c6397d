// A pass of kustomize-controller. Every pass applies; a revision here is a pass whose output differs.
import type { Manifest } from '../../cluster/api.ts';
import { kubeTime, now, uniqueSuffix } from '../../time.ts';
import { digestOf, installError, type Values } from '../releases.ts';
import { type FluxTools, Pass, PROGRESSING, retrying, succeeded } from './pass.ts';

async function build(pass: Pass) {
  const { postBuild, decryption } = pass.object.spec;
  if (decryption?.secretRef) await pass.read({ kind: 'Secret', name: decryption.secretRef.name });
  const variables: Values = {};
  for (const entry of postBuild?.substituteFrom ?? []) Object.assign(variables, await pass.read(entry));
  const message = installError(variables);
  if (message) throw new Error(message);
  return { ...variables, ...postBuild?.substitute };
}

export async function reconcileKustomization({ api, gates, releases }: FluxTools, object: Manifest) {
  const pass = new Pass(api, object);
  if (object.spec.suspend) return pass.acknowledge();
  await gates.pass(object, 'start');
  const began = now();
  await pass.report(PROGRESSING);
  const variables = await build(pass).catch(async (error: Error) => {
    await pass.finish(retrying('BuildFailed', error.message));
    throw error;
  });
  await gates.pass(object, 'install');
  await releases.render(object, variables);
  if (!releases.isLatest(object, variables)) releases.add(object, variables);
  await pass.report(succeeded('ReconciliationSucceeded'));
  await gates.pass(object, 'acknowledge');
  await pass.acknowledge({
    observedGeneration: object.metadata.generation,
    // The revision is the source's: variables do not move it.
    lastAppliedRevision: 'main@sha1:0000000',
    history: withBuild(object.status?.history ?? [], `sha256:${digestOf(variables)}`, now() - began),
  });
}

/** A build that is already in the history is updated and moved to its head. */
function withBuild(history: Values[], digest: string, milliseconds: number) {
  const known = history.find((snapshot) => snapshot.digest === digest);
  const head = {
    digest,
    firstReconciled: known?.firstReconciled ?? kubeTime(),
    lastReconciled: kubeTime(),
    lastReconciledDuration: `${milliseconds}.${parseInt(uniqueSuffix(), 16)}ms`,
    lastReconciledStatus: 'ReconciliationSucceeded',
    totalReconciliations: Number(known?.totalReconciliations ?? 0) + 1,
  };
  return [head, ...history.filter((snapshot) => snapshot !== known)].slice(0, 5);
}
