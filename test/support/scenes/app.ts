// One owner with one source, as a test follows it.
import type { Manifest } from '../cluster/api.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { configMap, secret } from '../cluster/objects.ts';
import { eventually } from '../eventually.ts';
import type { Controller } from '../program/controller.ts';
import type { Releases } from '../stand-ins/releases.ts';
import { recordIn, recordOf } from './records.ts';

export function valuesOf(value: string) {
  return { 'values.yaml': `value: ${value}` };
}

export interface AppParts {
  controller: Controller;
  releases: Releases;
  owner: Manifest;
  source: Manifest;
  /** What its trigger is written to. Default: the owner. */
  target?: Manifest;
  /** Where the owner is, and where the source is. Default: the controller's cluster. */
  ownerCluster?: Cluster;
  sourceCluster?: Cluster;
}

export class App {
  readonly owner: Manifest;
  readonly source: Manifest;
  readonly target: Manifest;
  readonly #parts: Required<AppParts>;

  constructor(parts: AppParts) {
    const { cluster } = parts.controller;
    this.#parts = { target: parts.owner, ownerCluster: cluster, sourceCluster: cluster, ...parts };
    this.owner = parts.owner;
    this.source = parts.source;
    this.target = this.#parts.target;
  }

  /** Replaces the source's data, or creates the source. */
  write(data: Record<string, string>) {
    const { namespace, name } = this.source.metadata;
    const make = this.source.kind === 'Secret' ? secret : configMap;
    return this.#parts.sourceCluster.api.apply(make(namespace!, name, data));
  }

  set(value: string) {
    return this.write(valuesOf(value));
  }

  /** Waits for its record to be `Phase` or `Phase/Reason`, and gives the record's status. */
  async is(state: string) {
    return (await recordIn(this.#parts.ownerCluster.api, this.owner, state)).status;
  }

  /** Waits for its record's condition Verified to have this status, and gives the condition. */
  verified(status: 'True' | 'False' | 'Unknown') {
    return eventually(async () => {
      const record = await recordOf(this.#parts.ownerCluster.api, this.owner);
      const condition = record?.status.conditions.find(({ type }) => type === 'Verified');
      if (condition?.status !== status) throw new Error(`Verified is ${JSON.stringify(condition)}`);
      return condition;
    });
  }

  /** Waits until the tool has deployed it and said so. */
  async running() {
    await this.#parts.releases.deployed(this.owner);
    await eventually(async () => {
      const { metadata, status } = await this.#parts.ownerCluster.api.get(this.owner);
      return Boolean(status?.appliedDeploymentID) || status?.observedGeneration === metadata.generation;
    });
    return this;
  }

  async settled() {
    await this.running();
    await this.is('Current');
    return this;
  }

  /** Waits until the tool has deployed the value and the record says so. */
  async delivered(value: string, state = 'Current/Deployed') {
    await this.#parts.releases.deployed(this.owner, { value });
    return this.is(state);
  }

  async rotate(value: string) {
    await this.set(value);
    return this.delivered(value);
  }

  /** The `value` of each revision. */
  get history() {
    return this.#parts.releases.of(this.owner).map(({ value }) => value);
  }

  /** The controller's accepted writes to the target, oldest first. */
  get triggers() {
    const { kind, metadata } = this.target;
    const { namespace, name } = metadata;
    return this.#parts.controller.writes({ resource: `${kind.toLowerCase()}s`, namespace, name });
  }
}
