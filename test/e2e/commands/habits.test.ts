// What a user of kubectl expects of `status`.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { argumentFor, type Commands, commandsOf } from '../../support/program/commands.ts';
import { Process, run } from '../../support/program/processes.ts';
import { isolatedEnv, programPath } from '../../support/program/program.ts';
import type { App } from '../../support/scenes/app.ts';
import { type Scene, startScene } from '../../support/scenes/scene.ts';

let scene: Scene, cli: Commands, web: App, held: App, bundle: App;
let command: string[], env: NodeJS.ProcessEnv;

beforeAll(async () => {
  scene = await startScene({ fleet: {}, flags: ['--leader-elect'] });
  const flags = ['--controller-namespace', scene.controller.namespace];
  cli = commandsOf({ namespace: scene.namespace, flags });
  command = [programPath(), 'status', ...flags];
  env = isolatedEnv({ KUBECONFIG: cluster.kubeconfig(undefined, scene.namespace), TERM: 'xterm' });
  [web, held, bundle] = await Promise.all([
    scene.release({ labels: { team: 'web' } }),
    scene.release({ labels: { team: 'pay' }, annotations: { 'gitops-resync.io/hold': 'true' } }),
    scene.gitRepo(),
  ]);
  const { name } = bundle.owner.metadata;
  const made = {
    apiVersion: bundle.owner.apiVersion,
    kind: 'Bundle',
    metadata: { namespace: scene.fleet.workspace, name },
  };
  await api.patch(made, { metadata: { labels: { team: 'web' } } });
  await held.set('b');
  await held.is('Pending/Held');
});
afterAll(() => scene.stop());

const namesOf = (...apps: App[]) => apps.map(({ owner }) => owner.metadata.name).sort();

describe.concurrent('status', () => {
  test("selects by labels, for Fleet by the Bundle's", async () => {
    const { json } = await cli('status', '-l', 'team notin (pay),team', '-o', 'json');
    expect(json.owners.map(({ name }) => name).sort()).toEqual(namesOf(web, bundle));
    expect(json.controller).toBe('Running');
  });

  test('filters by phase, and ends with the counts of all', async () => {
    const lines = (await cli('status', '--phase', 'pending,Failed')).stdout.split('\n');
    expect(lines.filter((line) => line.startsWith(scene.namespace))).toEqual([
      expect.stringMatching(/Pending +Held/),
    ]);
    expect(lines.at(-1)).toBe('3 owners: 2 Current, 1 Pending.');
  });

  test('says that a namespace does not exist', async () => {
    expect(await cli('status', '-n', 'absent')).toMatchObject({
      code: 0,
      stdout: 'Namespace absent does not exist.',
    });
    expect(await cli('status', '-n', 'absent', '--wait')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('namespace absent does not exist'),
    });
  });

  test('has colour on a terminal, unless NO_COLOR is set', async () => {
    const onTerminal = async (more = {}) =>
      (
        await run('script', ['-qec', [process.execPath, ...command].join(' '), '/dev/null'], {
          env: { ...env, ...more },
        })
      ).stdout;
    expect(await onTerminal()).toContain('\u001b[33mPending\u001b[39m');
    expect(await onTerminal({ NO_COLOR: '1' })).toMatch(/ Pending +Held/);
  });
});

test('status --watch prints a row again when it changes', async () => {
  const watch = new Process(
    process.execPath,
    [...command, '-w', argumentFor(web.owner), argumentFor(held.owner)],
    { env },
  );
  await watch.waitFor(() => watch.stdout.length === 3);
  await web.rotate('b');
  await watch.waitFor(() => /Current +Deployed/.test(watch.stdout.at(-1)!));
  await watch.stop();
  expect(watch.stdout.slice(3).filter((line) => !line.includes(web.owner.metadata.name))).toEqual([]);
});
