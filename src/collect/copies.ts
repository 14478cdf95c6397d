// The copies in one cluster that name their original. Most marks are annotations, so every source's metadata is listed.
import type { Copier, KubeObject, Original, Source, SourceKind } from '../adapter.ts';
import { once } from '../runtime/remembered.ts';
import { marksOf } from '../verify/applied.ts';

export interface Copy {
  copy: Source;
  original: Source;
  copier: Copier;
  keys: string[] | undefined;
}

interface Candidate extends Source {
  uid: string;
  marks: string[];
}

export class CopyIndex {
  readonly #kind: SourceKind;
  readonly #copiers: Copier[];
  readonly #marks: string[];
  readonly #byName = new Map<string, Candidate[]>();
  readonly #byUid = new Map<string, Candidate>();
  readonly #claims: { copy: Source; wanted: Original; copier: Copier }[] = [];
  #resolved: Map<string, Copy[]> | undefined;

  constructor(kind: SourceKind, copiers: Copier[]) {
    [this.#kind, this.#copiers, this.#marks] = [kind, copiers, copiers.flatMap(({ marks }) => marks)];
  }

  add(object: KubeObject): void {
    const { namespace = '', name, uid, labels = {}, annotations = {} } = object.metadata;
    const marks = this.#marks.filter((mark) => mark in labels || mark in annotations);
    const candidate = { kind: this.#kind, namespace, name, uid, marks };
    once(this.#byName, name, () => []).push(candidate);
    this.#byUid.set(uid, candidate);
    for (const copier of marks.length > 0 ? this.#copiers : []) {
      const copy = { kind: this.#kind, namespace, name };
      const wanted = copier.originalOf(copy, marksOf(object));
      if (wanted) this.#claims.push({ copy, wanted, copier });
    }
  }

  /** The copies of this source, and the entries in which it is the copy. */
  around({ namespace, name }: Source): Copy[] {
    this.#resolved ??= this.#resolve();
    return this.#resolved.get(`${namespace}/${name}`) ?? [];
  }

  #resolve(): Map<string, Copy[]> {
    const resolved = new Map<string, Copy[]>();
    for (const { copy, wanted, copier } of this.#claims) {
      for (const original of this.#originals(wanted)) {
        const ends = new Set([copy, original].map(({ namespace, name }) => `${namespace}/${name}`));
        for (const end of ends.size === 2 ? ends : [])
          once(resolved, end, () => []).push({ copy, original, copier, keys: wanted.keys });
      }
    }
    return resolved;
  }

  #originals({ namespace, name, uid, markedWith, otherwise }: Original): Source[] {
    // It may be out of sight, or gone.
    if (namespace && name && !uid && !markedWith) return [{ kind: this.#kind, namespace, name }];
    const candidates = uid ? [this.#byUid.get(uid) ?? []].flat() : (this.#byName.get(name ?? '') ?? []);
    const found = candidates.filter(
      (each) =>
        (namespace ?? each.namespace) === each.namespace &&
        (name ?? each.name) === each.name &&
        (markedWith?.some((mark) => each.marks.includes(mark)) ?? true),
    );
    return found.length === 0 && otherwise ? this.#originals(otherwise) : found;
  }
}
