// `rotate` as a user's script runs it, against apps that log in to a real database every second.
import { expect } from 'vitest';
import { eventually } from '../eventually.ts';
import { run } from '../program/processes.ts';
import { isolatedEnv, programPath } from '../program/program.ts';
import type { Database } from './database.ts';
import { outputOf } from './judge.ts';
import { POD_TIMEOUT, type RealNode } from './node.ts';

export interface Estate {
  node: RealNode;
  database: Database;
  namespace: string;
  /** The other namespaces whose apps have the password. */
  elsewhere?: string[];
  /** The command that writes a new password where it comes from. */
  writeCommand(password: string): string[];
}

/** Runs `gitops-resync rotate secret/db -n NAMESPACE FLAGS -- COMMAND`. */
export function rotate(
  { node, namespace, writeCommand }: Omit<Estate, 'database'>,
  password: string,
  flags: string[],
) {
  const args = ['rotate', 'secret/db', '-n', namespace, ...flags, '--', ...writeCommand(password)];
  const env = isolatedEnv({ KUBECONFIG: node.cluster.kubeconfig() });
  return run(process.execPath, [programPath(), ...args], { env, timeout: 240_000 });
}

/** Waits until each of these apps, and no other, has logged in with the password since this call. */
export function loggingIn(database: Database, apps: string[], password: string) {
  const logins = database.observe();
  return eventually(() => expect(logins.appsWith(password).sort()).toEqual(apps.toSorted()), POD_TIMEOUT);
}

/**
 * One `rotate --restart`, then at once the revocation. No login may fail, but those of the pods that are
 * `failing` already. Gives the new password.
 */
export async function expectSeamlessRotation(
  estate: Estate,
  apps: string[],
  old: string,
  { failing = [] as string[] } = {},
) {
  const { node, database, namespace, elsewhere = [] } = estate;
  const logins = database.observe();
  const fresh = await database.issue();
  const result = await rotate(estate, fresh, ['--restart', '--timeout=3m']);
  expect(result.code, outputOf(result)).toBe(0);
  await database.revoke(old);

  // An app that still had the old password would have tried it by the end of the second round.
  for (let round = 0; round < 2; round++) await loggingIn(database, apps, fresh);
  expect(
    logins.refused(namespace, ...elsewhere).filter((pod) => !failing.includes(pod)),
    outputOf(result),
  ).toEqual([]);
  for (const each of [namespace, ...elsewhere])
    expect(await node.holding(each, old), outputOf(result)).toEqual([]);
  for (const password of [old, fresh]) expect(outputOf(result)).not.toContain(password);
  return fresh;
}
