// The settings of an audit. Tenants can write Leases, so a Lease may add to what is read, and never take from it.
import { builtInAdapters } from '../../../adapters/index.ts';
import type { Option, OptionValues } from '../../adapter.ts';
import { ADAPTER_OPTIONS, flagOf, type RunConfig } from '../../config/options.ts';
import { hasOwners, switchedOn } from '../../manager/setup.ts';
import { adaptersFor } from './adapters.ts';
import { type Asker, discoverSettings, type Settings, USUAL_NAMESPACE } from './controller-settings.ts';

/** An adapter's text option names a place, such as the cluster that is the local one. A Lease is no proof of that. */
const PLACES = Object.keys(ADAPTER_OPTIONS).filter((name) => ADAPTER_OPTIONS[name]?.type === 'string');

/** Any Lease may set the pace of `rotate`, since no verdict rests on that. */
export async function settingsForAudit(asker: Asker): Promise<Settings> {
  const trusted = await trustedSettings(asker);
  if (trusted.presence.state !== 'Unknown' || asker.own.controllerNamespace) return trusted;
  const { config, presence, certain, notes } = await discoverSettings(asker);
  const { policies, hold, namespaceAnnotations } = config;
  const isAmbiguous = presence.state !== 'Unknown' && !certain;
  return {
    ...trusted,
    config: { ...trusted.config, policies, hold, namespaceAnnotations },
    notes: [...trusted.notes, ...(isAmbiguous ? notes : [])],
    presence,
  };
}

async function trustedSettings(asker: Asker): Promise<Settings> {
  const { own } = asker;
  const found = await discoverSettings(asker, [own.controllerNamespace ?? USUAL_NAMESPACE]);
  const [mine, theirs] = [own, found.config] as Record<string, unknown>[];
  const disputed = PLACES.filter((name) => mine?.[name] !== theirs?.[name]);
  const kept = Object.fromEntries([...disputed, ...readOnlyOptions(own)].map((name) => [name, mine?.[name]]));
  const config = widened({ ...found.config, ...kept, namespaces: own.namespaces });
  if (found.config !== own && !(await keepsEveryAdapter(config, widened(own)))) {
    const note = "The settings on the controller's Lease are not used, as they would replace an adapter.";
    return { ...found, config: widened(own), certain: false, notes: [note] };
  }
  const notes = disputed.map(
    (name) =>
      `The controller runs with --${flagOf(name)} ${String(theirs?.[name])}, which an audit does not take from a Lease. Pass it if it is right.`,
  );
  return { ...found, config, notes };
}

/** The options of the modules for producers and copiers. Their switches decide what an audit follows. */
function readOnlyOptions(own: RunConfig): string[] {
  return builtInAdapters.flatMap((module) => {
    const adapters = switchedOn(module, own);
    return adapters.length > 0 && !adapters.some(hasOwners) ? Object.keys(module.options) : [];
  });
}

/** What the controller leaves out can hold an old password too. */
function widened(config: RunConfig): RunConfig {
  const values = config as OptionValues<Record<string, Option>>;
  return builtInAdapters.reduce((all, module) => ({ ...all, ...module.forAudit?.(values) }), config);
}

async function keepsEveryAdapter(config: RunConfig, own: RunConfig): Promise<boolean> {
  const signaturesOf = async (settings: RunConfig) =>
    (await adaptersFor(settings, 'audit')).adapters.map(({ name, owners }) =>
      [name, ...owners.map((type) => `${type.group}/${type.kind}/${'evidence' in type}`)].join(),
    );
  const needed = await signaturesOf(own);
  const loaded = await signaturesOf(config).catch((): string[] => []);
  return needed.every((signature) => loaded.includes(signature));
}
