// What a real node needs of the machine.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { findBinary } from '../cluster/binaries.ts';
import { testTool } from '../program/test-tools.ts';
import { canIsolate, IS_ROOT } from './isolated-pool.ts';

const KUBERNETES = ['kubelet', 'kube-controller-manager', 'kube-scheduler', 'kubectl', 'helm'];
const TOOLS = ['runtime/usr/bin/containerd', 'busybox', 'postgresql/bin/postgres', 'nodejs-24/bin/node'];

/** Each need that this machine does not meet, with its remedy. */
function unmetNeeds() {
  const binaries = KUBERNETES.filter((name) => !findBinary(name));
  const tools = TOOLS.filter((name) => !existsSync(testTool(name))).map((name) => `.cache/tools/${name}`);
  if (spawnSync('buildah', ['--version']).status !== 0) tools.push('buildah');
  return [
    !IS_ROOT && 'root, to map the user ids of containers',
    !canIsolate() && 'Linux with user namespaces allowed, and `unshare`, `setpriv` and `ip` on the PATH',
    binaries.length > 0 && `${binaries.join(', ')} (install micromamba, or add them to the PATH)`,
    tools.length > 0 && `${tools.join(', ')} (run scripts/install-test-tools.sh as root on Debian or Ubuntu)`,
  ].filter((need) => need !== false);
}

/** Says what is missing; in CI that is an error. */
export function lacksNode() {
  const needs = unmetNeeds();
  if (needs.length === 0) return false;
  const advice = `The tests on a real node need:\n${needs.map((need) => `- ${need}`).join('\n')}`;
  if (process.env.CI) throw new Error(advice);
  process.stderr.write(`SKIPPED. ${advice}\n`);
  return true;
}
