// What the commands see below an owner: the sources, workloads and other owners that it renders.
import { describe, expect, test } from 'vitest';
import type { Manifest } from '../../support/cluster/api.ts';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, mounted, workload } from '../../support/cluster/workloads.ts';
import { argumentFor, commandsOf } from '../../support/program/commands.ts';
import { inScene } from '../../support/scenes/scene.ts';
import { entryFor, helmRelease, kustomization } from '../../support/stand-ins/flux/objects.ts';

function renderedBy({ apiVersion, metadata: { namespace, name } }: Manifest, object: Manifest): Manifest {
  const [group] = apiVersion.split('/');
  const labels = { [`${group}/namespace`]: namespace!, [`${group}/name`]: name };
  return { ...object, metadata: { ...object.metadata, labels } };
}

describe.concurrent('below an owner', () => {
  test('"Not covered" has every workload that nothing would restart, and why follows the chain', async () => {
    const [home, apps] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    const db = await api.create(secret(home, 'db', {}));
    const outer = await api.create(kustomization(home, 'apps', [entryFor(db)]));
    const inner = await api.create(renderedBy(outer, helmRelease(apps, 'shop', [])));
    const entries = [{ id: `${apps}_shop_helm.toolkit.fluxcd.io_HelmRelease`, v: 'v2' }];
    await api.patchStatus(outer, { inventory: { entries } });
    const rendered = await api.create(renderedBy(inner, secret(apps, 'env', {})));
    const [other, hashed] = [secret(apps, 'other', {}), configMap(apps, 'settings-7g8h9k2m4t', {})];
    const checksum = { templateAnnotations: { 'checksum/secret': 'a' } };
    const reader = (namespace: string, name: string, reads, more = {}) =>
      workload(DEPLOYMENT, namespace, name, { reads, annotations: {}, ...more });
    const direct = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) =>
      reader(home, `direct-${name}`, [envFrom(db)]),
    );
    for (const object of [
      ...direct,
      reader(home, 'summed-elsewhere', [mounted(db)], checksum),
      reader(home, 'opted-out', [envFrom(db)], { annotations: { 'gitops-resync.io/enabled': 'false' } }),
      renderedBy(inner, reader(apps, 'plain', [envFrom(rendered)])),
      renderedBy(inner, reader(apps, 'summed', [envFrom(rendered)], checksum)),
      reader(apps, 'unrelated', [envFrom(other)]),
      reader(apps, 'generated', [envFrom(hashed)]),
    ])
      await api.create(object);

    const cli = commandsOf({ namespace: home, flags: ['--controller-namespace', home] });
    const [named, text, inNamespace, why] = await Promise.all([
      cli('status', 'secret/db', '-o', 'json'),
      cli('status', 'secret/db'),
      cli('status', '-n', apps, '-o', 'json'),
      cli('why', 'secret/db', '-o', 'json'),
    ]);
    const namesIn = ({ json }) =>
      json.gaps.flatMap(({ owners }) => owners.map((it) => it.split('/')[1])).sort();
    const all = [...direct.map(({ metadata }) => metadata.name), 'plain', 'summed-elsewhere'];
    expect(namesIn(named)).toEqual(all);
    expect(all.filter((name) => !text.stdout.includes(`/${name}`))).toEqual([]);
    expect(namesIn(inNamespace)).toEqual(['plain', 'unrelated']);
    expect(why.json.items[0].downstream.map(({ owner, reason }) => `${owner.name} ${reason}`).sort()).toEqual(
      ['plain NotRestarted', 'shop FollowsRelease', 'summed FollowsRelease'],
    );
  });

  test('a checksum counts where the release is in another namespace, or is no owner at all', async () => {
    const [home, apps] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    const release = await api.create(helmRelease(home, 'shop', [], { spec: { targetNamespace: apps } }));
    const helm = { 'meta.helm.sh/release-name': 'manual', 'meta.helm.sh/release-namespace': apps };
    const [env, manual] = [renderedBy(release, secret(apps, 'env', {})), secret(apps, 'manual', {})];
    const reader = (name: string, source: Manifest, annotations = {}) =>
      workload(DEPLOYMENT, apps, name, {
        reads: [envFrom(source)],
        annotations,
        templateAnnotations: { 'checksum/secret': 'a' },
      });
    for (const object of [
      ...[env, { ...manual, metadata: { ...manual.metadata, annotations: helm } }],
      ...[
        renderedBy(release, reader('summed', env)),
        reader('manual', manual, helm),
        reader('of-another-chart', env, helm),
      ],
    ])
      await api.create(object);
    const cli = commandsOf({ namespace: apps, flags: ['--controller-namespace', home] });
    const { gaps } = (await cli('status', '-n', apps, '-o', 'json')).json;
    expect(gaps.flatMap(({ owners }) => owners)).toEqual([`Deployment ${apps}/of-another-chart`]);
  });

  test(
    'status --wait goes on until a rendered release has deployed the spec that it was given',
    inScene({ flags: ['--leader-elect'] }, async (scene) => {
      const { namespace, controller, flux } = scene;
      const source = await api.create(secret(namespace, 'db', { value: 'a' }));
      const outer = await scene.fluxApp(kustomization(namespace, 'apps', [entryFor(source)]), source);
      const inner = await scene.fluxApp(renderedBy(outer.owner, helmRelease(namespace, 'shop', [])), source);
      await Promise.all([outer.settled(), inner.running()]);
      const gate = flux.gates.hold(inner.owner, 'start');
      await outer.write({ value: 'b' });
      await api.patch(inner.owner, { spec: { values: { value: 'b' } } });
      await Promise.all([gate.reached(), outer.is('Current/Applied')]);

      const cli = commandsOf({ namespace, flags: ['--controller-namespace', controller.namespace] });
      const wait = (timeout: string) => cli('status', argumentFor(source), '--wait', '--timeout', timeout);
      expect(await wait('500ms')).toMatchObject({
        code: 3,
        stderr: expect.stringContaining('/shop: the spec'),
      });
      gate.release();
      expect((await wait('1m')).code).toBe(0);
      await api.patch(inner.owner, { spec: { values: { broken: true } } });
      expect(await wait('1m')).toMatchObject({ code: 2, stderr: expect.stringMatching(/failing: .*\/shop/) });
    }),
  );
});
