import { InvalidArgumentError, Option as Flag } from 'commander';
import { resolveConfig } from '../config/resolve.ts';
import type { AuditOptions } from '../audit/audit.ts';
import { loadKubeconfig } from '../kube/config/kubeconfig.ts';
import { systemHost } from '../manager/setup.ts';
import type { InspectFlags } from './flags.ts';
import { showProgress } from './output.ts';

export interface AuditFlags extends InspectFlags {
  clusterContext?: [cluster: string, context: string][];
}

export function clusterContextFlag(): Flag {
  return new Flag(
    '--cluster-context <cluster=context>',
    'reach another cluster through this context of your kubeconfig; repeatable',
  ).argParser((text, earlier: AuditFlags['clusterContext']): AuditFlags['clusterContext'] => {
    const [, cluster, context] = /^([^=]+)=(.+)$/.exec(text) ?? [];
    if (!cluster || !context)
      throw new InvalidArgumentError('Write CLUSTER=CONTEXT, such as fleet-default/east=east');
    return [...(earlier ?? []), [cluster, context]];
  });
}

/** Fails at once on a context that the kubeconfig lacks. */
export function auditOptionsOf(flags: AuditFlags): AuditOptions {
  const { kubeconfig } = resolveConfig(flags, process.env);
  const contexts = (flags.clusterContext ?? []).map(([cluster, context]) => {
    const load = () => loadKubeconfig(kubeconfig, context);
    load();
    return [cluster, systemHost.createClient(load)] as const;
  });
  return {
    access: { contexts: new Map(contexts), connect: (config) => systemHost.createClient(() => config) },
    onProgress: (what, done, all) => showProgress(`${done} of ${all} ${what} checked`),
  };
}
