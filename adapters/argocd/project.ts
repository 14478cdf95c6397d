/** AppProjects, for their sync windows. Schedules are not evaluated: that is left to Argo CD. */
import type { Kind, KubeObject, View } from '../../src/adapter.ts';
import { GROUP, VERSIONS } from './api.ts';
import type { App } from './memo.ts';

interface SyncWindow {
  applications?: string[];
  namespaces?: string[];
  clusters?: string[];
  andOperator?: boolean;
}

interface AppProject extends KubeObject {
  spec?: { syncWindows?: (SyncWindow | null)[] };
}

const DEFAULT_PROJECT = 'default';
const inNamespace = (namespace: string) => `namespace/${namespace}`;
const withWindows = (namespace: string) => `windows/${namespace}`;

export const appProject: Kind<{ windows: SyncWindow[] }> = {
  group: GROUP,
  kind: 'AppProject',
  versions: VERSIONS,
  reduce: (project: AppProject) => ({
    windows: (project.spec?.syncWindows ?? []).map((window) => {
      const { applications, namespaces, clusters, andOperator } = window ?? {};
      return { applications, namespaces, clusters, andOperator };
    }),
  }),
  indexKeys: ({ namespace, name, state }) => [
    inNamespace(namespace),
    ...(name === DEFAULT_PROJECT ? [DEFAULT_PROJECT] : []),
    ...(state.windows.length > 0 ? [withWindows(namespace)] : []),
  ],
};

/** The namespace of the Argo CD that serves `namespace`. Projects exist only there. */
export function argoNamespaceFor(namespace: string, view: View): string {
  if (view.find(appProject, inNamespace(namespace)).length > 0) return namespace;
  const [only, ...others] = view.find(appProject, DEFAULT_PROJECT);
  return only && others.length === 0 ? only.namespace : namespace;
}

/** Exact for `*`. Argo CD's other wildcards are taken to match. */
function mayMatch(pattern: string, text: string): boolean {
  if (/[?[{\\]/.test(pattern)) return true;
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return pattern === text;
  let position = first.length;
  for (const part of rest) {
    const index = text.indexOf(part, position);
    if (index < 0) return false;
    position = index + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && position + last.length <= text.length;
}

function mayApply(window: SyncWindow, app: App): boolean {
  const { server, name, namespace = '' } = app.state.destination;
  // Some versions look up a cluster's URL from its name or the reverse, which we cannot do.
  const isCluster = (pattern: string) =>
    pattern.includes('://') !== !!server || mayMatch(pattern, server ?? name ?? '');
  const tests = [
    [window.applications, (pattern: string) => mayMatch(pattern, app.name)],
    [window.namespaces, (pattern: string) => mayMatch(pattern, namespace)],
    [window.clusters, isCluster],
  ] as const;
  const results = tests.flatMap(([patterns, test]) => (patterns?.length ? [patterns.some(test)] : []));
  return results.includes(true) && !(window.andOperator && results.includes(false));
}

/**
 * Why a sync window may hold up the Application, as the start of a sentence. Which projects are
 * global is in a ConfigMap that we do not read: unless `globalProjects` names them, any may be.
 */
export function possibleWindow(app: App, view: View, globalProjects: string[]): string | undefined {
  const { argoNamespace, project } = app.state;
  const own = view.get(appProject, argoNamespace, project);
  if (!own) return `AppProject ${argoNamespace}/${project} is not watched and may have sync windows`;
  if (own.state.windows.some((window) => mayApply(window, app))) {
    return `AppProject ${project} has a sync window for it`;
  }
  const [other] = view
    .find(appProject, withWindows(argoNamespace))
    .filter(({ name }) => globalProjects.length === 0 || globalProjects.includes(name))
    .filter(({ state }) => state.windows.some((window) => mayApply(window, app)))
    .map(({ name }) => name)
    .sort();
  return (
    other && `AppProject ${other} has a sync window for it, if it is global (see --argocd-global-projects)`
  );
}
