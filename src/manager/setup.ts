import type { Logger } from 'pino';
import { builtInAdapters } from '../../adapters/index.ts';
import type { Adapter, AdapterModule, Option, OptionValues } from '../adapter.ts';
import { Cache, type CacheOptions } from '../cache/cache.ts';
import type { ScopeConfig } from '../config/options.ts';
import type { ClientHooks, KubeClient } from '../kube/client.ts';
import { HttpClient } from '../kube/http-client.ts';
import type { ClusterAccess } from '../kube/informer/informer.ts';
import { loadKubeconfig, podNamespace } from '../kube/config/kubeconfig.ts';
import type { RestConfig } from '../kube/config/rest-config.ts';
import { type RolloutPolicy, selectedLabels, selectsClusters } from '../rollout/policy.ts';
import { readPolicies } from '../rollout/policy-schema.ts';
import { type Clock, systemClock } from '../runtime/clock.ts';
import { messageOf, SetupError } from '../runtime/errors.ts';
import { loadPlugins } from './plugins.ts';

/** What the program needs of the world outside it. A simulation supplies its own. */
export interface Host {
  clock: Clock;
  loadKubeconfig(file?: string, context?: string): RestConfig;
  createClient(load: () => RestConfig, hooks?: ClientHooks): KubeClient;
}

export const systemHost: Host = {
  clock: systemClock,
  loadKubeconfig,
  createClient: (load, hooks) => new HttpClient(load, systemClock, hooks),
};

const EXEC_TIMEOUT = 30_000;

/** Nobody is there to answer an exec plugin, or to end one that hangs. */
export const unattendedHost: Host = {
  ...systemHost,
  loadKubeconfig: (file, context) => ({ ...loadKubeconfig(file, context), execTimeout: EXEC_TIMEOUT }),
};

export interface Assembly {
  adapters: Adapter[];
  cache: Cache;
  rolloutPolicies: RolloutPolicy[];
  controllerNamespace: string;
  server: string;
  /** Another client of the local cluster, with hooks of its own. */
  connect(hooks: ClientHooks): KubeClient;
}

/** What a command brings along. */
export interface CommandAssembly extends Pick<CacheOptions, 'discovery'> {
  /** Its connection is open already. */
  client?: KubeClient;
  adapters?: Adapter[];
  /** The keys of the owners' labels that it selects by. */
  labels?: string[];
}

/** Turns the configuration into adapters, clients and caches. It makes no request. */
export async function assemble(
  host: Host,
  config: ScopeConfig & { dryRun: boolean },
  log: Logger,
  { onRelist, ...hooks }: ClientHooks & Pick<ClusterAccess, 'onRelist'>,
  forCommand: CommandAssembly = {},
): Promise<Assembly> {
  const adapters = forCommand.adapters ?? (await createAdapters(config));
  const load = () => host.loadKubeconfig(config.kubeconfig, config.context);
  const kubeconfig = load();
  const controllerNamespace = config.controllerNamespace ?? podNamespace() ?? kubeconfig.namespace;
  const connect = (ownHooks: ClientHooks) => host.createClient(load, ownHooks);
  const rolloutPolicies = readPolicies(config.policies);
  // A canary has passed only when its pods have run the change, so they are read even while their adapter is off.
  const followsChains = rolloutPolicies.length > 0 && !forCommand.adapters;
  const observed = followsChains ? switchedOffAdapters(config, adapters).filter(runsPods) : [];
  // A release can fail on a tracked workload that it renders, and is tried again when that has recovered.
  const knowsRenderers = followsChains || adapters.some(runsPods) || forCommand.adapters;
  const cache = new Cache({
    adapters,
    clock: host.clock,
    log,
    onRelist,
    dryRun: config.dryRun,
    namespaceAnnotations: config.namespaceAnnotations,
    selection: {
      labels: [...selectedLabels(rolloutPolicies), ...(forCommand.labels ?? [])],
      clusters: selectsClusters(rolloutPolicies),
      producers: followsChains,
      chains: knowsRenderers
        ? { observed, stampKeys: adapters.flatMap(({ stampKeys = [] }) => stampKeys) }
        : undefined,
    },
    client: forCommand.client ?? connect(hooks),
    discovery: forCommand.discovery,
    connect: (file) => ({
      client: host.createClient(() => host.loadKubeconfig(file), hooks),
      namespace: host.loadKubeconfig(file).namespace,
    }),
    scope: {
      namespaces: config.namespaces.length > 0 ? config.namespaces : undefined,
      excludeNamespaces: config.excludeNamespaces,
      namespaceSelector: config.namespaceSelector,
      controllerNamespace,
    },
  });
  const { origin } = kubeconfig.server;
  return { adapters, cache, rolloutPolicies, controllerNamespace, server: origin, connect };
}

export async function createAdapters(config: ScopeConfig): Promise<Adapter[]> {
  let adapters: Adapter[];
  try {
    const values = config as OptionValues<Record<string, Option>>;
    adapters = [
      ...builtInAdapters.flatMap((module) => module.create(values)),
      ...(await loadPlugins(config.plugin)),
    ];
  } catch (error) {
    throw new SetupError(messageOf(error));
  }
  if (!adapters.some(hasOwners))
    throw new SetupError('every adapter is switched off: switch on at least one');
  return adapters;
}

/** The built-in adapters of owners that are off, and whose names and kinds none of `on` has taken. */
export function switchedOffAdapters(config: ScopeConfig, on: Adapter[]): Adapter[] {
  const claimsOf = (adapter: Adapter) => [adapter.name, ...kindsOwnedBy(adapter)];
  const taken = new Set(on.flatMap(claimsOf));
  return builtInAdapters
    .flatMap((module) => switchedOn(module, config))
    .filter((adapter) => hasOwners(adapter) && !claimsOf(adapter).some((claim) => taken.has(claim)));
}

/** What a module makes once its switch, which is its first option, is on. Nothing if it has no switch. */
export function switchedOn(module: AdapterModule, config: ScopeConfig): Adapter[] {
  const [name = '', first] = Object.entries(module.options)[0] ?? [];
  const values = { ...config, [name]: true } as OptionValues<Record<string, Option>>;
  return first?.type === 'boolean' ? module.create(values) : [];
}

export function kindsOwnedBy({ owners }: Adapter): string[] {
  return owners.map(({ group, kind }) => `${group}/${kind}`);
}

export function hasOwners({ owners }: Adapter): boolean {
  return owners.length > 0;
}

function runsPods({ owners }: Adapter): boolean {
  return owners.some((kind) => 'isRolledOut' in kind);
}
