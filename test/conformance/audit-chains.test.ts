// Chains in which the real Flux and Helm leave an old password behind, judged by what the containers hold.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Manifest, ref } from '../support/cluster/api.ts';
import { uniqueName } from '../support/cluster/cluster.ts';
import { CONFIG_MAP, configMap, dataOf, SECRET, secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT } from '../support/cluster/workloads.ts';
import { eventually, until } from '../support/eventually.ts';
import { app, cronJob, fromSecret, JOB, literal } from '../support/node/apps.ts';
import { newPassword } from '../support/node/database.ts';
import { Judge } from '../support/node/judge.ts';
import type { RealNode } from '../support/node/node.ts';
import { startController } from '../support/program/controller.ts';
import { recordIn } from '../support/scenes/records.ts';
import { nextSecond } from '../support/time.ts';
import { asHook, CHECKSUM, manifestsText, PASSWORD, renderedSecret } from './support/charts.ts';
import {
  conditionOf,
  type Flux,
  FLUX_FILES,
  REQUESTED_AT,
  startFlux,
  SUBSTITUTE_DB,
} from './support/flux.ts';
import { startToolNode } from './support/tool-cluster.ts';
import { describeOnNode } from './support/upstream.ts';

const HOLD = 'gitops-resync.io/hold';
const WITH_CONTROLLER = 'with the controller';

let node: RealNode, flux: Flux;

const lookUp = (name: string) => `(lookup \`v1\` \`Secret\` .Release.Namespace \`${name}\`)`;

async function begin(mode: string) {
  const { api } = node;
  const hasController = mode === WITH_CONTROLLER;
  const namespace = await node.namespace('shop', { tracked: String(hasController) });
  const [old, fresh] = [newPassword(), newPassword()];
  /** The write and the end of a Kustomization's run are both cut to the second, so two must lie between them. */
  async function write(password: string) {
    await api.apply(secret(namespace, 'db', { PASSWORD: password }));
    await nextSecond();
    await nextSecond();
  }
  await write(old);
  const judge = new Judge(node, namespace);
  return {
    ...{ namespace, old, fresh },
    judge,
    web: ref(DEPLOYMENT, namespace, 'web'),
    runJob: (name: string) => node.kubectl('create', 'job', name, '--from=cronjob/report', '-n', namespace),
    deleteJob: (name: string) => node.kubectl('delete', 'job', name, '-n', namespace),

    /** Waits for an owner's first deploy. */
    async deployed(owner: Manifest) {
      await flux.ready(owner);
      if (hasController) await recordIn(api, owner, 'Current');
      await judge.expectAtRest();
      return owner;
    },

    /** Writes the new password. Without the controller, Flux is then asked to run, as its interval would. */
    async rotate(owner: Manifest, { force = false } = {}) {
      await nextSecond();
      await write(fresh);
      if (!hasController) await flux.request(owner, { force });
    },
  };
}

const release = async (namespace: string, manifests: Manifest[], spec = {}) =>
  node.api.create(await flux.releaseOf(namespace, 'app', manifests, spec));

function revisionOf(owner: Manifest, version: number, status = 'deployed') {
  const stored = ref(SECRET, owner.metadata.namespace, `sh.helm.release.v1.app.v${version}`);
  return eventually(async () => expect((await node.api.get(stored)).metadata.labels.status).toBe(status));
}

