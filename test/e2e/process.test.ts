// The built program as a process: its signals, its exits, and its records as the server keeps them.
import { describe, expect, test } from 'vitest';

import { binary, lacks } from '../support/cluster/binaries.ts';
import { RESYNC } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { failOver, timeOf } from '../support/faults/failover.ts';
import { printTime, withReplicas } from '../support/faults/fault-scene.ts';
import { run } from '../support/program/processes.ts';
import { isolatedEnv, runProgram } from '../support/program/program.ts';
import { recordOf } from '../support/scenes/records.ts';
import { inScene } from '../support/scenes/scene.ts';

describe.concurrent('the process', () => {
  test.each(['SIGTERM', 'SIGINT'] as const)('ends cleanly on %s, with work waiting', (signal) =>
    inScene({ flags: ['--debounce', '1h', '--max-delay', '1h'] }, async (scene) => {
      const app = await scene.release();
      await app.set('b');
      await app.is('Pending/Debouncing');
      const { process } = scene.controller;
      expect(await process.stop(signal)).toEqual({ code: 0, signal: null });
      expect(process.stderr).toEqual([]);
      expect(process.stdout.map((line) => JSON.parse(line).level)).not.toContain('error');
      expect(app.triggers).toEqual([]);
    })(),
  );

  test(
    'a standby is ready and writes nothing, and on SIGTERM takes over from warm caches',
    withReplicas({}, async (scene, { all: [leader, standby], lease }) => {
      expect((await standby.probe('/readyz')).status).toBe(200);
      expect(await standby.metric('gitops_resync_leader')).toBe(0);
      expect(await leader.metric('gitops_resync_leader')).toBe(1);
      const lists = standby.proxy.requests({ verb: 'list' }).length;
      const { holderIdentity } = (await api.get(lease)).spec;
      const holders: string[] = [];
      const watch = await api.watch(lease, { namespace: leader.namespace }, (_, { spec }) => {
        if (holders.at(-1) !== spec.holderIdentity) holders.push(spec.holderIdentity);
      });
      await failOver(scene, async () => {
        expect(standby.proxy.requests({ verb: 'write' })).toEqual([]);
        const stoppedAt = Date.now();
        expect(await leader.stop()).toEqual({ code: 0, signal: null });
        printTime('The standby led after SIGTERM in', stoppedAt, await timeOf(standby, 'leading'));
      });
      watch.stop();
      // It was released, and did not have to expire.
      expect(holders).toEqual([holderIdentity, '', expect.stringMatching(/./)]);
      expect(standby.proxy.requests({ verb: 'list' })).toHaveLength(lists);
    }),
  );

  test('a mistake in argocdPlugins stops the program with one line that locates it', async () => {
    const config = cluster.writeFile('config', { argocdPlugins: [{ plugin: 'a', sources: ['vault/db'] }] });
    const args = ['run', '--config', config, '--listen', '127.0.0.1:0', '--namespaces', 'default'];
    const { code, stderr } = await runProgram(args, { KUBECONFIG: cluster.kubeconfig() });
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/^[^\n]*argocdPlugins\[0\]\.sources\[0\]: "vault\/db" is not of the form[^\n]*$/);
  });
});

describe.concurrent('a record', () => {
  test(
    'sheds its managedFields, unless somebody else has a field in it',
    inScene({}, async (scene) => {
      const [alone, shared] = await Promise.all([scene.release(), scene.release()]);
      const { metadata } = (await recordOf(api, shared.owner))!;
      // They may have been shed already, and then only an apply makes the server keep them again.
      const { name, namespace } = metadata;
      await api.apply({ ...RESYNC, metadata: { namespace, name, labels: { team: 'shop' } } });
      await Promise.all([alone.rotate('b'), shared.rotate('b')]);

      expect((await recordOf(api, alone.owner))!.metadata).not.toHaveProperty('managedFields');
      const { labels, managedFields } = (await recordOf(api, shared.owner))!.metadata;
      expect(labels).toEqual({ team: 'shop' });
      expect(managedFields).toContainEqual(expect.objectContaining({ manager: 'test', operation: 'Apply' }));
    }),
  );

  test.skipIf(lacks('kubectl'))(
    'shows owner, phase, reason and last change in `kubectl get`',
    inScene({}, async (scene) => {
      const app = await scene.release();
      await app.rotate('b');
      const { metadata } = (await recordOf(api, app.owner))!;
      const kubeconfig = cluster.kubeconfig();
      const args = ['get', 'resyncs', metadata.name, '-n', scene.namespace, '--kubeconfig', kubeconfig];
      const { stdout } = await run(binary('kubectl'), args, { env: isolatedEnv() });
      const [, ...cells] = stdout.split('\n')[1].split(/\s+/);
      for (const wanted of [app.owner.metadata.name, 'Current', 'Deployed', app.source.metadata.name]) {
        expect(cells.join(' ')).toContain(wanted);
      }
    }),
  );
});
