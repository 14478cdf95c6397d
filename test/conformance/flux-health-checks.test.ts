import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { SECRET } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { recordIn } from '../support/scenes/records.ts';
import {
  conditionOf,
  FLUX_FILES,
  HAS_OWN_WATCH,
  REQUESTED_AT,
  startFlux,
  watchNatively,
} from './support/flux.ts';
import { startToolCluster } from './support/tool-cluster.ts';
import { describeUpstream } from './support/upstream.ts';

const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };

/** What the chart renders with `workload: true`, for a Kustomization. */
function deploymentOf({ namespace, name }) {
  const labels = { app: name };
  const template = {
    metadata: { labels, annotations: { value: '${value}' } },
    spec: { containers: [{ name, image: 'never-pulled' }] },
  };
  return { ...ref(DEPLOYMENT, namespace, name), spec: { selector: { matchLabels: labels }, template } };
}

describeUpstream('Flux with CancelHealthCheckOnNewRevision', FLUX_FILES, () => {
  if (!HAS_OWN_WATCH) return void it.skip('needs a Flux that has this feature gate');
  let cluster, api, flux;

  beforeAll(async () => {
    cluster = await startToolCluster(FLUX_FILES);
    api = cluster.api;
    flux = await startFlux(cluster, 'health', {
      flags: ['--feature-gates=CancelHealthCheckOnNewRevision=true'],
      // Flux cancels twice for each update. On a second thread, the run that the update starts can begin in between.
      env: { GOMAXPROCS: '1' },
    });
  });
  afterAll(() => flux?.stop());

  function rollingOut(app, value) {
    return eventually(async () => {
      const deployment = await api.get(ref(DEPLOYMENT, app.namespace, app.name));
      expect(deployment.spec.template.metadata.annotations.value).toBe(value);
      return deployment;
    });
  }

  /** No kubelet runs, so Flux's health check lasts until this is called. */
  async function finishRollout(app, value) {
    const deployment = await rollingOut(app, value);
    await api.patchStatus(deployment, {
      observedGeneration: deployment.metadata.generation,
      ...{ replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 },
      conditions: [
        { type: 'Available', status: 'True' },
        { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
      ],
    });
  }

  /** A healthy app under Flux's own watch. `failures` collects each reason for which its owner is not Ready. */
  async function begin(kind) {
    const app = await flux.app({ workload: true });
    const helm = kind === 'HelmRelease';
    const change = (value) => (helm ? app.set(value, { workload: true }) : app.setKey(value));
    await change('first');
    // The HelmChart becoming ready can cancel the wait of the first install, with no help from us.
    const install = { disableWait: true };
    const owner = await (helm
      ? api.create(flux.helmRelease(app, { install }))
      : flux.substitution(app, [deploymentOf(app)], { wait: true }));
    await finishRollout(app, 'first');
    const trial = flux.trial(app, owner, { change });
    await trial.showStale();
    await watchNatively(app);
    await finishRollout(app, 'unnoticed');
    await trial.settle();
    expect(conditionOf(await api.get(owner), 'Ready').status).toBe('True');

    const failures = new Set();
    const watch = await api.watch(owner, { namespace: app.namespace }, (_event, object) => {
      const { status, reason } = conditionOf(object, 'Ready');
      if (status === 'False') failures.add(reason);
    });
    onTestFinished(watch.stop);
    return { app, owner, trial, failures };
  }

  it.each(['HelmRelease', 'Kustomization'])(
    'a request by hand does cancel the health check of a %s',
    async (kind) => {
      const { app, owner, trial, failures } = await begin(kind);
      await trial.change('second');
      await rollingOut(app, 'second');

      await api.annotate(owner, { [REQUESTED_AT]: 'by-hand' });
      await eventually(() => failures.has('HealthCheckCanceled'));
    },
  );

  it.each([
    ['HelmRelease', 'Deployed'],
    ['Kustomization', 'Deployed'],
  ])('gitops-resync lets the health check of a %s finish', async (kind, outcome) => {
    const { app, trial, failures } = await begin(kind);
    // At the default pace, since Flux needs part of the debounce to show its run in the status.
    await trial.install(cluster, { namespaces: [app.namespace], quick: false });

    for (const value of ['second', 'third', 'fourth']) {
      const cause = async () => {
        await trial.change(value);
        await rollingOut(app, value);
        await trial.reaches('Pending/RunUnderWay');
        await finishRollout(app, value);
      };
      await trial.rotate(value, { cause, outcome });
    }
    expect([...failures]).toEqual([]);
  });

  it('adds no rollout when one run changes a Secret and the template that reads it', async () => {
    const app = await flux.app();
    await app.setKey('first');
    const password = { ...ref(SECRET, app.namespace, 'password'), stringData: { password: '${value}' } };
    const deployment = deploymentOf(app);
    deployment.metadata.annotations = { 'gitops-resync.io/enabled': 'true' };
    deployment.spec.template.spec.containers[0].envFrom = [{ secretRef: { name: 'password' } }];
    const trial = flux.trial(app, await flux.substitution(app, [password, deployment]));
    await finishRollout(app, 'first');
    await trial.showStale();
    await trial.install(cluster, { namespaces: [app.namespace], flags: ['--workloads', '--debounce=10s'] });
    await recordIn(api, deployment, 'Current/Baselined');
    const patches = () => trial.controller.writes({ resource: 'deployments' });

    await trial.rotate('second', { outcome: 'Applied' });
    await finishRollout(app, 'second');
    await recordIn(api, deployment, 'Current/Deployed');
    expect(patches()).toEqual([]);

    // It is followed all the same: a change to the Secret alone rolls it.
    await api.patch(password, { stringData: { password: 'by hand' } });
    await eventually(() => expect(patches()).toHaveLength(1));
  });
});