function substitutionCases(mode: string) {
  it("follows a Kustomization into a HelmRelease's inline values", async () => {
    const { namespace, old, fresh, judge, web, deployed, rotate } = await begin(mode);
    const manifests = [renderedSecret('rendered'), app(namespace, 'web', fromSecret('rendered'))];
    const spec = { valuesFrom: undefined, values: { password: '${PASSWORD}' } };
    const inner = await flux.releaseOf(namespace, 'app', manifests, spec);
    const parent = await deployed(await flux.kustomization(namespace, [inner], SUBSTITUTE_DB));
    await flux.ready(inner);
    await node.api.patch(inner, { spec: { suspend: true } });

    await rotate(parent);
    await eventually(async () => (await node.api.get(inner)).spec.values.password === fresh);
    await judge.expectRefusal(old);
    await node.api.patch(inner, { spec: { suspend: false } });
    await revisionOf(inner, 2);
    await flux.ready(inner);
    await judge.expectRefusal(old);
    await node.restart(web);
    await judge.expectAllClear(old);
  });

  it("waits for the draining pod of a Kustomization's Deployment", async () => {
    const { namespace, old, fresh, judge, web, deployed, rotate } = await begin(mode);
    const manifest = app(namespace, 'web', literal('${PASSWORD}'), { drain: 300 });
    const owner = await deployed(await flux.kustomization(namespace, [manifest], SUBSTITUTE_DB));
    await node.rolledOut(web);
    await rotate(owner);
    await judge.held(fresh);
    await eventually(async () => (await node.api.get(web)).status.replicas === 1);
    await judge.expectRefusal(old);
    await node.endDraining(namespace);
    await judge.expectAllClear(old);
  });

  it.each(['HelmRelease', 'Kustomization'])(
    'waits for the running Job of the CronJob of a %s',
    async (kind) => {
      const { namespace, old, fresh, judge, deployed, rotate, runJob, deleteJob } = await begin(mode);
      const report = cronJob(namespace, 'report', literal(kind === 'HelmRelease' ? PASSWORD : '${PASSWORD}'));
      const owner = await deployed(
        await (kind === 'HelmRelease'
          ? release(namespace, [report])
          : flux.kustomization(namespace, [report], SUBSTITUTE_DB)),
      );
      await runJob('before');
      await judge.held(old);
      await rotate(owner);
      await eventually(async () => JSON.stringify((await node.api.get(report)).spec).includes(fresh));
      await flux.ready(owner);
      await runJob('after');
      await judge.held(fresh);
      await judge.expectRefusal(old);
      await deleteJob('before');
      await judge.expectAllClear(old);
    },
  );

  it('does not trust the time of a field that Flux has taken over from a patch by hand', async () => {
    const { namespace, old, fresh, judge, web } = await begin(mode);
    const filesWith = (password: string) => ({
      'all.yaml': manifestsText([secret(namespace, 'db', { PASSWORD: password })]),
    });
    await node.api.delete(ref(SECRET, namespace, 'db'));
    const { source, remote } = await flux.gitSource(namespace, 'repo', filesWith(old));
    const owner = await flux.kustomizationFrom(source);
    await flux.ready(owner);
    await nextSecond();
    await node.rolledOut(await node.api.create(app(namespace, 'web', fromSecret('db'))));

    await nextSecond();
    const patch = JSON.stringify({ stringData: { PASSWORD: fresh } });
    await node.kubectl('patch', 'secret', 'db', '-n', namespace, '--patch', patch);
    await judge.expectRefusal(old);
    remote.commit(filesWith(fresh));
    await node.api.annotate(source, { [REQUESTED_AT]: uniqueName('commit') });
    const db = await eventually(async () => {
      const found = await node.api.get(ref(SECRET, namespace, 'db'));
      expect(found.metadata.managedFields.map(({ manager }) => manager)).toEqual(['kustomize-controller']);
      return found;
    });
    expect(dataOf(db)).toEqual({ PASSWORD: fresh });
    await judge.expectRefusal(old);
    await node.restart(web);
    await judge.expectAllClear(old);
  });
}

function lookupCases(mode: string) {
  it('sees that a chart keeps its Secret by `lookup`', async () => {
    const { namespace, old, fresh, judge, web, deployed, rotate } = await begin(mode);
    const text = `{{ with ${lookUp('kept')} }}{{ b64dec .data.PASSWORD }}{{ else }}${PASSWORD}{{ end }}`;
    const manifests = [renderedSecret('kept', text), app(namespace, 'web', fromSecret('kept'), CHECKSUM)];
    const owner = await deployed(await release(namespace, manifests));
    await rotate(owner);
    await revisionOf(owner, 2);
    await node.rolledOut(web);
    await flux.ready(owner);
    await judge.expectRefusal(old);

    // The revision that is compared with the newest then has the new value too.
    await flux.request(owner, { force: true });
    await revisionOf(owner, 3);
    await flux.ready(owner);
    await judge.expectRefusal(old);

    await node.api.delete(ref(SECRET, namespace, 'kept'));
    await flux.request(owner, { force: true });
    await revisionOf(owner, 4);
    await node.restart(web);
    await judge.held(fresh);
    await judge.expectAllClear(old);
  });

  it('takes no rollback for a fresh read of a declared source', async () => {
    const { namespace, old, fresh, judge, deployed, rotate } = await begin(mode);
    const label =
      '{{ if lookup `v1` `ConfigMap` .Release.Namespace `break` }}not valid{{ else }}valid{{ end }}';
    const password = `{{ b64dec ${lookUp('db')}.data.PASSWORD }}`;
    const manifests = [app(namespace, 'web', literal(password), { labels: { label } })];
    const spec = { valuesFrom: undefined, upgrade: { remediation: { remediateLastFailure: true } } };
    const manifest = await flux.releaseOf(namespace, 'app', manifests, spec);
    manifest.metadata.annotations = {
      'gitops-resync.io/sources': 'secret/db',
      'gitops-resync.io/flux-force': 'true',
    };
    const owner = await deployed(await node.api.create(manifest));
    await node.api.create(configMap(namespace, 'break', {}));
    await rotate(owner, { force: true });
    await revisionOf(owner, 3);
    await until(async () => conditionOf(await node.api.get(owner), 'Remediated'));
    await judge.expectRefusal(old);

    await node.api.delete(ref(CONFIG_MAP, namespace, 'break'));
    await flux.request(owner, { force: true });
    await judge.held(fresh);
    await judge.expectAllClear(old);
  });
}

