import type { Inspector } from '../inspect/inspector.ts';
import { openInspector, type OpenOptions } from '../inspect/open.ts';
import type { Named } from '../inspect/target.ts';
import { systemHost } from '../manager/setup.ts';
import type { InspectFlags } from './flags.ts';
import { AS_PLUGIN } from './output.ts';

/** Opens the cluster of this process's kubeconfig. */
export function inspect(flags: InspectFlags, names: Named[], purpose?: 'audit'): Promise<Inspector> {
  return inspectWith({ flags, names, purpose, everywhere: Boolean(flags.wait ?? flags.stale) });
}

export function inspectWith(options: Omit<OpenOptions, 'host'>): Promise<Inspector> {
  return openInspector({
    host: systemHost,
    environment: process.env,
    defaultsToContext: AS_PLUGIN,
    ...options,
  });
}
