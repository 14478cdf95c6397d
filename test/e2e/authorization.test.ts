// What RBAC and admission policies refuse.
import { describe, expect, test } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { RESYNC, secret } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { eventually, untilRejected } from '../support/eventually.ts';
import { expectDeliveredOnce, FLUX_ONLY, healthIs, inFaultScene } from '../support/faults/fault-scene.ts';
import { commandsOf, rule } from '../support/program/commands.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { eventOn, recordIn } from '../support/scenes/records.ts';
import { inScene } from '../support/scenes/scene.ts';
import { entryFor, HELM_RELEASE, helmRelease } from '../support/stand-ins/flux/objects.ts';

const flux = { adapter: 'flux' };
const read = async (name: string, labels: Record<string, string>, controller: Controller) =>
  (await controller.metric(`gitops_resync_${name}`, labels))!;

describe.concurrent('the cluster', () => {
  test(
    "refuses an owner's first record by a quota: a Warning, and Blocked in the metrics and in `status`",
    inScene({ flags: FLUX_ONLY }, async (scene) => {
      const { namespace, controller } = scene;
      const none = { 'count/resyncs.gitops-resync.io': '0' };
      const quota = await api.create({
        ...ref({ apiVersion: 'v1', kind: 'ResourceQuota' }, namespace, 'records'),
        spec: { hard: none },
      });
      // No controller manager runs here to count what is used.
      await api.patchStatus(quota, { hard: none, used: none });
      const spec = { owner: { ...HELM_RELEASE, name: 'probe' } };
      const probe = `/apis/${RESYNC.apiVersion}/namespaces/${namespace}/resyncs?dryRun=All`;
      const refusal = await untilRejected(() =>
        api.request('POST', probe, { ...ref(RESYNC, namespace, 'probe'), spec }),
      );
      expect(refusal.message).toContain('exceeded quota');

      const source = await scene.source();
      const app = await (
        await scene.fluxApp(helmRelease(namespace, 'app', [entryFor(source)]), source)
      ).running();
      expect((await eventOn(api, app.owner, 'RecordRefused')).type).toBe('Warning');
      expect(await read('owners', { phase: 'Blocked' }, controller)).toBe(1);
      const status = () =>
        commandsOf({ namespace })(
          'status',
          '--wait',
          '-o',
          'json',
          '--namespaces',
          namespace,
          '--controller-namespace',
          namespace,
        );
      expect(await status()).toMatchObject({
        code: 2,
        json: {
          owners: [
            { phase: 'Blocked', reason: 'RecordRefused', message: expect.stringContaining('exceeded quota') },
          ],
        },
      });

      await api.delete(quota);
      await app.rotate('b');
      expect(await status()).toMatchObject({ code: 0, json: { owners: [{ phase: 'Current' }] } });
    }),
  );

  test('lets an install read less than Fleet strategy auto needs: the log and the probe name the rights', async () => {
    const namespace = await cluster.namespace();
    const rules = [
      rule('', ['secrets', 'configmaps', 'events'], ['*']),
      rule('gitops-resync.io', ['resyncs'], ['*']),
      rule('fleet.cattle.io', ['bundledeployments', 'bundles', 'gitrepos', 'helmops', 'clusters'], ['*']),
    ];
    const user = await cluster.createUser([{ rules }]);
    const flags = ['--no-flux', '--no-argocd'];
    const controller = await startController(cluster, {
      user,
      namespaces: [namespace],
      flags,
      waitFor: 'rights are missing',
    });
    const rights = /clustergroups.*bundledeployments\/status.*adapters\.fleet\.strategy/;
    expect(JSON.stringify(controller.logs)).toMatch(rights);
    expect((await controller.probe('/readyz')).body).toMatch(rights);
    await controller.stop();
  });

  test('revokes one namespace and restores it: the others go on, and nothing is lost', async () => {
    const [user, other, controllerNamespace] = await Promise.all([
      cluster.createUser([]),
      cluster.namespace(),
      cluster.namespace(),
    ]);
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
    const grant = (namespace: string) => cluster.grant(user, { namespace, rules });
    await Promise.all([grant(other), grant(controllerNamespace)]);
    await inFaultScene({ user, controllerNamespace, namespaces: [other] }, async (scene, proxy) => {
      const binding = await grant(scene.namespace);
      const [changed, optional] = await Promise.all([
        scene.release(),
        scene.release({ entry: { optional: true } }),
      ]);
      const source = await api.create(secret(other, 'values', { 'values.yaml': 'a' }));
      const entry = { kind: 'Secret', name: 'values' };
      const bystander = await scene.fluxApp(helmRelease(other, 'app', [entry]), source);
      await bystander.is('Current');

      await api.delete(binding);
      await eventually(async () => {
        for (const watch of proxy.watches({ namespace: scene.namespace })) watch.drop();
        expect((await scene.controller.probe('/readyz')).body).toMatch(/Secret: .*forbidden/);
      });
      await Promise.all([changed.set('b'), bystander.set('b')]);
      await bystander.is('Resyncing/Triggered');
      expect(changed.triggers).toEqual([]);

      await grant(scene.namespace);
      await healthIs(scene.controller, true);
      await expectDeliveredOnce(scene, changed, 'b');
      await expectDeliveredOnce(scene, optional);
    })();
  });

  test(
    "refuses the patch of one owner by policy: that one is Failed with the server's message, and is retried",
    inFaultScene({}, async (scene, proxy) => {
      const [refused, other] = await Promise.all([scene.release(), scene.release()]);
      const { name } = refused.owner.metadata;
      const apiVersion = 'admissionregistration.k8s.io/v1';
      const releases = {
        apiGroups: ['helm.toolkit.fluxcd.io'],
        apiVersions: ['*'],
        resources: ['helmreleases'],
      };
      await api.create({
        ...{ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata: { name } },
        spec: {
          matchConstraints: {
            resourceRules: [{ ...releases, operations: ['UPDATE'], resourceNames: [name] }],
          },
          validations: [{ expression: 'false', message: 'frozen for the audit' }],
        },
      });
      const binding = await api.create({
        ...{ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata: { name } },
        spec: { policyName: name, validationActions: ['Deny'] },
      });
      const refusal = await untilRejected(() => api.annotate(refused.owner, { probe: 'x' }));
      expect(refusal.message).toContain('frozen');

      await Promise.all([refused.set('b'), other.set('b')]);
      expect((await refused.is('Failed/Refused')).message).toContain('frozen for the audit');
      await eventOn(api, refused.owner, 'Refused');
      await expectDeliveredOnce(scene, other, 'b');
      await eventually(() => proxy.requests({ verb: 'write', name }).length >= 3);

      await api.delete(binding);
      await expectDeliveredOnce(scene, refused, 'b');
      await eventOn(api, refused.owner, 'Recovered');
    }),
  );

  test('forbids a trigger: it is counted as refused', async () => {
    const namespace = await cluster.namespace();
    const rules = [
      rule('*', ['*'], ['get', 'list', 'watch']),
      rule('', ['secrets', 'events'], ['*']),
      rule('gitops-resync.io', ['resyncs'], ['*']),
    ];
    const user = await cluster.createUser([{ namespace, rules }]);
    const controller = await startController(cluster, {
      user,
      namespaces: [namespace],
      controllerNamespace: namespace,
    });
    const source = await api.apply(secret(namespace, 'values', { 'values.yaml': 'value: a' }));
    const owner = await api.create(helmRelease(namespace, 'app', [entryFor(source)]));
    await recordIn(api, owner, 'Current');
    await api.apply(secret(namespace, 'values', { 'values.yaml': 'value: b' }));
    await recordIn(api, owner, 'Failed/Refused');
    // It is counted when the server has answered the write of the record, which we may have read before.
    await eventually(async () =>
      expect(await read('triggers_total', { ...flux, outcome: 'refused' }, controller)).toBeGreaterThan(0),
    );
    expect(await read('triggers_total', { ...flux, outcome: 'written' }, controller)).toBe(0);
    expect(await read('api_requests_total', { verb: 'patch', code: '403' }, controller)).toBeGreaterThan(0);
    await controller.kill();
  });
});
