import { type Command, InvalidArgumentError, Option as Flag } from 'commander';
import { pino } from 'pino';
import { builtInAdapters } from '../../adapters/index.ts';
import { type Adapter, type Option, type OptionValues, parseDuration } from '../adapter.ts';
import { Inspector, mayListEverywhere } from '../inspect/inspector.ts';
import { OWNER_ANNOTATIONS } from '../inspect/marks.ts';
import type { Named } from '../inspect/target.ts';
import { Client } from '../kube/client.ts';
import { contextNamespace, loadKubeconfig, podNamespace } from '../kube/kubeconfig.ts';
import { assemble, createAdapters } from './assemble.ts';
import { addFlags, resolveConfig } from './config.ts';
import { discover } from './discover.ts';
import { type RunConfig, RUN_OPTIONS } from './options.ts';
import { AS_PLUGIN } from './output.ts';
import { patiently } from './preflight.ts';

const SHOWN_IN_HELP = ['kubeconfig', 'context', 'controllerNamespace', 'leaseName'];

export interface InspectFlags extends Record<string, unknown> {
  namespace?: string;
  allNamespaces?: boolean;
  output: string;
}

/** Adds kubectl's `-n` and `-A`, and every flag of `run`, so that its arguments can be pasted. */
export function addInspectFlags(command: Command, alsoShown: string[] = []): Command {
  command
    .option('-n, --namespace <name>', 'the namespace to look at', parseNamespace)
    .option('-A, --all-namespaces', 'look at every namespace');
  return addFlags(command, (name) => [...SHOWN_IN_HELP, ...alsoShown].includes(name)).addHelpText(
    'after',
    '\nThe settings of a running controller are read from its Lease. Any flag of "gitops-resync run" overrides them.',
  );
}

/** In milliseconds; 0 is for ever. */
export function timeoutFlag(): Flag {
  return new Flag('--timeout <duration>', 'longest time to wait; 0 is for ever')
    .default(parseDuration('5m'), '5m')
    .argParser((text) => {
      const duration = parseDuration(text);
      if (duration === undefined) throw new InvalidArgumentError('Write a duration such as 30s or 5m');
      return duration;
    });
}

function parseNamespace(text: string): string {
  const { test, expected } = RUN_OPTIONS.controllerNamespace.pattern;
  if (!test.test(text)) throw new InvalidArgumentError(`Write ${expected}`);
  return text;
}

/** Reads the cluster as the controller would. Named objects are in the context's namespace by default. */
export async function inspect(flags: InspectFlags, names: Named[]): Promise<Inspector> {
  const own = resolveConfig(flags, process.env);
  const load = () => loadKubeconfig(own.kubeconfig, own.context);
  const kubeconfig = load();
  const context = contextNamespace(kubeconfig);
  const home = context === 'default' ? (podNamespace() ?? context) : context;
  const written = names.flatMap((named) => named.namespace ?? []);
  const implied = (names.length > 0 ? names.length > written.length : AS_PLUGIN) ? home : undefined;
  const namespace = flags.allNamespaces ? undefined : (flags.namespace ?? implied);

  const client = new Client(load);
  const { origin } = new URL(kubeconfig.getCurrentCluster()?.server ?? '');
  const asker = { client, flags, own, contextNamespace: home, namespace: written[0] ?? namespace };
  const { config, certain, notes } = await patiently(origin, () => discover(asker));

  const asked = [...written, ...(namespace ? [namespace] : [])];
  let read = config.namespaces.length > 0 ? [...new Set([...config.namespaces, ...asked])] : [];
  if (read.length === 0 && !flags.allNamespaces && !(await mayListEverywhere(client, asked[0] ?? home))) {
    read = [...new Set(asked.length > 0 ? asked : [home])];
    notes.push(`You may not list every namespace, so only ${read.join(', ')} was read.`);
  }

  const { adapters, switchedOff } = await everyAdapter(config);
  const scope = { ...config, namespaces: read, dryRun: true };
  const { caches, controllerNamespace } = await assemble(scope, pino({ enabled: false }), {}, adapters);
  const rules = { ...config, controllerNamespace, switchedOff, certain };
  const inspector = new Inspector({ caches, rules, namespace, notes });
  await inspector.fill();
  return inspector;
}

/** The adapters that are on, and those that are off, to tell what they would track. */
async function everyAdapter(config: RunConfig): Promise<{ adapters: Adapter[]; switchedOff: string[] }> {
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
  const adapters = [...on, ...off].map((adapter) => ({
    ...adapter,
    sourceMarks: [...(adapter.sourceMarks ?? []), ...OWNER_ANNOTATIONS],
  }));
  return { adapters, switchedOff: off.map(({ name }) => name) };
}
