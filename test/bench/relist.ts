// Memory while unreferenced sources arrive by a watch, by a relist and by a start.
import { MEMORY_PROBE, sampleMemory } from '../soak/memory.ts';
import { configMap, secret } from '../support/cluster/objects.ts';
import { startFaultProxy } from '../support/faults/fault-proxy.ts';
import { startController } from '../support/program/controller.ts';
import { App, valuesOf } from '../support/scenes/app.ts';
import { startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { times, withCluster } from './load.ts';
import { amount, row } from './measure.ts';

const BULK = { bytes: 200e6, objects: 900 };
const OWNERS = 15;

/** Two in three are Secrets. */
function addBulk(api) {
  const payload = 'x'.repeat(BULK.bytes / BULK.objects);
  return times(BULK.objects, (n) => {
    const source = (n % 3 ? secret : configMap)('default', `bulk-${n}`, { payload });
    // Where kubectl apply puts a copy, which a watch of metadata does bring.
    if (n % 10 === 0)
      source.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': payload };
    return api.create(source);
  });
}

export function relist() {
  return withCluster(async ({ cluster, api }) => {
    const [flux, proxy] = await Promise.all([startFlux(cluster, {}), startFaultProxy(cluster)]);
    const user = { ...(await cluster.createUser()), server: proxy.server };
    const controller = await startController(cluster, { user, nodeFlags: MEMORY_PROBE });
    const apps = await Promise.all(
      Array.from({ length: OWNERS }, async (_, n) => {
        const source = await api.create(secret('default', `values-${n}`, valuesOf('a')));
        const owner = await api.create(helmRelease('default', `app-${n}`, [entryFor(source)]));
        return new App({ controller, releases: flux.releases, owner, source }).settled();
      }),
    );
    const before = await sampleMemory(controller);
    await addBulk(api);
    // A rotation is seen after everything that came before it.
    await apps[0].rotate('b');
    await proxy.relist('secrets', 'configmaps');
    await apps[1].rotate('b');
    const samples = [await sampleMemory(controller)];
    await controller.restart();
    await apps[2].rotate('b');
    samples.push(await sampleMemory(controller));
    flux.stop();
    await Promise.all([controller.kill(), proxy.stop()]);

    const [peak, live] = ['peak', 'live'].map(
      (field) => Math.max(...samples.map((sample) => sample[field] - before[field])) / 1e6,
    );
    const measured = `${amount(peak, 'MB')} RSS, ${amount(live, 'MB')} heap`;
    row('Growth for 200 MB of unreferenced sources', measured, '', '50 and 5 MB', peak < 50 && live < 5);
  });
}
