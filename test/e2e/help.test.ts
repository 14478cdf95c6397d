import { describe, expect, test } from 'vitest';
import { ALL_OPTIONS } from '../../src/config/options.ts';
import { flagOf } from '../../src/config/resolve.ts';
import { run } from '../support/program/processes.ts';
import { runProgram } from '../support/program/program.ts';

const COMMANDS = [
  'audit',
  'status',
  'why',
  'history',
  'graph',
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
    for (const flag of examples.join(' ').match(/(?<= )--?[\w-]+/g) ?? [])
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
});
