import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { z } from 'zod';
import type { Clock } from '../../runtime/clock.ts';
import { SetupError } from '../../runtime/errors.ts';
import type { ExecConfig } from './rest-config.ts';

const answerSchema = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

export interface ExecCredential {
  token: string | undefined;
  cert: string | undefined;
  key: string | undefined;
  expiresAt: number;
  /** The server has refused it. */
  discard: () => void;
}

export interface ExecCall {
  exec: ExecConfig;
  /** `spec.cluster` of an ExecCredential. */
  cluster: object;
  timeout: number | undefined;
}

/** For the whole process, as a command has several clients, and a person should sign in once. */
const credentials = new Map<string, { pending: Promise<ExecCredential>; expiresAt: number }>();

/** Runs the plugin, unless what it last gave has neither expired nor been discarded. */
export function execCredential(call: ExecCall, clock: Clock): Promise<ExecCredential> {
  const id = JSON.stringify(call);
  const known = credentials.get(id);
  if (known && clock.now() < known.expiresAt) return known.pending;
  const discard = () => void (entry.expiresAt = 0);
  const pending = run(call, clock).then((status): ExecCredential => {
    entry.expiresAt = Date.parse(status.expirationTimestamp ?? '') || Infinity;
    return {
      token: status.token || undefined,
      cert: status.clientCertificateData || undefined,
      key: status.clientKeyData || undefined,
      expiresAt: entry.expiresAt,
      discard,
    };
  });
  const entry = { pending, expiresAt: Infinity };
  pending.catch(discard);
  credentials.set(id, entry);
  return pending;
}

async function run({ exec, cluster, timeout }: ExecCall, clock: Clock) {
  const failure = (what: string) => new SetupError(`the kubeconfig's exec program ${exec.command} ${what}`);
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  if (exec.interactiveMode === 'Always' && !interactive) {
    throw failure('has interactiveMode Always, and there is no terminal: use one, or other credentials');
  }
  const spec = { ...(exec.provideClusterInfo && { cluster }), interactive };
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? ''])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec }),
  };
  const child = spawn(exec.command, exec.args ?? [], {
    env,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const cancelTimer = timeout
    ? clock.setTimer(timeout, () => {
        child.kill('SIGKILL');
        child.stdout.destroy(failure(`did not finish in ${timeout / 1000}s: make it work without a person`));
      })
    : undefined;
  const [output] = await Promise.all([text(child.stdout), once(child, 'exit')])
    .catch((error: NodeJS.ErrnoException) => {
      if (error instanceof SetupError) throw error;
      if (error.code === 'ENOENT') throw failure(`was not found: ${exec.installHint || 'install it'}`);
      throw failure(`cannot be run (${error.code}): check its permissions`);
    })
    .finally(cancelTimer);
  if (child.exitCode !== 0) {
    throw failure(`failed (${child.signalCode ?? `exit code ${child.exitCode}`}): see its own message`);
  }
  try {
    return answerSchema.parse(JSON.parse(output)).status;
  } catch {
    // Its output can be a token, and a parser's message quotes it.
    throw failure('printed no ExecCredential with a token or a certificate: try it with kubectl');
  }
}
