// For programs that listen on every interface, with no flag to change that.
import { networkInterfaces } from 'node:os';

export function hasOnlyLoopback() {
  return Object.values(networkInterfaces()).every((addresses) =>
    addresses?.every(({ internal }) => internal),
  );
}

/** The arguments with which `unshare` runs the command in a network namespace of its own. */
export function unshareArguments(command: string[]) {
  return ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command];
}
