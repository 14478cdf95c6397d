// Lets a test stop a stand-in at a named point of its work on one object.
import type { Manifest } from '../cluster/api.ts';
import { eventually } from '../eventually.ts';
import { keyOf } from './reconciler.ts';

export class Gates<Point extends string> {
  readonly #closed = new Map<string, { opened: Promise<void>; reached: boolean }>();

  /** Work on the object stops at `point` until `release`. */
  hold(object: Manifest, point: Point) {
    const key = `${point} ${object.kind} ${keyOf(object)}`;
    let open = () => {};
    const gate = { opened: new Promise<void>((resolve) => (open = resolve)), reached: false };
    this.#closed.set(key, gate);
    return {
      /** Waits until the stand-in stands there. */
      reached: () => eventually(() => gate.reached),
      release: () => {
        this.#closed.delete(key);
        open();
      },
    };
  }

  async pass(object: Manifest, point: Point) {
    const gate = this.#closed.get(`${point} ${object.kind} ${keyOf(object)}`);
    if (!gate) return;
    gate.reached = true;
    await gate.opened;
  }
}
