import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { AuditOptions } from '../audit/audit.ts';
import { resolveConfig } from '../config/resolve.ts';
import { loadKubeconfig } from '../kube/config/kubeconfig.ts';
import { systemHost } from '../manager/setup.ts';
import { SetupError } from '../runtime/errors.ts';
import { LARGEST_VALUE, readingsOf } from '../search/old-value.ts';
import type { EvidenceFlags } from './audit-flags.ts';
import type { ClusterFlags } from './flags.ts';
import { showProgress } from './output.ts';

/** Fails at once on a context that the kubeconfig lacks. */
export function auditOptionsOf(flags: ClusterFlags & Partial<EvidenceFlags>): AuditOptions {
  const { kubeconfig } = resolveConfig(flags, process.env);
  const contexts = (flags.clusterContext ?? []).map(([cluster, context]) => {
    const load = () => loadKubeconfig(kubeconfig, context);
    load();
    return [cluster, systemHost.createClient(load)] as const;
  });
  const { since, key: keys, clusters, copiesDiffer } = flags;
  return {
    access: { contexts: new Map(contexts), connect: (config) => systemHost.createClient(() => config) },
    ...{ since, keys, clusters, copiesDiffer, onProgress: showProgress },
  };
}

/** No message repeats the argument, since someone may have given the value itself. */
export async function readOldValues({ oldValue: file }: EvidenceFlags): Promise<Buffer[] | undefined> {
  if (file === undefined) return undefined;
  if (file === '-' && process.stdin.isTTY)
    throw new SetupError('--old-value - would show the value as you type it: pipe it in, or name a file');
  const stream = file === '-' ? process.stdin : createReadStream(file);
  const bytes = await buffer(atMost(stream, LARGEST_VALUE)).catch(({ code }: NodeJS.ErrnoException) => {
    throw new SetupError(
      `cannot read the file of --old-value (${code}): it takes a file's name or -, and never the value`,
    );
  });
  return readingsOf(bytes, file === '-' ? 'standard input' : 'that file');
}

async function* atMost(stream: AsyncIterable<Buffer>, limit: number): AsyncIterable<Buffer> {
  let size = 0;
  for await (const chunk of stream) {
    yield chunk;
    if ((size += chunk.length) > limit) return;
  }
}
