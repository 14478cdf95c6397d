import { expect, onTestFinished } from 'vitest';
import type { Manifest } from '../../support/cluster/api.ts';
import type { Cluster } from '../../support/cluster/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  type Controller,
  type ControllerOptions,
  startController,
} from '../../support/program/controller.ts';
import { recordOf } from '../../support/scenes/records.ts';
import type { App } from './app.ts';
import { recordPhases } from './phase-recorder.ts';

export interface Subject {
  app: App;
  owner: Manifest;
  /** Resolves once the tool has had its chance to act on everything that was written before the call. */
  settle(): Promise<unknown>;
  /** Changes the value where it comes from. Default: in the app's Secret. */
  change?(value: string): Promise<unknown>;
  /** False for an owner that applies manifests and makes no Helm release. */
  helm?: boolean;
}

/** The steps that the cases share, for one owner whose app was first deployed with the value `first`. */
export class Trial {
  controller!: Controller;
  readonly #subject: Required<Subject>;
  #phases;
  #records;
  #checked = 0;
  #stale = false;

  constructor(subject: Subject) {
    this.#subject = { change: (value) => subject.app.set(value), helm: true, ...subject };
  }

  change(value: string) {
    return this.#subject.change(value);
  }

  settle() {
    return this.#subject.settle();
  }

  /** The control: with nothing but the tool at work, a change is not deployed. */
  async showStale() {
    const { app, change, settle } = this.#subject;
    await app.deployed('first');
    await settle();
    const before = await app.state();
    await change('unnoticed');
    await settle();
    expect(await app.state()).toEqual(before);
    this.#stale = this.#subject.helm;
  }

  /** Runs gitops-resync until the end of the test, and waits for the owner's baseline. */
  async install(cluster: Cluster, options: ControllerOptions, ownerCluster = cluster) {
    this.#records = ownerCluster.api;
    this.#phases = await recordPhases(this.#records, this.#subject.app.api);
    onTestFinished(this.#phases.stop);
    this.controller = await startController(cluster, options);
    onTestFinished(() => this.controller.kill());
    const isStale = this.#stale && (await this.#subject.app.value()) === 'first';
    await this.reaches(isStale ? 'Blocked/Stale' : 'Current/Baselined');
    this.#checked = this.states().length;
  }

  /** Waits until the record shows that the tool has deployed by itself what was stale. */
  async noLongerStale() {
    await eventually(() => expect(this.states().at(-1)).toMatch(/^Current/));
    this.#checked = this.states().length;
  }

  /** Every `Phase/Reason` that the record has been in. */
  states() {
    return this.#phases.of(this.#subject.owner);
  }

  /** Waits until the record is in this state, and gives its status. */
  async reaches(state: string) {
    await eventually(() => {
      const recent = this.states().slice(this.#checked);
      expect(recent.at(-1), `the record went through ${recent.join(', ')}`).toBe(state);
    });
    return (await recordOf(this.#records, this.#subject.owner)).status;
  }

  /**
   * Runs `cause`, by default a change to `value`. Then `value` must be deployed by one more Helm revision,
   * and the record must not have said `Current` before it was. Gives the states since the last delivery.
   */
  async deliver(value: string, { cause = () => this.change(value), outcome = 'Deployed' } = {}) {
    const { app, owner, settle, helm } = this.#subject;
    const before = await app.revision();
    await cause();
    await this.reaches(`Current/${outcome}`);
    await settle();
    expect(await app.value()).toBe(value);
    // Some releases of Fleet repeat an upgrade. The case then fails, but its other checks are still made.
    expect.soft(await app.revision(), 'the Helm revision').toBe(before + (helm ? 1 : 0));

    const claims = this.#phases.claimsOf(owner, app.output).slice(this.#checked);
    this.#checked += claims.length;
    const current = claims.filter(({ state }) => state.startsWith('Current/'));
    expect(current).toEqual([{ state: `Current/${outcome}`, value }]);
    return claims.map(({ state }) => state);
  }

  /** A delivery in which nothing stands in the way, so that the record must report no trouble. */
  async rotate(value: string, options?: Parameters<Trial['deliver']>[1]) {
    const states = await this.deliver(value, options);
    expect(states.filter((state) => /^(Failed|Blocked)/.test(state))).toEqual([]);
    expect(states).toContainEqual(expect.stringMatching(/^Resyncing/));
  }
}
