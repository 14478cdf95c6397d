// A pass of the ApplicationSet controller, for a plugin generator. Other generators yield nothing.
import { type Manifest, ref } from '../../cluster/api.ts';
import { CONFIG_MAP } from '../../cluster/objects.ts';
import { kubeTime } from '../../time.ts';
import { APPLICATION, REFRESH, SET_REFRESH } from './objects.ts';
import type { ArgoTools } from './refresh.ts';

async function generate({ api, namespace }: ArgoTools, set: Manifest) {
  const reference = set.spec.generators[0].plugin?.configMapRef;
  if (!reference) return [];
  const { data } = await api.get(ref(CONFIG_MAP, namespace, reference.name));
  const name = data.baseUrl.split('/').at(-2);
  if (name === 'broken') throw new Error(`no answer from ${data.baseUrl}`);
  return [JSON.parse(JSON.stringify(set.spec.template).replaceAll('{{name}}', name))];
}

/** The template's annotations replace the child's, but for the refresh. */
async function writeChild({ api }: ArgoTools, set: Manifest, { metadata, spec }) {
  const { apiVersion, kind } = set;
  const { name, namespace, uid } = set.metadata;
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  const automated = spec.syncPolicy?.automated;
  if (automated && set.spec.strategy?.type === 'RollingSync') automated.enabled = false;
  const child = { ...APPLICATION, metadata: { ...metadata, namespace, ownerReferences }, spec };
  const live = await api.find(child);
  if (!live) return void (await api.create(child));
  const annotations = { ...metadata.annotations, [REFRESH]: live.metadata.annotations?.[REFRESH] };
  await api.replace({ ...live, metadata: { ...live.metadata, annotations }, spec });
}

async function report({ api }: ArgoTools, set: Manifest, status: string, reason: string, message: string) {
  if (set.status?.conditions?.[0].message === message) return;
  const conditions = [{ type: 'ErrorOccurred', status, reason, message, lastTransitionTime: kubeTime() }];
  await api.patchStatus(set, { conditions });
}

export async function reconcileApplicationSet(tools: ArgoTools, set: Manifest) {
  const children = await generate(tools, set).catch((error: Error) => error);
  // The annotation stays after a failure.
  if (children instanceof Error) {
    return report(tools, set, 'True', 'ApplicationGenerationFromParamsError', children.message);
  }
  for (const child of children) await writeChild(tools, set, child);
  const { annotations = {}, resourceVersion } = set.metadata;
  if (SET_REFRESH in annotations) {
    await tools.api.patch(set, { metadata: { resourceVersion, annotations: { [SET_REFRESH]: null } } });
  }
  await report(tools, set, 'False', 'ApplicationSetUpToDate', 'generated');
}
