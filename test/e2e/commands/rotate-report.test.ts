// The file that `rotate --report` writes. The demo's test reads that of a whole rotation.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, workload } from '../../support/cluster/workloads.ts';
import { commandsOf } from '../../support/program/commands.ts';
import { Process, temporaryFolder } from '../../support/program/processes.ts';
import { isolatedEnv, programPath } from '../../support/program/program.ts';

describe.concurrent('rotate --report', () => {
  async function setUp() {
    const namespace = await cluster.namespace();
    const source = await api.create(secret(namespace, 'db', { password: 'correct-horse' }));
    await api.create(workload(DEPLOYMENT, namespace, 'web', { reads: [envFrom(source)], annotations: {} }));
    const commands = commandsOf({ namespace, flags: ['--namespaces', namespace] });
    const rotate = (file: string, script: string) =>
      commands(
        'rotate',
        'secret/db',
        '--report',
        file,
        '--timeout',
        '1s',
        '--',
        process.execPath,
        '-e',
        script,
      );
    return { namespace, rotate, folder: temporaryFolder('report') };
  }

  test('replaces an earlier report, also when there is no all-clear', async () => {
    const { rotate, folder } = await setUp();
    const file = join(folder, 'report.html');
    writeFileSync(file, 'earlier '.repeat(10_000));
    expect((await rotate(file, '')).code).toBe(3);
    expect(readFileSync(file, 'utf8')).toMatch(/^<!doctype[^]*<h1>Nothing changed[^]*<\/html>\n$/);
  });

  test('runs no command if the file cannot be written, and leaves no empty file if the command fails', async () => {
    const { rotate, folder } = await setUp();
    const refused = await rotate(join(folder, 'absent/report.html'), 'console.log("ran")');
    expect(refused).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('cannot write the report'),
    });
    const file = join(folder, 'report.html');
    expect([(await rotate(file, 'process.exit(7)')).code, existsSync(file)]).toEqual([1, false]);
  });

  test('is written after Ctrl-C on a terminal, where the live view has a signal handler of its own', async () => {
    const { namespace, folder } = await setUp();
    const line = `stty rows 24 cols 80; echo $$; exec '${process.execPath}' '${programPath()}' rotate secret/db --namespaces ${namespace} --report report.html`;
    const env = isolatedEnv({ KUBECONFIG: cluster.kubeconfig(undefined, namespace) });
    const terminal = new Process('script', ['-qec', line, '/dev/null'], { env, cwd: folder });
    await terminal.waitFor(() =>
      terminal.stdout.some((text) => text.includes('Still blocks the revocation')),
    );
    process.kill(Number(terminal.stdout[0]), 'SIGINT');
    expect((await terminal.exited).code).toBe(130);
    expect(terminal.stdout.join(' ')).toContain('The rotation was interrupted');
    expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('<h1>The rotation was interrupted');
  });

  test('prints the outcome although the folder has gone meanwhile', async () => {
    const { rotate, folder } = await setUp();
    const inner = join(folder, 'inner');
    mkdirSync(inner);
    expect(await rotate(join(inner, 'report.html'), `fs.rmdirSync(${JSON.stringify(inner)})`)).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('Nothing changed'),
      stderr: expect.stringContaining('cannot write the report'),
    });
  });
});
