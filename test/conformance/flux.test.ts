import { afterAll, beforeAll, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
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

describeUpstream('Flux', FLUX_FILES, () => {
  let cluster, api, flux;

  beforeAll(async () => {
    cluster = await startToolCluster(FLUX_FILES);
    api = cluster.api;
    flux = await startFlux(cluster, 'flux');
  });
  afterAll(() => flux?.stop());

  /** Deploys an app through an owner of this kind, shows that Flux alone misses a change, and installs gitops-resync. */
  async function begin(kind) {
    const app = await flux.app();
    if (kind === 'Kustomization') await app.setKey('first');
    const owner = await (kind === 'Kustomization'
      ? flux.substitution(app)
      : api.create(flux.helmRelease(app)));
    const trial = flux.trial(app, owner);
    await trial.showStale();
    await trial.install(cluster, { namespaces: [app.namespace] });
    return { app, owner, trial };
  }

  const requests = (trial) =>
    trial.controller.writes({ resource: ['helmreleases', 'kustomizations'] }).length;

  it("deploys a HelmRelease's valuesFrom", async () => {
    const { owner, trial } = await begin('HelmRelease');
    await trial.rotate('second');
    await trial.rotate('third');

    expect(requests(trial)).toBe(2);
    expect(Object.keys((await api.get(owner)).metadata.annotations)).toEqual([REQUESTED_AT]);
  });

  it('says Unchanged when an inline value overrides the change', async () => {
    const { app, owner, trial } = await begin('HelmRelease');
    await api.patch(owner, { spec: { values: { value: 'inline' } } });
    await app.deployed('inline');
    await trial.settle();
    const before = await app.state();

    await app.set('overridden');
    await trial.reaches('Current/Unchanged');
    expect(await app.state()).toEqual(before);
  });

  it("applies a Kustomization's substituteFrom", async () => {
    const { trial } = await begin('Kustomization');
    await trial.rotate('second', { outcome: 'Applied' });
    await trial.rotate('third', { outcome: 'Applied' });
    expect(requests(trial)).toBe(2);
  });

  it.each([
    ['HelmRelease', 'Deployed'],
    ['Kustomization', 'Applied'],
  ])('holds a change while a %s is suspended, and follows its resume', async (kind, outcome) => {
    const { app, owner, trial } = await begin(kind);
    await api.patch(owner, { spec: { suspend: true } });

    await trial.change('second');
    await trial.reaches('Pending/Suspended');
    expect(await app.value()).toBe('first');
    expect(requests(trial)).toBe(0);
    await trial.deliver('second', { outcome, cause: () => api.patch(owner, { spec: { suspend: false } }) });
  });

  it('reports a Stalled HelmRelease, and wakes it when the values are corrected', async () => {
    const { app, owner, trial } = await begin('HelmRelease');
    await app.set('second', { label: 'hunter2 is no label' });
    const status = await trial.reaches('Failed/RetriesExceeded');
    expect(conditionOf(await api.get(owner), 'Ready').message).toContain('hunter2');
    expect(JSON.stringify(status)).not.toContain('hunter2');

    // Flux alone does not notice the correction. gitops-resync finds it when it is back.
    await trial.controller.stop();
    await app.set('corrected');
    await trial.settle();
    expect(conditionOf(await api.get(owner), 'Stalled').status).toBe('True');
    expect(await app.value()).toBe('first');
    await trial.deliver('corrected', { cause: () => trial.controller.start() });
  });

  it('stays Failed while Flux retries a chart that does not render, until the values are corrected', async () => {
    const { app, owner, trial } = await begin('HelmRelease');
    await app.set('second', { broken: true });
    await trial.reaches('Failed/UpgradeFailed');
    const seen = trial.states().length;
    const { failures } = (await api.get(owner)).status;
    await eventually(async () => (await api.get(owner)).status.failures >= failures + 2);
    expect(trial.states().slice(seen)).toEqual([]);

    await trial.deliver('corrected');
  });

  it('reports a Kustomization that does not build, and applies the correction', async () => {
    const { app, trial } = await begin('Kustomization');
    await app.setKey('[unclosed');
    await trial.reaches('Failed/BuildFailed');
    expect(await app.value()).toBe('first');

    await trial.deliver('corrected', { outcome: 'Applied' });
  });

  it.runIf(HAS_OWN_WATCH)("adds no revision to the one that Flux's own watch makes", async () => {
    const { app, trial } = await begin('HelmRelease');
    await watchNatively(app);
    await app.deployed('unnoticed');
    await trial.settle();
    await trial.noLongerStale();

    for (let round = 1; round <= 5; round++) await trial.rotate(`round-${round}`);
  });

  it('causes no drift and no second run where a Kustomization applies the HelmRelease', async () => {
    const app = await flux.app();
    const owner = flux.helmRelease(app);
    const parent = await flux.kustomization(app.namespace, [owner], { wait: true });
    const trial = flux.trial(app, owner);
    await trial.showStale();
    await flux.settle(parent);
    const parentBefore = await api.get(parent);
    await trial.install(cluster, { namespaces: [app.namespace] });

    await trial.rotate('second');
    expect((await api.get(parent)).status).toEqual(parentBefore.status);

    // The parent's next pass finds nothing to put back: the HelmRelease is not even written.
    const before = { owner: await api.get(owner), app: await app.state() };
    await api.annotate(parent, { [REQUESTED_AT]: 'by-hand' });
    await flux.settle(parent);
    await trial.settle();
    expect({ owner: await api.get(owner), app: await app.state() }).toEqual(before);
    expect(requests(trial)).toBe(1);
  });
});
