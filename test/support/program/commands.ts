// The commands that read a cluster, as a person runs them.
import type { Connection, Manifest } from '../cluster/api.ts';
import type { Cluster, Grant } from '../cluster/cluster.ts';
import { cluster as sharedCluster } from '../cluster/shared-cluster.ts';
import { runProgram } from './program.ts';

export interface Caller {
  /** Default: the shared one. */
  cluster?: Cluster;
  /** Default: the administrator. */
  user?: Connection;
  /** The namespace of the kubeconfig's context. */
  namespace: string;
  /** Added to every command. */
  flags?: string[];
}

/** Gives a function that runs one command: `{ code, stdout, stderr, json }`. */
export function commandsOf({ cluster = sharedCluster, user, namespace, flags = [] }: Caller) {
  const env = { KUBECONFIG: cluster.kubeconfig(user, namespace) };
  return async (command: string, ...args: string[]) => {
    const result = await runProgram([command, ...flags, ...args], env);
    return { ...result, json: result.stdout.startsWith('{') ? JSON.parse(result.stdout) : undefined };
  };
}

export type Commands = ReturnType<typeof commandsOf>;

/** `KIND/NAME`. */
export function argumentFor({ kind, metadata }: Manifest) {
  return `${kind.toLowerCase()}/${metadata.name}`;
}

export function rule(group: string, resources: string[], verbs = ['list', 'watch']): Grant['rules'][number] {
  return { apiGroups: [group], resources, verbs };
}

/** The rows of `audit -o json`, as `{ 'Kind/name': 'Verdict/Reason' }`. */
export function verdictsOf({ json, stderr }: Awaited<ReturnType<Commands>>): Record<string, string> {
  if (!json) throw new Error(stderr);
  return Object.fromEntries(
    json.owners.map(({ kind, name, verdict, reason }) => [`${kind}/${name}`, `${verdict}/${reason}`]),
  );
}
