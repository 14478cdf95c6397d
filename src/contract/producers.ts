// Producers write sources from outside the cluster, and copiers duplicate sources inside it.
import type { Explanation } from './explanation.ts';
import type { Kind, LabelSelector, Resource, Source, View } from './objects.ts';

/** An entry at a provider, such as a path in Vault. */
export interface ProviderKey {
  /** For people, as in "ClusterSecretStore vault". */
  store: string;
  /** Equal for stores that ask the same provider. It is compared, and never shown or stored. */
  provider: string;
  /** Absent if the producer searches the provider. `finds` then tells which keys the search may return. */
  key?: string;
  finds?: (key: string) => boolean;
  /** One field of the entry. Without it, every field. */
  property?: string;
  /** The key of the source that holds exactly these bytes, if one does. */
  verbatimIn?: string;
  /** Each field becomes the key of the same name, byte for byte. */
  spread?: boolean;
  /** The producer asks for a fixed version, so it never follows a rotation. */
  pinned?: boolean;
}

/** Whether a change at the provider can concern both. */
export function sharesProviderKey(a: ProviderKey, b: ProviderKey): boolean {
  if (a.provider !== b.provider) return false;
  if (a.key === undefined) return b.key === undefined || (a.finds?.(b.key) ?? true);
  if (b.key === undefined) return b.finds?.(a.key) ?? true;
  return a.key === b.key && (!a.property || !b.property || a.property === b.property);
}

export interface Remediable extends Explanation {
  /** What a person can do about it. */
  remedy?: string;
}

/** What a producer reads and writes, and how far it has got. */
export interface Production {
  writes: Source[];
  /** The sources that go into what it writes or pushes. */
  reads?: (Source & { key?: string })[];
  /** It also reads the Secrets of its namespace that have these labels. */
  readsLabelled?: LabelSelector;
  /** The entries that it reads at a provider, and those that it writes there. */
  syncs?: ProviderKey[];
  pushes?: ProviderKey[];
  /** The producer that has made it, and through which a sync must be forced. */
  parent?: Pick<Resource, 'type' | 'namespace' | 'name'>;
  /** It only makes other producers, in these namespaces. */
  provisions?: string[];
  failing?: Remediable;
  /** It has yet to act on its present spec, or to write what it has read. */
  behind?: Remediable;
  /** Its syncs succeed and yet leave what it writes as it is. */
  frozen?: Remediable;
  /** No later than the start of its last successful sync. Absent if its status does not tell. */
  syncedAt?: number;
  /** When it syncs again by itself. Infinity for never, and absent if that is not known. */
  dueAt?: number;
  /** After this time it counts as behind, as what it has written should have been renewed. */
  expiresAt?: number;
  /** Each sync makes a new credential. `revokesAfter` is how long the previous one then stays valid. */
  generates?: { revokesAfter?: number };
  /** Why a forced sync would have no effect. */
  unforceable?: Remediable;
}

/** How `rotate` asks for a sync, and learns that it has ended. */
export interface ForcedSync<State = unknown> {
  /** The merge patch. `token` is new each time. */
  patch(token: string): Record<string, unknown>;
  /** Whether the request is on this object. A child gets it from its parent. */
  carries(producer: Resource<State>, token: string): boolean;
  /** `asked` is the first version that carried the request. Undefined while the outcome is open. */
  outcome(asked: Resource<State>, now: Resource<State>): 'synced' | 'failed' | undefined;
}

/** A kind whose objects write sources. It is only ever read, except by `rotate`. */
export interface ProducerKind<State = unknown> extends Kind<State> {
  produce(producer: Resource<State>, view: View): Production;
  force?: ForcedSync<State>;
  /** What kubectl also takes for its name. */
  shortNames?: string[];
}

/** What a copy's marks say of its original, which is of the same kind. Every field that is set must match. */
export interface Original {
  namespace?: string;
  name?: string;
  uid?: string;
  /** The original has one of these marks. */
  markedWith?: string[];
  /** Only these keys are copied. Default: all. */
  keys?: string[];
  /** What is meant if no source fits, as when the original has been created anew. */
  otherwise?: Original;
}

/** A tool that copies sources. A copy is found by its marks, and judged by its content. */
export interface Copier {
  /** As people know it, for messages. */
  tool: string;
  /** The label and annotation keys that `originalOf` and `Original.markedWith` use. */
  marks: string[];
  originalOf(copy: Source, marks: Readonly<Record<string, string>>): Original | undefined;
  /** For a tool whose originals bear no mark: a kind that is served wherever it runs. */
  runsWith?: { group: string; kind: string };
  /** What to do about a copy that stays behind. */
  remedy: string;
}
