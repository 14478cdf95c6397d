import { pino } from 'pino';
import type { LabelSelector, Source } from '../adapter.ts';
import { sourceKindOf } from '../api/references.ts';
import { RESYNC_KIND, RESYNCS } from '../api/resync.ts';
import type { RunConfig } from '../config/options.ts';
import { resolveConfig } from '../config/resolve.ts';
import { podNamespace } from '../kube/config/kubeconfig.ts';
import type { KubeClient } from '../kube/client.ts';
import { Discovery } from '../kube/discovery.ts';
import { hasCode, unusable } from '../kube/errors.ts';
import { type ApiResource, CONFIG_MAPS, METADATA_LIST, pathOf } from '../kube/resources.ts';
import { assemble, type Host } from '../manager/setup.ts';
import { Inspector } from './inspector.ts';
import { NOT_INSTALLED } from './presence.ts';
import type { Named } from './target.ts';
import { adaptersFor } from './settings/adapters.ts';
import { settingsForAudit } from './settings/audit-settings.ts';
import { discoverSettings } from './settings/controller-settings.ts';

/** How long a server may be silent, in milliseconds. A very short `--timeout` is meant for the wait, and not for one request. */
const SILENCE = { shortest: 5000, longest: 25_000 };

/** The flags of a command in camelCase: these, and any of `run`. */
export interface ScopeFlags extends Record<string, unknown> {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: LabelSelector;
  /** In milliseconds; 0 is for ever. It also bounds a server that does not answer. */
  timeout?: number;
}

export interface OpenOptions {
  host: Host;
  flags: ScopeFlags;
  /** Named objects are in the context's namespace by default. */
  names: Named[];
  /** An audit reads all of the cluster, whatever the controller leaves out, and lists no Secret or ConfigMap. So does `sources`, but within the namespace that is asked about. */
  purpose?: 'audit' | 'sources';
  /** Read the owners of every namespace from the start, as for a chain that may lead anywhere. */
  everywhere?: boolean;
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

  const hooks = { silenceLimit: silenceLimitFor(flags.timeout) };
  const client = host.createClient(load, hooks);
  const discovery = new Discovery(client, host.clock);
  // Its first request serves every kind, and need not wait for the settings. The cache reports a failure.
  discovery.locate(RESYNC_KIND).catch(() => undefined);
  const asker = { client, clock: host.clock, flags, environment, own, home, namespace: asked[0] };
  const readSettings = () => (purpose ? settingsForAudit(asker) : discoverSettings(asker));
  const [settings, unrestricted] = await Promise.all([
    readSettings().catch((error: unknown) => Promise.reject(unusable(server.origin, error))),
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
    hooks,
    {
      client,
      discovery,
      adapters,
      labels: flags.selector?.matchExpressions?.map(({ key }) => key),
    },
  );
  const rules = { ...config, rolloutPolicies, controllerNamespace, switchedOff, certain };
  const inspector = new Inspector({
    ...{ cache, adapters, rules, namespace, notes, guessedNamespaces },
    ...{ presence, withheld, signal },
    readPresence: async () => (await readSettings()).presence,
    ...focusOf(options, config, asked),
  });
  await Promise.all([
    inspector.fill(),
    inspector.sources.learn(purpose ? [] : sourcesAmong(names, namespace)),
  ]);
  if (!inspector.installed && !purpose) notes.push(NOT_INSTALLED);
  return inspector;
}

export function silenceLimitFor(timeout: number | undefined): number {
  return Math.min(Math.max(timeout || Infinity, SILENCE.shortest), SILENCE.longest);
}

function focusOf({ purpose, flags, names, everywhere }: OpenOptions, config: RunConfig, asked: string[]) {
  if (purpose === 'audit') return { listsSources: false };
  // A plugin's owners and declared references can read a source from any namespace.
  const isWide = everywhere || flags.allNamespaces || config.allowCrossNamespace || config.plugin.length > 0;
  return {
    focus: isWide || asked.length === 0 ? undefined : asked,
    listsSources: names.length === 0 && !purpose,
  };
}

function sourcesAmong(names: Named[], implied: string | undefined): Source[] {
  return names.flatMap(({ kind: word, namespace = implied, name }) => {
    const kind = sourceKindOf(word);
    return kind && namespace ? { kind, namespace, name } : [];
  });
}

function namespaceAskedFor({ flags, names, defaultsToContext }: OpenOptions, home: string) {
  if (flags.allNamespaces) return undefined;
  const isImplied =
    names.length > 0 ? names.some(({ namespace }) => namespace === undefined) : defaultsToContext;
  return flags.namespace ?? (isImplied ? home : undefined);
}

/** False for a person whose rights are a Role in `namespace`. */
async function mayListEverywhere(client: KubeClient, namespace: string): Promise<boolean> {
  const mayList = (api: ApiResource, where = '') =>
    client.list(pathOf(api, where), { query: { limit: '1' }, accept: METADATA_LIST }).then(
      () => true,
      (error: unknown) => !hasCode(error, 403),
    );
  if (await mayList(RESYNCS)) return true;
  // Before the install, no role mentions records.
  return !(await mayList(RESYNCS, namespace)) && mayList(CONFIG_MAPS);
}
