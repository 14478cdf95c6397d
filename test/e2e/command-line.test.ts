import { describe, expect, test } from 'vitest';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { cluster } from '../support/cluster/shared-cluster.ts';
import { startController } from '../support/program/controller.ts';
import { runProgram } from '../support/program/program.ts';
import { inScene } from '../support/scenes/scene.ts';

const config = (text: string) => ['--config', cluster.writeFile('config', text)];

/** Runs it confined to a namespace, in case it does start. */
async function expectOneLine(args: string[], wanted: RegExp, env = {}) {
  const namespace = await cluster.namespace();
  const confined = {
    KUBECONFIG: cluster.kubeconfig(cluster.info, namespace),
    GITOPS_RESYNC_NAMESPACES: namespace,
    GITOPS_RESYNC_LISTEN: '127.0.0.1:0',
  };
  const { code, stdout, stderr } = await runProgram(['run', ...args], { ...confined, ...env });
  expect(stderr).toMatch(wanted);
  expect(stderr.split('\n')).toHaveLength(1);
  expect(stdout + stderr).not.toMatch(/\bat .*:\d+:\d+/);
  expect(code).toBeGreaterThan(0);
}

describe.concurrent('a mistake ends with one line that names it', () => {
  test.each<[string, () => string[], RegExp]>([
    ['an unknown flag', () => ['--debounse', '1s'], /--debounse.*--debounce/],
    ['a bad duration', () => ['--debounce', '5'], /--debounce.*\d(ms|s)\b/],
    ['a bad choice', () => ['--fleet-strategy', 'bundle'], /--fleet-strategy.*owner.*deployment/],
    ['a negative number', () => ['--rate=-1'], /--rate/],
    ['a bad selector', () => ['--namespace-selector', 'a in b'], /--namespace-selector/],
    ['an unknown key', () => config('debounse: 1s'), /debounse/],
    ['a bad value in the file', () => config('minInterval: often'), /minInterval.*often|often.*minInterval/],
    ['a file that is not YAML', () => config('hold: [true'), /config-.*line/],
    ['a file that is not a map', () => config('- hold'), /config-/],
    ['a missing config file', () => ['--config', `${cluster.info.folder}/absent.yaml`], /absent\.yaml/],
    ['a missing kubeconfig', () => ['--kubeconfig', `${cluster.info.folder}/absent`], /kubeconfig.*absent/],
    [
      'a garbled kubeconfig',
      () => ['--kubeconfig', cluster.writeFile('garbled', '{ clusters: [')],
      /garbled.*kubeconfig/,
    ],
    ['an unknown context', () => ['--context', 'staging'], /staging/],
    [
      'a missing controller namespace',
      () => ['--controller-namespace', 'absent'],
      /absent.*--controller-namespace/,
    ],
    [
      'a token that the server rejects',
      () => [
        '--kubeconfig',
        cluster.writeFile('expired', kubeconfigOf({ ...cluster.info, token: 'expired' })),
      ],
      /401|Unauthorized/,
    ],
  ])('%s', (_, args, wanted) => expectOneLine(args(), wanted));

  test('a bad variable', () => expectOneLine([], /GITOPS_RESYNC_HOLD/, { GITOPS_RESYNC_HOLD: 'maybe' }));

  test('no kubeconfig at all', () => expectOneLine([], /--kubeconfig/, { KUBECONFIG: undefined }));

  test('a port that is taken', async () => {
    const first = await startController(cluster, { namespaces: [await cluster.namespace()] });
    const { port } = await first.logged('listening');
    await expectOneLine(['--listen', `127.0.0.1:${port}`], /--listen/);
    await first.kill();
  });
});

describe.concurrent('options', () => {
  test('a config file with a BOM, CRLF and comments is read, under variables, which are under flags', () => {
    const flags = config('\uFEFFhold: true # a freeze\r\n# pace\r\nmaxDelay: 1h\r\n');
    return inScene({ flags }, async (scene) => {
      const app = await scene.release();
      await app.set('b');
      await app.is('Pending/Held');
      await scene.controller.restart({ env: { GITOPS_RESYNC_HOLD: 'false', GITOPS_RESYNC_DEBOUNCE: '1h' } });
      await app.is('Pending/Debouncing');
      await scene.controller.restart({ flags: [...flags, '--debounce', '0'] });
      await app.delivered('b');
    })();
  });

  test('--help lists them with their defaults', async () => {
    const { code, stdout } = await runProgram(['run', '--help']);
    expect(code).toBe(0);
    expect(stdout).toMatch(/--debounce[^]*2s/);
    expect(stdout).toContain('--no-fleet');
  });
});
