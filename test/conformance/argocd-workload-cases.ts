// What one sync of the real Argo CD does to pods under `--workloads`, counted in ReplicaSets.
import { describe, expect } from 'vitest';
import type { Manifest } from '../support/cluster/api.ts';
import { uniqueName } from '../support/cluster/cluster.ts';
import { configMap } from '../support/cluster/objects.ts';
import type { PodCluster } from '../support/cluster/pod-cluster.ts';
import { DEPLOYMENT, ENABLED, envFrom, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import type { Controller } from '../support/program/controller.ts';
import type { ArgoTest, Fixtures } from '../support/scenes/argocd-cases.ts';
import { recordIn } from '../support/scenes/records.ts';
import { laterChangesRolled } from '../support/scenes/workload-sentinel.ts';
import type { installArgo } from './argocd-install.ts';
import { chartFiles } from './support/chart-repository.ts';

interface Stage {
  argo: Awaited<ReturnType<typeof installArgo>>;
  pods: PodCluster;
  controller: Controller;
}

/** Long enough for a slow machine to finish one sync within it. */
const ANNOTATIONS = { ...ENABLED, 'gitops-resync.io/debounce': '10s' };
const FROM_SECRET = '{{ .Values.value }}';

export function workloadCases(test: ArgoTest, stage: () => Stage) {
  /** An Application whose chart has a ConfigMap with `value`, and a Deployment with `build` in its template. */
  async function begin(deploy: Fixtures['deploy'], value: string, build: string) {
    const { argo, pods } = stage();
    const name = uniqueName('pods');
    const files = (value: string, build: string) => {
      const settings = configMap(argo.tenant, name, { value });
      const options = {
        reads: [envFrom(settings)],
        annotations: ANNOTATIONS,
        templateAnnotations: { build },
      };
      return {
        'chart/templates/settings.yaml': JSON.stringify(settings),
        'chart/templates/pods.yaml': JSON.stringify(workload(DEPLOYMENT, argo.tenant, name, options)),
      };
    };
    const repository = argo.git.create(name, { ...chartFiles('chart'), ...files(value, build) });
    const app = await deploy({
      sourceFields: (source) => ({ source: { ...source, repoURL: repository.url } }),
    });
    const deployment: Manifest = { ...DEPLOYMENT, metadata: { namespace: argo.tenant, name } };
    await eventually(async () => (await pods.api.get(deployment)).status.readyReplicas === 1);
    await recordIn(pods.api, deployment, 'Current/Baselined');

    return {
      app,
      async commit(value: string, build: string) {
        repository.commit(files(value, build));
        await app.refresh('normal');
      },
      async expectOneRollout(triggers: number) {
        await eventually(async () =>
          expect(await pods.kubelet.contentsOf(deployment)).toEqual([{ value: 'new' }]),
        );
        await recordIn(pods.api, deployment, 'Current/Deployed');
        // Argo CD must not take the trigger for drift.
        await app.refresh('hard');
        await app.idle('Synced', 'Succeeded');
        await laterChangesRolled(pods.api, argo.tenant);
        await app.caughtUp();
        expect({
          syncs: app.syncs.length,
          replicaSets: await pods.replicaSetsOf(deployment),
          triggers: stage().controller.writes({ resource: 'deployments', name }).length,
        }).toEqual({ syncs: 1, replicaSets: 2, triggers });
      },
    };
  }

  describe.concurrent('pods roll once', () => {
    test('when one sync changes a ConfigMap and the template that reads it', async ({ deploy }) => {
      const release = await begin(deploy, 'old', 'one');
      await release.commit('new', 'two');
      await release.expectOneRollout(0);
    });

    test('when one sync changes only the ConfigMap', async ({ deploy }) => {
      const release = await begin(deploy, 'old', 'one');
      await release.commit('new', 'one');
      await release.expectOneRollout(1);
    });

    test('when the values Secret of a chart with a checksum annotation changes', async ({ deploy }) => {
      const release = await begin(deploy, FROM_SECRET, '{{ .Values.value | sha256sum }}');
      await release.app.set({ value: 'new' });
      await release.expectOneRollout(0);
    });

    test('when the values Secret of a chart without one changes', async ({ deploy }) => {
      const release = await begin(deploy, FROM_SECRET, 'one');
      await release.app.set({ value: 'new' });
      await release.expectOneRollout(1);
    });
  });
}