function hookCases(mode: string) {
  it('sees the old password in the Secret of a pre-install hook that only an idle CronJob reads', async () => {
    const { namespace, old, fresh, judge, deployed, rotate, runJob, deleteJob } = await begin(mode);
    const hook = asHook(renderedSecret('hook'), 'pre-install');
    const owner = await deployed(
      await release(namespace, [hook, cronJob(namespace, 'report', fromSecret('hook'))]),
    );
    await rotate(owner);
    await revisionOf(owner, 2);
    await flux.ready(owner);
    await judge.expectNoAllClear();
    await runJob('next');
    await judge.held(old);

    await deleteJob('next');
    await node.api.patch(ref(SECRET, namespace, 'hook'), { stringData: { PASSWORD: fresh } });
    await judge.expectAllClear(old);
  });

  it('is not troubled by a random value in the Secret of a pre-install hook', async () => {
    const { namespace, old, fresh, judge, deployed, rotate } = await begin(mode);
    const env = [...fromSecret('rendered').env!, ...fromSecret('random', 'PASSWORD', 'SALT').env!];
    const random = asHook(renderedSecret('random', 'r{{ randAlphaNum 20 }}'), 'pre-install');
    const manifests = [random, renderedSecret('rendered'), app(namespace, 'web', { env }, CHECKSUM)];
    await rotate(await deployed(await release(namespace, manifests)));
    await judge.held(fresh);
    await judge.expectAllClear(old);
  });

  it('knows that a revision which failed in its hook wrote nothing', async () => {
    const { namespace, old, fresh, judge, web, deployed, rotate } = await begin(mode);
    const script = '[ {{ .Release.Revision }} != 2 ] && until [ -f /tmp/done ]; do sleep 0.2; done';
    const container = { name: 'hook', image: 'app:1', command: ['sh', '-c', script] };
    const template = { spec: { restartPolicy: 'Never', containers: [container] } };
    const job = { ...ref(JOB, namespace, 'migrate'), spec: { backoffLimit: 0, template } };
    const manifests = [renderedSecret('rendered'), app(namespace, 'web', fromSecret('rendered'))];
    const owner = await deployed(await release(namespace, [...manifests, asHook(job, 'pre-upgrade')]));
    await rotate(owner);
    await revisionOf(owner, 2, 'failed');
    await judge.expectRefusal(old);

    await node.api.annotate(owner, { [HOLD]: 'true' });
    await flux.request(owner, { force: true });
    await revisionOf(owner, 3, 'pending-upgrade');
    await nextSecond();
    await node.restart(web);
    await nextSecond();
    await eventually(() => node.kubectl('exec', 'job/migrate', '-n', namespace, '--', 'touch', '/tmp/done'));
    await revisionOf(owner, 3);
    await flux.ready(owner);
    await judge.expectRefusal(old);
    await node.restart(web);
    await judge.held(fresh);
    await judge.expectAllClear(old);
  });
}

describeOnNode('An audit of what Flux deploys', FLUX_FILES, () => {
  beforeAll(async () => {
    node = await startToolNode(FLUX_FILES);
    flux = await startFlux(node.cluster, 'chains', { flags: ['--concurrent=16'] });
    await startController(node.cluster, { flags: ['--namespace-selector=tracked=true'] });
  });
  afterAll(() => flux?.stop());

  describe.concurrent.each(['by itself', WITH_CONTROLLER])('%s', (mode) => {
    substitutionCases(mode);
    lookupCases(mode);
    hookCases(mode);
  });
});
