import { flagOf, RUN_OPTIONS, type RunConfig } from '../../config/options.ts';
import { inherit, isSet } from '../../config/published.ts';
import { configFileOf, resolveConfig } from '../../config/resolve.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf } from '../../runtime/errors.ts';
import { abridged } from '../../runtime/abridged.ts';
import { findInstances, type Instance } from './instances.ts';
import type { Presence } from '../presence.ts';

/** Where the chart's instructions install it. */
export const USUAL_NAMESPACE = 'gitops-resync';

export interface Settings {
  config: RunConfig;
  /** The settings are the controller's own, or those of a config file. */
  certain: boolean;
  notes: string[];
  presence: Presence;
  /** The controller's flags that this command lacks and cannot take from a Lease, such as `--plugin`. */
  withheld: string[];
}

export interface Asker {
  client: KubeClient;
  clock: Clock;
  flags: Record<string, unknown>;
  environment: Record<string, string | undefined>;
  /** From the flags, the variables and the file alone. */
  own: RunConfig;
  /** The namespace of the context. */
  home: string;
  /** The namespace that the question is about, if there is one. */
  namespace?: string;
}

/** Lays the command's own settings over those that a controller has published in the first of `places` that may be listed. */
export async function discoverSettings(asker: Asker, places = placesOf(asker)): Promise<Settings> {
  const { client, flags, environment, own } = asker;
  const [instance, ...rivals] = narrow(await findInstances(client, places, asker.clock), asker);
  // A config file is complete: what it leaves out has its default.
  const fromFile = Boolean(configFileOf(flags, environment));
  const alone = (note: string): Settings => ({
    ...{ config: own, certain: fromFile, notes: fromFile ? [] : [note], withheld: [] },
    presence: instance ? presenceOf(instance) : { state: 'Unknown' },
  });
  if (!instance) {
    return alone(
      "No controller's Lease can be read, so owners without a record are judged by this command's flags. Pass the controller's --config, or --controller-namespace.",
    );
  }
  if (rivals.length > 0) {
    return alone(
      `There are several controllers (${abridged([instance, ...rivals].map(nameOf))}), so owners without a record are judged by this command's flags. Choose one with --controller-namespace or --lease-name.`,
    );
  }
  try {
    const settings = fromFile ? own : resolveConfig(flags, environment, inherit(instance));
    const config = { ...settings, controllerNamespace: instance.namespace };
    const withheld = withheldBy(instance, config);
    const presence = presenceOf(instance);
    return { config, certain: true, notes: notesOn(presence, withheld), presence, withheld };
  } catch (error) {
    return alone(`The settings on Lease ${nameOf(instance)} are not used: ${messageOf(error)}.`);
  }
}

function nameOf({ namespace, name }: Instance): string {
  return `${namespace}/${name}`;
}

function presenceOf(instance: Instance): Presence {
  if (instance.running) return { state: 'Running' };
  return {
    state: 'Stopped',
    note: `The controller is not running: nobody renews Lease ${nameOf(instance)}.`,
  };
}

function narrow(instances: Instance[], { flags, own, namespace }: Asker): Instance[] {
  const named = flags.leaseName !== undefined || own.leaseName !== RUN_OPTIONS.leaseName.default;
  const prefer = (all: Instance[], test: (instance: Instance) => boolean) =>
    all.some(test) ? all.filter(test) : all;
  const candidates = instances.filter(({ name }) => !named || name === own.leaseName);
  return prefer(
    prefer(candidates, ({ running }) => running),
    ({ values: { namespaces } }) =>
      !namespace || !Array.isArray(namespaces) || namespaces.includes(namespace),
  );
}

function placesOf({ own, home }: Asker): string[] {
  return own.controllerNamespace ? [own.controllerNamespace] : ['', USUAL_NAMESPACE, home];
}

function withheldBy({ withheld }: Instance, config: Record<string, unknown>): string[] {
  return withheld.filter((name) => !isSet(config[name])).map((name) => `--${flagOf(name)}`);
}

function notesOn({ note }: Presence, withheld: string[]): string[] {
  return [
    note,
    withheld.length > 0 &&
      `The controller also has ${abridged(withheld)}, which a command cannot take over. Pass your own for a full answer.`,
  ].filter((text) => typeof text === 'string');
}
