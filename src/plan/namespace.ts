// What the annotations of a Namespace mean for the owners that deploy to it.
import type { Description, Resource, View } from '../adapter.ts';
import { type OwnerSettings, readSettings } from '../api/annotations.ts';

export interface NamespaceSettings {
  hold?: string;
  enabled?: string;
}

export interface TrackingView extends View {
  /** Of the cluster that the controller runs in. */
  namespace(name: string): NamespaceSettings | undefined;
}

export interface Inherited extends Pick<OwnerSettings, 'hold' | 'enabled' | 'warnings'> {
  /** `Namespace NAME`. */
  from: string;
}

export function inheritedBy(
  owner: Resource,
  deploysTo: Description['deploysTo'],
  view: TrackingView,
): Inherited | undefined {
  const { namespace = owner.namespace, elsewhere } = deploysTo ?? {};
  const written = (elsewhere ? undefined : view.namespace(namespace)) ?? {};
  if (written.hold === undefined && written.enabled === undefined) return undefined;
  const annotations = {
    ...(written.hold !== undefined && { hold: written.hold }),
    ...(written.enabled !== undefined && { enabled: written.enabled }),
  };
  const { hold, enabled, warnings } = readSettings(annotations, namespace);
  const from = `Namespace ${namespace}`;
  return { from, hold, enabled, warnings: warnings.map((warning) => `On ${from}, ${warning}`) };
}
