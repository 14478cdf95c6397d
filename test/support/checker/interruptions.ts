// Ends a controller after each write of a resync in turn, for every group of an estate at once.
import { expect } from 'vitest';
import type { Manifest } from '../cluster/api.ts';
import { api } from '../cluster/shared-cluster.ts';
import { eventually } from '../eventually.ts';
import type { FaultProxy } from '../faults/fault-rules.ts';
import type { Controller } from '../program/controller.ts';
import type { Estate } from './estate.ts';
import { Script } from './script.ts';
import { judge } from './verdict.ts';
import { Witness } from './witness.ts';

/** Changes every group, and kills the controller once each has had its writes. */
type Interrupt = (controller: Controller, proxy: FaultProxy) => Promise<void>;

export async function startInterruptions({ groups, owners }: Estate, lease: Manifest) {
  const witness = new Witness(api, owners, lease);
  await witness.connect();
  const scripts = groups.map((group) => new Script(api, group, 1));
  const allRest = () => eventually(() => scripts.every((script) => script.isAtRest(witness)));
  const writtenTo = ({ group }: Script) =>
    group.owners.flatMap((owner) =>
      [witness.recordOf(owner)!, owner.trigger.object].map((o) => o.metadata.name),
    );
  let changes = 0;

  /** Each group gets `allowed` writes through. To the server, that is a kill right after the last of them. */
  async function killAfter(allowed: number, controller: Controller, proxy: FaultProxy) {
    const scriptOf = new Map(scripts.flatMap((script) => writtenTo(script).map((name) => [name, script])));
    const writes = new Map(scripts.map((script) => [script, 0]));
    const isCutShort = (script: Script) => writes.get(script)! > allowed;
    const lift = proxy.addRule(({ verb, name = '' }) => {
      const script = verb === 'write' && scriptOf.get(name);
      if (!script) return undefined;
      writes.set(script, writes.get(script)! + 1);
      return isCutShort(script) ? { type: 'drop' } : undefined;
    });
    await Promise.all(scripts.map((script) => script.change()));
    changes += scripts.length;
    await eventually(() => scripts.every((script) => isCutShort(script) || script.isAtRest(witness)));
    await controller.kill();
    lift();
    return scripts.some(isCutShort);
  }

  return {
    stop: () => witness.stop(),

    /** Plays rounds, each of which lets one more write through, until no resync is cut short. */
    async atEveryWrite(round: (interrupt: Interrupt) => Promise<void>) {
      await allRest();
      let allowed = 0;
      for (let cutShort = true; cutShort; allowed++) {
        await round(async (controller, proxy) => {
          cutShort = await killAfter(allowed, controller, proxy);
        });
        await allRest();
      }
      expect(allowed).toBeGreaterThan(4);
    },

    async expectDeliveredOnce(controller: Controller) {
      await witness.caughtUp();
      const verdict = judge(owners, witness.facts, controller.requests());
      expect(verdict).toMatchObject({ changes, lost: [], needless: [], repeated: [], unsettled: [] });
    },
  };
}
