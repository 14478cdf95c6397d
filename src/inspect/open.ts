import { pino } from 'pino';
import type { LabelSelector } from '../adapter.ts';
import { resolveConfig } from '../config/resolve.ts';
import { podNamespace } from '../kube/config/kubeconfig.ts';
import { retryAtStart } from '../manager/preflight.ts';
import { assemble, type Host } from '../manager/setup.ts';
import { Inspector, mayListEverywhere } from './inspector.ts';
import { NOT_INSTALLED } from './presence.ts';
import type { Named } from './target.ts';
import { adaptersFor } from './adapters.ts';
import { settingsForAudit } from './audit-settings.ts';
import { discoverSettings } from './controller-settings.ts';

/** The flags of a command in camelCase: these, and any of `run`. */
export interface ScopeFlags extends Record<string, unknown> {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: LabelSelector;
}

export interface OpenOptions {
  host: Host;
  flags: ScopeFlags;
  /** Named objects are in the context's namespace by default. */
  names: Named[];
  /** An audit reads all of the cluster, whatever the controller leaves out, and lists no Secret or ConfigMap. */
  purpose?: 'audit';
  /** The `GITOPS_RESYNC_` variables. */
  environment?: Record<string, string | undefined>;
  /** Without names and flags, look at the context's namespace as kubectl does, and not at all. */
  defaultsToContext?: boolean;
  /** Ends the watches, and any wait of the inspector. */
  signal?: AbortSignal;
}

/** Reads the cluster as the controller would, and goes on watching it. */
export async function openInspector(options: OpenOptions): Promise<Inspector> {
  const { host, flags, names, purpose, environment = {}, signal } = options;
  const own = resolveConfig(flags, environment);
  const load = () => host.loadKubeconfig(own.kubeconfig, own.context);
  const { namespace: context, server } = load();
  const home = context === 'default' ? (podNamespace() ?? context) : context;
  const written = names.flatMap((named) => named.namespace ?? []);
  const namespace = namespaceAskedFor(options, home);
  const asked = [...written, ...(namespace ? [namespace] : [])];

  const client = host.createClient(load);
  const asker = { client, now: host.clock.now(), flags, environment, own, home, namespace: asked[0] };
  const [settings, unrestricted] = await Promise.all([
    retryAtStart(host.clock, server.origin, () =>
      purpose ? settingsForAudit(asker) : discoverSettings(asker),
    ),
    flags.allNamespaces || own.namespaces.length > 0 || mayListEverywhere(client, asked[0] ?? home),
  ]);
  const { config, certain, presence, notes, withheld } = settings;

  let read = config.namespaces.length > 0 ? [...new Set([...config.namespaces, ...asked])] : [];
  const guessedNamespaces = read.length === 0 && !unrestricted;
  if (guessedNamespaces) {
    read = [...new Set(asked.length > 0 ? asked : [home])];
    notes.push(`You may not list every namespace, so only ${read.join(', ')} was read.`);
  }

  const { adapters, switchedOff } = await adaptersFor(config, purpose);
  const { cache, controllerNamespace, rolloutPolicies } = await assemble(
    host,
    { ...config, namespaces: read, dryRun: true },
    pino({ enabled: false }),
    {},
    {
      client,
      adapters,
      labels: flags.selector?.matchExpressions?.map(({ key }) => key),
      withoutSources: purpose === 'audit',
    },
  );
  const rules = { ...config, rolloutPolicies, controllerNamespace, switchedOff, certain };
  const inspector = new Inspector({
    ...{ cache, adapters, rules, namespace, notes, guessedNamespaces },
    ...{ presence, withheld, signal },
  });
  await inspector.fill();
  if (!inspector.installed && !purpose) notes.push(NOT_INSTALLED);
  return inspector;
}

function namespaceAskedFor({ flags, names, defaultsToContext }: OpenOptions, home: string) {
  if (flags.allNamespaces) return undefined;
  const isImplied =
    names.length > 0 ? names.some(({ namespace }) => namespace === undefined) : defaultsToContext;
  return flags.namespace ?? (isImplied ? home : undefined);
}
