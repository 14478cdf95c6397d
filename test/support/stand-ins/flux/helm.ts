// A pass of helm-controller. It upgrades only when the values differ, or when it is forced.
import type { Manifest } from '../../cluster/api.ts';
import { kubeTime } from '../../time.ts';
import { storeRelease } from '../helm-storage.ts';
import { digestOf, installError, parseValues, type Values } from '../releases.ts';
import { type Entry, FORCE_AT } from './objects.ts';
import { type FluxTools, Pass, PROGRESSING, retrying, succeeded } from './pass.ts';

const STALLED = 'failed early due to stalled resources';

async function composeValues(pass: Pass) {
  const values: Values = {};
  for (const entry of (pass.object.spec.valuesFrom ?? []) as Entry[]) {
    const { valuesKey = 'values.yaml', targetPath, optional } = entry;
    const text = (await pass.read(entry))?.[valuesKey];
    if (text !== undefined) Object.assign(values, targetPath ? { [targetPath]: text } : parseValues(text));
    else if (!optional) throw new Error(`key ${valuesKey} not found in ${entry.name}`);
  }
  return { ...values, ...pass.object.spec.values };
}

/** There are no retries by default, so a failed release is Stalled until something wakes it. */
function verdict(message: string | undefined) {
  if (!message) return succeeded('UpgradeSucceeded');
  const Stalled = { status: 'True', reason: 'RetriesExceeded' } as const;
  return {
    Ready: { status: 'False', reason: 'UpgradeFailed', message },
    Stalled,
    Reconciling: null,
  } as const;
}

function historyWith(
  { metadata: { name, namespace }, status }: Manifest,
  version: number,
  values: Values,
  error?: string,
) {
  if (status?.history?.[0].version === version) return status.history;
  const snapshot = {
    ...{ name, namespace, version, chartName: name, chartVersion: '1.0.0' },
    ...{ firstDeployed: kubeTime(), lastDeployed: kubeTime() },
    status: error ? 'failed' : 'deployed',
    digest: `sha256:${digestOf([version, values])}`,
    configDigest: `sha256:${digestOf(values)}`,
  };
  return [snapshot, ...(status?.history ?? []).slice(0, 1)];
}

function forceRequest({ token, object: { metadata, status } }: Pass) {
  const forceAt = metadata.annotations?.[FORCE_AT];
  const forced = forceAt !== undefined && forceAt === token && token !== status?.lastHandledReconcileAt;
  return { forced, lastHandledForceAt: forceAt };
}

/** The controller of v2beta1 puts the token into its first write, and has no history, Reconciling or Stalled. */
async function passOfV2beta1({ gates, releases }: FluxTools, pass: Pass) {
  const release = pass.object;
  const seen = { lastHandledReconcileAt: pass.token, observedGeneration: release.metadata.generation };
  const values = await composeValues(pass).catch(async (error: Error) => {
    await pass.report({ Ready: { status: 'False', reason: 'InitFailed', message: error.message } }, seen);
    throw error;
  });
  const attempt = { ...seen, lastAttemptedValuesChecksum: digestOf(values) };
  if (!releases.isLatest(release, values)) {
    await pass.report({ Ready: PROGRESSING.Ready }, attempt);
    await gates.pass(release, 'install');
    releases.add(release, values);
  }
  const lastReleaseRevision = releases.of(release).length;
  await pass.report({ Ready: verdict(installError(values)).Ready }, { ...attempt, lastReleaseRevision });
}

/** Values with `unrenderable: true` make no revision and never stall: Ready flips between Unknown and False. */
async function failToRender(pass: Pass, values: Values) {
  const message = `template error near ${JSON.stringify(values)}`;
  await pass.finish({ Ready: { status: 'False', reason: 'UpgradeFailed', message } });
  throw new Error(message);
}

async function passOfV2({ api, gates, releases }: FluxTools, pass: Pass) {
  const release = pass.object;
  await pass.report({ Reconciling: PROGRESSING.Reconciling });
  const values = await composeValues(pass).catch(async (error: Error) => {
    await pass.finish(retrying('ValuesError', error.message));
    throw error;
  });
  const { forced, lastHandledForceAt } = forceRequest(pass);
  const attempt = { lastAttemptedConfigDigest: `sha256:${digestOf(values)}`, lastHandledForceAt };
  // A revision whose wait has failed stays failed until the next upgrade.
  let error =
    installError(values) ?? (release.status?.history?.[0].status === 'failed' ? STALLED : undefined);
  if (forced || !releases.isLatest(release, values)) {
    await pass.report(PROGRESSING);
    await pass.report({}, attempt);
    await gates.pass(release, 'install');
    if (values.unrenderable) return failToRender(pass, values);
    await releases.render(release, values);
    error = installError(values) ?? ((await releases.isStalled(release)) ? STALLED : undefined);
    const { namespace = '', name } = release.metadata;
    const [revision, status] = [releases.add(release, values), error && 'failed'];
    await storeRelease(api, { namespace, name, revision, values, status });
  }
  // Each of these is a write of its own, and the token comes last.
  const conditions = verdict(error);
  await pass.report({ Ready: conditions.Ready });
  await pass.report({}, { history: historyWith(release, releases.of(release).length, values, error) });
  await pass.finish(conditions, { ...attempt, observedGeneration: release.metadata.generation });
}

export async function reconcileHelmRelease(tools: FluxTools, release: Manifest) {
  const pass = new Pass(tools.api, release);
  // A suspended release still acknowledges the request.
  if (release.spec.suspend) return pass.acknowledge();
  await tools.gates.pass(release, 'start');
  await (release.apiVersion.endsWith('/v2beta1') ? passOfV2beta1 : passOfV2)(tools, pass);
}
