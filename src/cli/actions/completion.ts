import { loadKubeconfig } from '../../kube/config/kubeconfig.ts';
import { HttpClient } from '../../kube/http-client.ts';
import { namespaceNames, objectNames, usualObjects } from '../../query/completions.ts';
import { systemClock } from '../../runtime/clock.ts';
import type { InspectFlags } from '../flags.ts';

/** The shell is frozen while it waits. */
const PATIENCE = 5000;

export type Wanted = { type: 'namespace' } | { type: 'object'; word: string; earlier: string[] };

/** The names in the cluster that could stand at the cursor. A Tab has no place for an error, so any gives none. */
export async function namesFor(wanted: Wanted, flags: Partial<InspectFlags>): Promise<string[]> {
  const setting = (name: string) =>
    (flags[name] as string | undefined) ?? (process.env[`GITOPS_RESYNC_${name.toUpperCase()}`] || undefined);
  const load = () => loadKubeconfig(setting('kubeconfig'), setting('context'));
  const client = new HttpClient(load, systemClock);
  const ask = async () => {
    if (wanted.type === 'namespace') return namespaceNames(client);
    const namespace = flags.allNamespaces ? '' : (flags.namespace ?? load().namespace);
    const [first = '/'] = wanted.earlier;
    if (!first.includes('/')) return objectNames(client, first.toLowerCase(), namespace);
    const [kind = '', ...rest] = wanted.word.split('/');
    if (rest.length === 0) return usualObjects(client, kind, namespace);
    const path = [kind, ...rest.slice(0, -1)];
    const names = await objectNames(client, kind.toLowerCase(), path[1] ?? namespace);
    return names.map((name) => [...path, name].join('/'));
  };
  const late = new Promise<string[]>((resolve) => systemClock.setTimer(PATIENCE, () => resolve([])));
  return Promise.race([ask().catch(() => []), late]);
}
