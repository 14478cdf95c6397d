import type { Logger } from 'pino';
import { builtInAdapters } from '../../adapters/index.ts';
import type { Adapter, Option, OptionValues } from '../adapter.ts';
import { Caches } from '../engine/caches.ts';
import { Client, type ClientHooks } from '../kube/client.ts';
import { messageOf, SetupError } from '../kube/errors.ts';
import { contextNamespace, loadKubeconfig, podNamespace } from '../kube/kubeconfig.ts';
import type { ScopeConfig } from './options.ts';
import { loadPlugins } from './plugins.ts';

export interface Assembly {
  adapters: Adapter[];
  caches: Caches;
  controllerNamespace: string;
  server: string;
  /** Another client of the local cluster, with hooks of its own. */
  connect(hooks: ClientHooks): Client;
}

/** Turns the configuration into adapters, clients and caches. It makes no request. */
export async function assemble(
  config: ScopeConfig & { dryRun: boolean },
  log: Logger,
  hooks: ClientHooks,
  given?: Adapter[],
): Promise<Assembly> {
  const adapters = given ?? (await createAdapters(config));
  const load = () => loadKubeconfig(config.kubeconfig, config.context);
  const kubeconfig = load();
  const controllerNamespace = config.controllerNamespace ?? podNamespace() ?? contextNamespace(kubeconfig);
  const connect = (ownHooks: ClientHooks) => new Client(load, ownHooks);
  const caches = new Caches({
    adapters,
    log,
    dryRun: config.dryRun,
    client: connect(hooks),
    connect: (file) => ({
      client: new Client(() => loadKubeconfig(file), hooks),
      namespace: contextNamespace(loadKubeconfig(file)),
    }),
    scope: {
      namespaces: config.namespaces.length > 0 ? config.namespaces : undefined,
      excludeNamespaces: config.excludeNamespaces,
      namespaceSelector: config.namespaceSelector,
      controllerNamespace,
    },
  });
  const { origin } = new URL(kubeconfig.getCurrentCluster()?.server ?? '');
  return { adapters, caches, controllerNamespace, server: origin, connect };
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
  if (adapters.length === 0) throw new SetupError('every adapter is switched off: switch on at least one');
  return adapters;
}
