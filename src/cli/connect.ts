import { openInspector } from '../inspect/open.ts';
import { systemHost } from '../manager/setup.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { Named } from '../inspect/target.ts';
import type { InspectFlags } from './flags.ts';
import { AS_PLUGIN } from './output.ts';

/** Opens the cluster of this process's kubeconfig. */
export function inspect(flags: InspectFlags, names: Named[], purpose?: 'audit'): Promise<Inspector> {
  const environment = process.env;
  return openInspector({
    host: systemHost,
    flags,
    names,
    purpose,
    everywhere: Boolean(flags.wait ?? flags.stale),
    environment,
    defaultsToContext: AS_PLUGIN,
  });
}
