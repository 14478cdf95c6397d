// What a stand-in deployed, in place of Helm's history.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import type { Manifest } from '../cluster/api.ts';
import { eventually } from '../eventually.ts';
import { keyOf } from './reconciler.ts';

export type Values = Record<string, unknown>;

export function digestOf(value: unknown) {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

/** Like the real tools' errors, this one quotes the content. */
export function parseValues(text: string): Values {
  const values = parse(text, { logLevel: 'error' }) ?? {};
  if (typeof values !== 'object') throw new Error(`cannot read "${text}" as a map of values`);
  return values;
}

/** Values with `broken: true` stand for a release that cannot be installed. Gives the tool's message. */
export function installError(values: Values) {
  return values.broken ? `invalid manifest rendered from ${JSON.stringify(values)}` : undefined;
}

export class Releases {
  readonly #history = new Map<string, Values[]>();

  readonly #charts = new Map<string, (values: Values) => Promise<unknown>>();

  readonly #waits = new Map<string, () => Promise<boolean>>();

  /** Gives the owner a chart, which applies objects at each deploy. Without one it renders nothing. */
  setChart(owner: Manifest, chart: (values: Values) => Promise<unknown>) {
    this.#charts.set(`${owner.kind} ${keyOf(owner)}`, chart);
  }

  async render(owner: Manifest, values: Values) {
    await this.#charts.get(`${owner.kind} ${keyOf(owner)}`)?.(values);
  }

  /** Gives the owner Helm's wait, which follows each deploy and tells whether it found something stalled. */
  setWait(owner: Manifest, wait: () => Promise<boolean>) {
    this.#waits.set(`${owner.kind} ${keyOf(owner)}`, wait);
  }

  async isStalled(owner: Manifest) {
    return this.#waits.get(`${owner.kind} ${keyOf(owner)}`)?.();
  }

  /** Gives the new revision's number. */
  add(owner: Manifest, values: Values) {
    const history = [...this.of(owner), values];
    this.#history.set(`${owner.kind} ${keyOf(owner)}`, history);
    return history.length;
  }

  /** The values of each revision, oldest first. Failed ones count, as they do in Helm. */
  of(owner: Manifest) {
    return this.#history.get(`${owner.kind} ${keyOf(owner)}`) ?? [];
  }

  isLatest(owner: Manifest, values: Values) {
    return isDeepStrictEqual(this.of(owner).at(-1), values);
  }

  /** Waits until the latest revision has these values among its own. */
  deployed(owner: Manifest, wanted: Values = {}) {
    return eventually(() => {
      const latest = this.of(owner).at(-1);
      if (this.isLatest(owner, { ...latest, ...wanted })) return;
      const history = JSON.stringify(this.of(owner));
      throw new Error(`${owner.kind} ${keyOf(owner)} lacks ${JSON.stringify(wanted)}; it had ${history}`);
    });
  }
}
