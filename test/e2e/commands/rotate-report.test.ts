// The file that `rotate --report` writes. The demo's test reads that of a whole rotation.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, workload } from '../../support/cluster/workloads.ts';
import { commandsOf } from '../../support/program/commands.ts';
import { temporaryFolder } from '../../support/program/processes.ts';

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
    return { rotate, folder: temporaryFolder('report') };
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
