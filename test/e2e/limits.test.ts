// At each stated limit the program works. Past it, it refuses that owner and no other.
import { describe, expect, test } from 'vitest';
import { MAX_OBJECT_BYTES } from '../../src/kube/client.ts';
import { configMap } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, ENABLED, envFrom, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { expectDeliveredOnce, FLUX_ONLY, inFaultScene } from '../support/faults/fault-scene.ts';
import { argumentFor, commandsOf } from '../support/program/commands.ts';
import { startController } from '../support/program/controller.ts';
import { runProgram } from '../support/program/program.ts';
import { eventOn, eventsOf, recordOf } from '../support/scenes/records.ts';

const MiB = 2 ** 20;
const SOURCES = 'gitops-resync.io/sources';
/** JSON takes six bytes for it, and etcd one. */
const ESCAPED = '\x01';

describe.concurrent('the limit on', () => {
  test(
    'references is 1,000 for each owner, and a change made while past it is delivered afterwards',
    inFaultScene({}, async (scene) => {
      const keys = Array.from({ length: 1000 }, (_, n) => `k${n}`);
      const many = await api.create(
        configMap(scene.namespace, 'many', Object.fromEntries(keys.map((key) => [key, '']))),
      );
      // Its valuesFrom is one more.
      const naming = (count: number) => ({
        [SOURCES]: keys
          .slice(0, count)
          .map((key) => `cm/many#${key}`)
          .join(),
      });
      const [large, other] = await Promise.all([
        scene.release({ annotations: naming(999) }),
        scene.release(),
      ]);
      expect((await large.is('Current')).references).toHaveLength(1000);
      await api.patch(many, { data: { k998: 'changed' } });
      await large.is('Current/Unchanged');

      await api.annotate(large.owner, naming(1000));
      expect((await large.is('Blocked/TooManyReferences')).message).toMatch(/1001 references.*at most 1000/);
      await eventOn(api, large.owner, 'TooManyReferences');
      await Promise.all([large.set('b'), other.set('b')]);
      await expectDeliveredOnce(scene, other, 'b');
      expect(large.triggers).toHaveLength(1);

      await api.annotate(large.owner, naming(1));
      await large.delivered('b');
    }),
  );

  test(
    'a pattern is 256 characters, and a longer one is skipped with a Warning',
    inFaultScene({ flags: ['--workloads'] }, async (scene) => {
      const source = await scene.source();
      const deploy = (name: string, list: string) => {
        const annotations = { 'secret.reloader.stakater.com/reload': list };
        return scene.fluxApp(workload(DEPLOYMENT, scene.namespace, name, { annotations }), source);
      };
      const pattern = (length: number) => `values-[0-9a-f${'0'.repeat(length - 16)}]+`;
      const [fitting, tooLong, mixed] = await Promise.all([
        deploy('fitting', pattern(256)),
        deploy('too-long', pattern(257)),
        deploy('mixed', `${pattern(100_000)},${source.metadata.name}`),
      ]);
      await Promise.all([fitting.is('Current'), mixed.is('Current')]);
      for (const { owner } of [tooLong, mixed]) {
        expect((await eventOn(api, owner, 'InvalidConfiguration'))!.message).toContain('longer than 256');
      }
      await fitting.set('b');
      await Promise.all([fitting.is('Resyncing'), mixed.is('Resyncing')]);
      await scene.caughtUp();
      expect([fitting, tooLong, mixed].map(({ triggers }) => triggers.length)).toEqual([1, 0, 1]);
      expect(await eventsOf(api, fitting.owner, 'InvalidConfiguration')).toEqual([]);
    }),
  );

  test('the config file is 1 MiB', async () => {
    const fileOf = (bytes: number) => cluster.writeFile('config', 'hold: true\n#'.padEnd(bytes, 'x'));
    const namespaces = [await cluster.namespace()];
    const flags = [...FLUX_ONLY, '--config', fileOf(MiB)];
    await (await startController(cluster, { namespaces, flags })).kill();
    const { code, stderr } = await runProgram(['run', '--config', fileOf(MiB + 1)]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/^[^\n]*larger than 1 MiB[^\n]*$/);
  });

  test(
    'one API object lies above the largest source and owner that the server stores',
    inFaultScene({ flags: ['--workloads'] }, async (scene, proxy) => {
      const source = await api.create(configMap(scene.namespace, 'large', { small: 'a' }));
      const reads = [envFrom(source)];
      const manifest = workload(DEPLOYMENT, scene.namespace, 'large', { reads, annotations: ENABLED });
      const owner = await scene.fluxApp(manifest, source);
      await owner.is('Current');

      // A request holds 3 MiB, so these grow in steps until the server refuses.
      const grow = async (step: (index: number, filler: string) => Promise<unknown>) => {
        for (let index = 0; index < 20; index++) {
          const refusal = await step(index, ESCAPED.repeat(500_000)).then(
            () => undefined,
            (error) => error,
          );
          if (refusal) return refusal.message;
        }
      };
      const path = `/apis/apps/v1/namespaces/${scene.namespace}/deployments/large`;
      const addArgument = (index: number, value: string) => {
        const patch = {
          spec: {
            template: { spec: { containers: [{ name: 'app', env: [{ name: `E${index}`, value }] }] } },
          },
        };
        return api.request('PATCH', path, patch, 'application/strategic-merge-patch+json');
      };
      expect(await grow(addArgument)).toMatch(/too large/);
      expect(await grow((index, filler) => api.patch(source, { data: { [`k${index}`]: filler } }))).toMatch(
        /Too long/,
      );
      const sizes = await Promise.all(
        [owner.owner, source].map(async (o) => JSON.stringify(await api.get(o)).length),
      );
      for (const size of sizes) expect(size).toBeGreaterThan(5 * MiB);

      // Through the watch, and then through a list whose pages must shrink to one object.
      await owner.is('Resyncing');
      await scene.controller.restart();
      expect(proxy.requests(({ url }) => /deployments\?limit=1$/.test(url))).not.toEqual([]);
      const before = owner.triggers.length;
      await api.patch(source, { data: { small: 'b' } });
      await scene.controller.logged('triggered');
      await scene.caughtUp();
      expect(owner.triggers.length).toBeGreaterThan(before);
      await api.delete(owner.owner);
      await api.delete(source);
    }),
  );

  test(
    'one API object blocks only the owners of a source that is past it',
    inFaultScene({}, async (scene, proxy) => {
      const [blocked, other] = await Promise.all([scene.release(), scene.release()]);
      const body = JSON.stringify({ ...blocked.source, data: { large: 'A'.repeat(MAX_OBJECT_BYTES) } });
      const oversize = proxy.fail(
        { name: blocked.source.metadata.name },
        { type: 'status', code: 200, body },
      );
      await Promise.all([blocked.set('b'), other.set('b')]);
      expect((await blocked.is('Blocked/SourceUnreadable')).message).toContain('larger than 16 MiB');
      await expectDeliveredOnce(scene, other, 'b');
      expect((await scene.controller.probe('/readyz')).status).toBe(200);
      oversize.lift();
      await blocked.set('c');
      await expectDeliveredOnce(scene, blocked, 'c');
    }),
  );

  test(
    'one API object blocks only an owner that is past it, and its change waits',
    inFaultScene({}, async (scene, proxy) => {
      const apps = await Promise.all([scene.release(), scene.release(), scene.release()]);
      // In the order of a list, whose first page is asked for in another way than the rest.
      const [first, other, last] = apps.sort((a, b) =>
        a.owner.metadata.name < b.owner.metadata.name ? -1 : 1,
      );
      const giants = [first, last];
      const setValues = (values: object | null) =>
        Promise.all(giants.map(({ owner }) => api.patch(owner, { spec: { values } })));
      // No server stores such an object, so it grows on the way.
      const filler = Buffer.alloc(MAX_OBJECT_BYTES, 'A');
      const line = (text: string) =>
        text.split(/(GIANT)/).map((piece) => (piece === 'GIANT' ? filler : piece));
      proxy.fail({ resource: 'helmreleases' }, { type: 'rewrite', line });
      await scene.controller.restart();
      const lists = () => proxy.requests({ verb: 'list', resource: 'helmreleases' }).length;
      await other.rotate('b');
      const listsBefore = lists();

      await setValues({ size: 'GIANT' });
      for (const giant of giants) expect((await giant.is('Blocked/TooLarge')).message).toContain('16 MiB');
      await other.rotate('c');
      expect(lists()).toBe(listsBefore);

      await scene.controller.restart();
      await Promise.all(apps.map((app) => app.set('d')));
      await expectDeliveredOnce(scene, other, 'b', 'c', 'd');
      expect((await scene.controller.probe('/readyz')).status).toBe(200);
      for (const giant of giants) {
        await giant.is('Blocked/TooLarge');
        expect(giant.triggers).toEqual([]);
      }
      // Or it would take the settings from the Lease of another test's controller.
      const flags = ['--controller-namespace', scene.controller.namespace];
      const command = commandsOf({ user: scene.controller.user, namespace: scene.namespace, flags });
      const { json } = await command('why', argumentFor(first.owner), '-o', 'json');
      expect(json.items).toMatchObject([
        { tracked: true, phase: 'Blocked', reason: 'TooLarge', findings: [] },
      ]);

      await api.annotate(last.owner, { 'gitops-resync.io/enabled': 'false' });
      await eventually(async () => !(await recordOf(api, last.owner)));
      await setValues(null);
      await eventually(async () => (await first.delivered('d', 'Current')).lastResync !== undefined);
    }),
  );
});
