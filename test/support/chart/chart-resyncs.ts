// One real resync of each kind of owner, for a controller that runs with the chart's permissions.
import { type Manifest, ref } from '../cluster/api.ts';
import { uniqueName } from '../cluster/cluster.ts';
import { configMap, secret } from '../cluster/objects.ts';
import {
  DAEMON_SET,
  DEPLOYMENT,
  envFrom,
  ROLLOUT,
  STATEFUL_SET,
  tokenOf,
  workload,
} from '../cluster/workloads.ts';
import { eventually, until } from '../eventually.ts';
import type { Controller } from '../program/controller.ts';
import { App, valuesOf } from '../scenes/app.ts';
import { deployApp } from '../scenes/argocd-app.ts';
import { eventOn, recordIn, recordOf } from '../scenes/records.ts';
import { APPLICATION_SET, type Argo } from '../stand-ins/argocd/objects.ts';
import type { Fleet } from '../stand-ins/fleet/fleet.ts';
import { bundleReading } from '../stand-ins/fleet/objects.ts';
import type { Flux } from '../stand-ins/flux/flux.ts';
import { entryFor, helmRelease, kustomization } from '../stand-ins/flux/objects.ts';

function newSource({ cluster }: Controller, namespace: string) {
  return cluster.api.create(secret(namespace, uniqueName('values'), valuesOf('a')));
}

/** Opts an owner out, so that its record is deleted. */
export async function retire({ cluster: { api }, namespace }: Controller, owner: Manifest) {
  await api.annotate(owner, { 'gitops-resync.io/enabled': 'false' });
  await eventually(async () => !(await recordOf(api, owner, owner.metadata.namespace ?? namespace)));
}

export async function resyncFleet(controller: Controller, fleet: Fleet, namespace: string, annotations = {}) {
  const parents = [
    (name, spec) => fleet.gitRepo(name, { [name]: spec }, { annotations }),
    (name, spec) => fleet.helmOp(name, spec, { annotations }),
    (name, spec) => fleet.bundle(name, spec, { annotations }),
  ];
  await Promise.all(
    parents.map(async (create) => {
      const [name, source] = [uniqueName('app'), await newSource(controller, namespace)];
      await create(name, bundleReading([source]));
      const owner = fleet.deployment(name);
      await (await new App({ controller, releases: fleet.releases, owner, source }).settled()).rotate('b');
      await eventOn(controller.cluster.api, owner, 'Triggered');
      await retire(controller, owner);
    }),
  );
}

export async function trackedRelease(controller: Controller, { releases }: Flux, namespace: string) {
  const source = await newSource(controller, namespace);
  const owner = await controller.cluster.api.create(
    helmRelease(namespace, uniqueName('app'), [entryFor(source)]),
  );
  return new App({ controller, releases, owner, source }).settled();
}

export async function resyncFlux(controller: Controller, flux: Flux, namespace: string) {
  const { api } = controller.cluster;
  const app = await trackedRelease(controller, flux, namespace);
  await app.rotate('b');
  await retire(controller, app.owner);

  const set = (value: string) => api.apply(configMap(namespace, 'variables', { value }));
  const owner = await api.create(kustomization(namespace, 'manifests', [entryFor(await set('a'))]));
  await flux.releases.deployed(owner, { value: 'a' });
  await recordIn(api, owner, 'Current/Baselined');
  await set('b');
  await flux.releases.deployed(owner, { value: 'b' });
  await recordIn(api, owner, 'Current/Applied');
}

export async function resyncArgo(controller: Controller, argo: Argo) {
  const { api } = argo.cluster;
  const app = await deployApp(argo);
  await app.set({ value: 'new' });
  await eventually(async () => (await app.value()) === 'new');
  await app.recordIn('Current/Deployed');
  app.stop();
  await retire(controller, app.manifest);

  const generate = (name: string) =>
    api.apply(configMap(argo.namespace, 'generator', { baseUrl: argo.generatorUrl(name) }));
  await generate('first');
  const set = await api.create({
    ...ref(APPLICATION_SET, argo.namespace, 'set'),
    spec: {
      generators: [{ plugin: { configMapRef: { name: 'generator' } } }],
      template: { metadata: { name: '{{name}}' }, spec: app.manifest.spec },
    },
  });
  await until(async () => (await api.get(set)).status);
  await recordIn(api, set, 'Current/Baselined');
  await generate('second');
  await recordIn(api, set, 'Current/Applied');
}

/** No pods run here, so it ends with the trigger. */
export async function resyncWorkloads(controller: Controller, namespace: string) {
  const { api } = controller.cluster;
  await Promise.all(
    [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, ROLLOUT].map(async (type) => {
      const source = await newSource(controller, namespace);
      const owner = await api.create(workload(type, namespace, 'app', { reads: [envFrom(source)] }));
      await recordIn(api, owner, 'Current/Baselined');
      await api.apply(secret(namespace, source.metadata.name, valuesOf('b')));
      await until(async () => tokenOf(await api.get(owner)));
      await eventOn(api, owner, 'Triggered');
      await retire(controller, owner);
    }),
  );
}
