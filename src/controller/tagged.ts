import { MultiMap } from './multi-map.ts';

/** Both directions of one relation. */
export class Tagged {
  readonly holders = new MultiMap<string>();
  readonly tags = new Map<string, string[]>();

  set(holder: string, tags: string[]): void {
    for (const tag of this.tags.get(holder) ?? []) this.holders.delete(tag, holder);
    for (const tag of tags) this.holders.add(tag, holder);
    if (tags.length > 0) this.tags.set(holder, tags);
    else this.tags.delete(holder);
  }
}
