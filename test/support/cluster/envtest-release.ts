// The official etcd, kube-apiserver and kubectl, for machines without a conda client.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';

export const ENVTEST_VERSION = 'v1.34.1';

// From envtest-releases.yaml in kubernetes-sigs/controller-tools.
const SHA512: Record<string, string> = {
  'darwin-amd64':
    'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
  'darwin-arm64':
    '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
  'linux-amd64':
    'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
  'linux-arm64':
    'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
};

export function envtestRelease() {
  const platform = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const sha512 = SHA512[platform];
  if (!sha512) throw new Error(`no envtest release is pinned for ${platform}`);
  const releases = 'https://github.com/kubernetes-sigs/controller-tools/releases/download';
  return {
    url: `${releases}/envtest-${ENVTEST_VERSION}/envtest-${ENVTEST_VERSION}-${platform}.tar.gz`,
    sha512,
  };
}

/** Unpacks the release into `prefix`/bin, which appears only once it is verified and complete. */
export async function installEnvtest(prefix: string, { url, sha512 } = envtestRelease()) {
  const response = await fetch(url, { signal: AbortSignal.timeout(300_000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const archive = Buffer.from(await response.arrayBuffer());
  if (createHash('sha512').update(archive).digest('hex') !== sha512) {
    throw new Error(`${url} does not match its pinned checksum`);
  }
  const partial = join(prefix, `partial-${process.pid}`);
  mkdirSync(partial, { recursive: true });
  execFileSync('tar', ['-xzf', '-', '-C', partial, '--strip-components=2'], { input: archive });
  renameSync(partial, join(prefix, 'bin'));
}
