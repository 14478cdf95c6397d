// Keeps the kubelet and containerd from changing the machine that runs the tests.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { hasOnlyLoopback } from '../cluster/private-network.ts';

/** The kubelet, containerd and the CNI plugins write to these, whatever they are told. */
const FIXED_FOLDERS = ['/run', '/var/log', '/var/lib/cni', '/var/lib/kubelet'];

const mount = (...args: string[]) => execFileSync('mount', args);

function assertIsolated() {
  const mapsAllUsers = readFileSync('/proc/self/uid_map', 'utf8').includes('4294967295');
  if (process.env.ISOLATED_WORKER && !mapsAllUsers && process.ppid === 1 && hasOnlyLoopback()) return;
  throw new Error('A node starts only in a test file of the project `node` or `conformance`.');
}

let isContained = false;

/** The mounts are private to this test file, and go with it. */
export function contain() {
  if (isContained) return;
  assertIsolated();
  mount('--make-rprivate', '/');
  for (const folder of FIXED_FOLDERS) {
    mkdirSync(folder, { recursive: true });
    mount('--types=tmpfs', 'tmpfs', folder);
  }
  // The kubelet sets kernel.panic and vm.overcommit_memory. Only the network's settings are the namespace's own.
  for (const name of readdirSync('/proc/sys').filter((each) => each !== 'net')) {
    mount('--rbind', `/proc/sys/${name}`, `/proc/sys/${name}`);
    mount('--options=remount,bind,ro', `/proc/sys/${name}`);
  }
  for (const line of readFileSync('/proc/self/mounts', 'utf8').split('\n')) {
    const [, folder, type] = line.split(' ');
    if (type?.startsWith('cgroup')) mount('--options=remount,bind,ro', folder);
  }
  // Volumes reach containers by propagation.
  mount('--make-rshared', '/');
  isContained = true;
}
