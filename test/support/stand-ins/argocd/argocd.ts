// A stand-in for Argo CD. It never polls: it acts on a request, a new spec, drift or a changed project.
import { isDeepStrictEqual } from 'node:util';
import { Api, type Manifest, ref } from '../../cluster/api.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { CONFIG_MAP } from '../../cluster/objects.ts';
import { Gates } from '../gates.ts';
import { Reconciler, specChanged } from '../reconciler.ts';
import { reconcileApplicationSet } from './application-set.ts';
import {
  APP_PROJECT,
  APPLICATION,
  APPLICATION_SET,
  appProject,
  type Argo,
  REFRESH,
  SET_REFRESH,
  SKIP_RECONCILE,
} from './objects.ts';
import { runOperation } from './operation.ts';
import { type ArgoTools, refreshApplication } from './refresh.ts';
import { INSTANCE_LABEL, RepoServer } from './repo-server.ts';

const annotation = ({ metadata }: Manifest, key: string) => metadata.annotations?.[key];
const isSkipped = (app: Manifest) => annotation(app, SKIP_RECONCILE) === 'true' || !!app.spec.sourceHydrator;

/** A new value of the annotation, or a spec, counts. The generation does not: status writes raise it. */
function needsRefresh(before: Manifest, after: Manifest) {
  const requested = annotation(after, REFRESH) !== undefined;
  return (
    (requested && annotation(after, REFRESH) !== annotation(before, REFRESH)) ||
    isSkipped(before) !== isSkipped(after) ||
    !isDeepStrictEqual(before.spec, after.spec)
  );
}

function reconcilersOf(tools: ArgoTools, namespaces: string[]) {
  const refresher = new Reconciler(tools.api, {
    type: APPLICATION,
    namespaces,
    wakes: needsRefresh,
    reconcile: async (app) => isSkipped(app) || refreshApplication(tools, app),
  });
  const operator = new Reconciler(tools.api, {
    type: APPLICATION,
    namespaces,
    wakes: (before, after) => !!after.operation && !isDeepStrictEqual(before.operation, after.operation),
    async reconcile(app) {
      if (app.operation && (await runOperation(tools, app))) refresher.enqueue(app);
    },
  });
  const sets = new Reconciler(tools.api, {
    type: APPLICATION_SET,
    namespaces,
    wakes: (before, after) =>
      specChanged(before, after) ||
      ![undefined, annotation(before, SET_REFRESH)].includes(annotation(after, SET_REFRESH)),
    reconcile: (set) => reconcileApplicationSet(tools, set),
  });
  return { refresher, operator, sets };
}

export type ArgoStandIn = Awaited<ReturnType<typeof startArgo>>;

/** Unless it is given them, it makes its own namespace and a tenant's, with an AppProject `default`. Give `namespaces` to the controller. */
export async function startArgo(cluster: Cluster, given?: [string, string]) {
  const [namespace, tenant] =
    given ?? (await Promise.all([cluster.namespace('argocd'), cluster.namespace('tenant')]));
  const api = new Api(cluster.info, 'argocd');
  const gates: ArgoTools['gates'] = new Gates();
  const repoServer = new RepoServer(api, gates);
  await api.create(appProject(namespace, 'default'));

  const reconcilers = reconcilersOf({ api, namespace, repoServer, gates }, [namespace, tenant]);
  const { refresher, operator } = reconcilers;
  await Promise.all(Object.values(reconcilers).map((reconciler) => reconciler.start()));
  const watches = await Promise.all([
    api.watch(CONFIG_MAP, { labelSelector: INSTANCE_LABEL }, (_, { metadata }) => {
      // A sync's own writes are compared when it ends.
      refresher.enqueueAll((app) => app.metadata.uid === metadata.labels[INSTANCE_LABEL] && !app.operation);
    }),
    api.watch(APP_PROJECT, { namespace }, (_, { metadata }) => {
      for (const each of [refresher, operator]) each.enqueueAll((app) => app.spec.project === metadata.name);
    }),
  ]);

  const argo: Argo = {
    cluster,
    namespace,
    tenant,
    repository: (name, reads) => repoServer.add(name, reads),
    holdRender: ({ metadata }) => gates.hold(ref(APPLICATION, metadata.namespace, metadata.name), 'render'),
    generatorUrl: (name) => `http://generator.invalid/${name}/`,
  };
  return {
    ...argo,
    namespaces: [namespace, tenant],
    gates,
    stop: () => [...Object.values(reconcilers), ...watches].forEach((part) => part.stop()),
  };
}
