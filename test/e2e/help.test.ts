import { describe, expect, test } from 'vitest';
import { ALL_OPTIONS, flagOf } from '../../src/config/options.ts';
import { secret } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, workload } from '../support/cluster/workloads.ts';
import { run } from '../support/program/processes.ts';
import { runProgram } from '../support/program/program.ts';

const COMMANDS = [
  'audit',
  'status',
  'why',
  'history',
  'sources',
  'graph',
  'rotate',
  'trigger',
  'approve',
  'run',
  'crd',
  'completion',
];
const help = async (...command: string[]) => (await runProgram([...command, '--help'])).stdout;

describe.concurrent('--help', () => {
  test('lists these commands', async () => {
    expect((await help()).match(/(?<=^ {2})[a-z]+(?= .* {2}[A-Z]|  +[A-Z])/gm)).toEqual([
      ...COMMANDS,
      'help',
    ]);
  });

  test.for(COMMANDS)('of %s has examples whose flags it knows, and a text for each flag', async (command) => {
    const text = await help(command);
    const examples = text.match(new RegExp(`(?<=^  #.*\\n).*gitops-resync ${command}[^|\\n]*`, 'gm')) ?? [];
    expect(examples).not.toEqual([]);
    for (const flag of examples.join(' ').match(/(?<= )--?\w[\w-]*/g) ?? [])
      expect(text).toMatch(new RegExp(`^  (-\\w, )?${flag}[ ,]`, 'm'));
    expect(text).not.toMatch(/^ {2}-[^\n]*(?<! {2}\S.*)$/m);
  });

  test('of run has every option, in groups', async () => {
    const text = await help('run');
    for (const name of Object.keys(ALL_OPTIONS))
      expect(text).toMatch(new RegExp(`^  --(no-)?${flagOf(name)} `, 'm'));
    expect(text).toMatch(/^When to redeploy:\n(.+\n)*? +--debounce/m);
  });
});

describe.concurrent('completion', () => {
  test.for(['bash', 'zsh', 'fish'])('for %s asks the program', async (shell) => {
    const { code, stdout } = await runProgram(['completion', shell]);
    expect([code, stdout]).toEqual([0, expect.stringContaining('gitops-resync complete --')]);
    if (shell === 'bash') expect((await run('bash', ['-nc', stdout])).code).toBe(0);
  });

  test.for([
    [['sta'], ['status']],
    [
      ['status', '--wa'],
      ['--watch', '--wait'],
    ],
    [['graph', '--output', 'd'], ['dot']],
  ])('of %j is %j', async ([words, wanted]) => {
    const { stdout } = await runProgram(['complete', '--', ...words]);
    expect(stdout.match(/^[\w-]+/gm)).toEqual(wanted);
  });

  test('offers the names in the cluster, and nothing where it cannot ask', async () => {
    const [namespace, other] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    await api.create(secret(namespace, 'db', {}));
    await api.create(secret(other, 'queue', {}));
    await api.create(workload(DEPLOYMENT, namespace, 'web', { reads: [], annotations: {} }));
    const offered = async (words: string[], KUBECONFIG = cluster.kubeconfig(undefined, namespace)) => {
      const { code, stdout, stderr } = await runProgram(['complete', '--', ...words], { KUBECONFIG });
      expect([code, stderr]).toEqual([0, '']);
      return stdout.match(/^[^:\s]+/gm) ?? [];
    };
    expect(
      await Promise.all([
        offered(['why', 'sec']),
        offered(['status', '-n', other, 'secret/']),
        offered(['trigger', '--wait', 'deploy/w']),
        offered(['why', 'deployments', '']),
        offered(['why', `secret/${other}/`]),
        offered(['status', '-n', other.slice(0, -1)]),
        offered(['why', 'secret/'], '/absent'),
      ]),
    ).toEqual([
      ['secret/db'],
      ['secret/queue'],
      ['deploy/web'],
      ['web'],
      [`secret/${other}/queue`],
      [other],
      [],
    ]);
  });
});
