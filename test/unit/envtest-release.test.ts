import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { installEnvtest } from '../support/cluster/envtest-release.ts';
import { cleanUp, temporaryFolder } from '../support/program/processes.ts';

function release() {
  const folder = temporaryFolder('release');
  mkdirSync(join(folder, 'controller-tools/envtest'), { recursive: true });
  writeFileSync(join(folder, 'controller-tools/envtest/etcd'), '');
  const archive = execFileSync('tar', ['-czf', '-', '-C', folder, 'controller-tools']);
  const url = `data:application/gzip;base64,${archive.toString('base64')}`;
  return { url, sha512: createHash('sha512').update(archive).digest('hex') };
}

afterAll(cleanUp);

describe('installing an envtest release', () => {
  test('puts its programs into bin', async () => {
    const prefix = temporaryFolder('envtest');
    await installEnvtest(prefix, release());
    expect(readdirSync(join(prefix, 'bin'))).toEqual(['etcd']);
  });

  test('unpacks nothing when the checksum differs', async () => {
    const prefix = temporaryFolder('envtest');
    await expect(installEnvtest(prefix, { ...release(), sha512: '0' })).rejects.toThrow('pinned checksum');
    expect(readdirSync(prefix)).toEqual([]);
  });
});
