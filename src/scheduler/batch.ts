/** How long a trigger waits for siblings of which none gets any further. */
const PATIENCE = 2000;

/**
 * Keeps a trigger that many owners share from being written before each of them has been noted.
 * One that was noted after the tool had acted could not tell that it was covered, and would cost
 * a second trigger.
 */
export class TargetBatch {
  /** Owners with news that they have not looked at, each with the serial number of that news. */
  readonly #behind = new Map<string, number>();
  readonly #waits = new Map<string, { siblings: number; since: number }>();
  #serial = 0;

  get serial(): number {
    return this.#serial;
  }

  expect(owner: string): void {
    this.#behind.set(owner, ++this.#serial);
  }

  /** The owner has dealt with all news up to `serial`. */
  arrive(owner: string, serial: number): void {
    if ((this.#behind.get(owner) ?? 0) <= serial) this.#behind.delete(owner);
  }

  shouldWait(target: string, mayShare: (owner: string) => boolean, now: number): boolean {
    let siblings = 0;
    for (const owner of this.#behind.keys()) if (mayShare(owner)) siblings++;
    const wait = this.#waits.get(target) ?? { siblings: Infinity, since: now };
    const since = siblings < wait.siblings ? now : wait.since;
    if (siblings === 0 || now - since > PATIENCE) {
      this.#waits.delete(target);
      return false;
    }
    this.#waits.set(target, { siblings: Math.min(siblings, wait.siblings), since });
    return true;
  }
}
