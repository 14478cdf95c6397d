import { pino } from 'pino';
import { builtInAdapters } from '../../adapters/index.ts';
import type { Adapter, Option, OptionValues } from '../adapter.ts';
import type { RunConfig } from '../config/options.ts';
import { resolveConfig } from '../config/resolve.ts';
import { discover } from '../query/controller-settings.ts';
import { Inspector, mayListEverywhere } from '../query/inspector.ts';
import { OWNER_ANNOTATIONS } from '../query/marks.ts';
import { NOT_INSTALLED } from '../query/presence.ts';
import type { Named } from '../query/target.ts';
import { HttpClient } from '../kube/http-client.ts';
import { loadKubeconfig, podNamespace } from '../kube/config/kubeconfig.ts';
import { retryAtStart } from '../manager/preflight.ts';
import { assemble, createAdapters, systemHost } from '../manager/setup.ts';
import { systemClock } from '../runtime/clock.ts';
import type { InspectFlags } from './flags.ts';
import { favourSpeed } from './heap.ts';
import { AS_PLUGIN } from './output.ts';

/**
 * Reads the cluster as the controller would or, for an audit, all of it. Named objects are in the context's
 * namespace by default.
 */
export async function inspect(flags: InspectFlags, names: Named[], purpose?: 'audit'): Promise<Inspector> {
  favourSpeed('command');
  const own = resolveConfig(flags, process.env);
  const load = () => loadKubeconfig(own.kubeconfig, own.context);
  const kubeconfig = load();
  const context = kubeconfig.namespace;
  const home = context === 'default' ? (podNamespace() ?? context) : context;
  const written = names.flatMap((named) => named.namespace ?? []);
  const namespace = namespaceAskedFor(flags, names, home);

  const client = new HttpClient(load, systemClock);
  const { origin } = kubeconfig.server;
  const asker = {
    client,
    now: systemClock.now(),
    flags,
    own,
    contextNamespace: home,
    namespace: written[0] ?? namespace,
  };
  const discovered = await retryAtStart(systemClock, origin, () => discover(asker));
  const { certain, presence } = discovered;
  const config = purpose ? widenedForAudit(discovered.config, own) : discovered.config;
  const notes = purpose ? [] : discovered.notes;

  const asked = [...written, ...(namespace ? [namespace] : [])];
  let read = config.namespaces.length > 0 ? [...new Set([...config.namespaces, ...asked])] : [];
  const guessedNamespaces =
    read.length === 0 && !flags.allNamespaces && !(await mayListEverywhere(client, asked[0] ?? home));
  if (guessedNamespaces) {
    read = [...new Set(asked.length > 0 ? asked : [home])];
    notes.push(`You may not list every namespace, so only ${read.join(', ')} was read.`);
  }

  const { adapters, switchedOff } = await everyAdapter(config, purpose);
  const scope = { ...config, namespaces: read, dryRun: true };
  const { cache, controllerNamespace, rolloutPolicies } = await assemble(
    systemHost,
    scope,
    pino({ enabled: false }),
    {},
    { adapters, labels: flags.selector?.matchExpressions?.map(({ key }) => key) },
  );
  const rules = { ...config, rolloutPolicies, controllerNamespace, switchedOff, certain };
  const inspector = new Inspector({ cache, rules, namespace, notes, guessedNamespaces, presence });
  await inspector.fill();
  if (!inspector.installed && !purpose) notes.push(NOT_INSTALLED);
  return inspector;
}

function namespaceAskedFor(flags: InspectFlags, names: Named[], home: string): string | undefined {
  if (flags.allNamespaces) return undefined;
  const isImplied = names.length > 0 ? names.some(({ namespace }) => namespace === undefined) : AS_PLUGIN;
  return flags.namespace ?? (isImplied ? home : undefined);
}

/** What the controller leaves out can hold an old password too. Only the command's own `--namespaces` narrows it. */
function widenedForAudit(config: RunConfig, { namespaces }: RunConfig): RunConfig {
  const values = config as OptionValues<Record<string, Option>>;
  return builtInAdapters.reduce((all, module) => ({ ...all, ...module.forAudit?.(values) }), {
    ...config,
    namespaces,
  });
}

/** The adapters that are on, and those that are off, to tell what they would track. */
async function everyAdapter(
  config: RunConfig,
  purpose?: 'audit',
): Promise<{ adapters: Adapter[]; switchedOff: string[] }> {
  const on = await createAdapters(config);
  const kindsOf = ({ owners }: Adapter) => owners.map(({ group, kind }) => `${group}/${kind}`);
  const taken = new Set(on.flatMap((adapter) => [adapter.name, ...kindsOf(adapter)]));
  const off = builtInAdapters
    .flatMap((module) => {
      // A module's first option is its switch.
      const [name = '', first] = Object.entries(module.options)[0] ?? [];
      const values = { ...config, [name]: true } as OptionValues<Record<string, Option>>;
      return first?.type === 'boolean' ? module.create(values) : [];
    })
    .filter((adapter) => ![adapter.name, ...kindsOf(adapter)].some((name) => taken.has(name)));
  const adapters = [...on, ...off].map((adapter) => {
    const unsupported = (purpose ? [] : (adapter.unsupported ?? [])).filter(
      ({ group, kind }) => !taken.has(`${group}/${kind}`),
    );
    return {
      ...adapter,
      owners: [...adapter.owners, ...unsupported],
      optional: [...(adapter.optional ?? []), ...unsupported],
      sourceMarks: [...(adapter.sourceMarks ?? []), ...(adapter.stampKeys ?? []), ...OWNER_ANNOTATIONS],
    };
  });
  return { adapters, switchedOff: off.map(({ name }) => name) };
}
