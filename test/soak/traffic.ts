// Writes to the sources. A group gets its next episode only when its records rest, so that a later
// change can never hide the loss of an earlier one.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Group } from '../support/checker/estate.ts';
import { Script } from '../support/checker/script.ts';
import type { Witness } from '../support/checker/witness.ts';
import type { Api } from '../support/cluster/api.ts';
import { eventually } from '../support/eventually.ts';

/** Longer than any run of faults. A group that takes longer is left as it is, for the checker. */
export const LONGEST_EPISODE = 240_000;

const CHANGING = ['change', 'change', 'change', 'change', 'change', 'burst', 'burst', 'replace'] as const;
const IDLE = ['label', 'otherKey', 'restore', 'undo', 'changeThenLabel'] as const;

export class Traffic {
  /** False while the digest key is lost: then any new version of a source counts as a change. */
  idleWrites = true;
  /** Milliseconds from the last write of each episode until its records rested. */
  readonly latencies: number[] = [];
  readonly #scripts: Script[];
  readonly #witness: Witness;
  readonly #spacing: number;
  readonly #paused = new Set<Script>();
  #nextTurn = 0;
  #stopped = false;

  constructor(api: Api, groups: Group[], witness: Witness, options: { seed: number; perSecond: number }) {
    this.#scripts = groups.map((group) => new Script(api, group, options.seed));
    this.#witness = witness;
    this.#spacing = 1000 / options.perSecond;
  }

  /** At least this many: the checker counts for itself. */
  get changes() {
    return this.#scripts.reduce((sum, script) => sum + script.changes, 0);
  }

  /** Resolves after `stop`, when every group rests or has been given up. */
  async run() {
    await Promise.all(this.#scripts.map((script) => this.#play(script)));
  }

  stop() {
    this.#stopped = true;
  }

  atRest() {
    const resting = () => this.#scripts.every((script) => script.isAtRest(this.#witness));
    return eventually(resting, { timeout: LONGEST_EPISODE });
  }

  /** Starts no episode in these groups, and waits for theirs to end or only for their writes. Gives `resume`. */
  async pause(until: 'written' | 'rested', which: (group: Group) => boolean = () => true) {
    const scripts = this.#scripts.filter(({ group }) => which(group));
    for (const script of scripts) this.#paused.add(script);
    const done = ({ state }: Script) => state === 'idle' || (until === 'written' && state === 'waiting');
    await eventually(() => scripts.every(done), { timeout: LONGEST_EPISODE + 10_000 });
    return () => scripts.forEach((script) => this.#paused.delete(script));
  }

  async #play(script: Script) {
    for (let resting = true; resting;) {
      this.#nextTurn = Math.max(this.#nextTurn + this.#spacing, Date.now());
      const turn = this.#nextTurn;
      while (Date.now() < turn && !this.#stopped) await sleep(Math.min(turn - Date.now(), 500));
      if (this.#stopped) return;
      if (this.#paused.has(script)) continue;
      script.state = 'writing';
      const episode = script.random.pick([...CHANGING, ...CHANGING, ...(this.idleWrites ? IDLE : [])]);
      await script[episode]();
      script.state = 'waiting';
      const writtenAt = Date.now();
      const rest = eventually(() => script.isAtRest(this.#witness), { timeout: LONGEST_EPISODE });
      resting = await rest.catch(() => false);
      this.latencies.push(Date.now() - writtenAt);
      script.state = 'idle';
    }
  }
}
