import { expect } from 'vitest';
import { stringify } from 'yaml';
import { type Api, type Manifest, ref } from '../../support/cluster/api.ts';
import { CONFIG_MAP, SECRET, secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';

/** One release of the chart, seen from the cluster that it is deployed to. */
export class App {
  readonly api: Api;
  readonly namespace: string;
  readonly name: string;
  /** The Secret that holds its values. */
  readonly source: Manifest;
  /** The ConfigMap that the chart renders. */
  readonly output: Manifest;

  constructor(api: Api, namespace: string, name = 'app') {
    this.api = api;
    this.namespace = namespace;
    this.name = name;
    this.source = ref(SECRET, namespace, `${name}-values`);
    this.output = ref(CONFIG_MAP, namespace, name);
  }

  /** `more` holds the chart's other values. */
  set(value: string, more = {}) {
    const data = { 'values.yaml': stringify({ value, ...more }) };
    return this.api.apply(secret(this.namespace, this.source.metadata.name, data));
  }

  /** For an owner that substitutes variables: the Secret's only key is then `value`. */
  setKey(value: string) {
    return this.api.apply(secret(this.namespace, this.source.metadata.name, { value }));
  }

  async value() {
    return (await this.api.find(this.output))?.data.value;
  }

  deployed(value: string) {
    return eventually(async () => expect(await this.value()).toBe(value));
  }

  /** The number of the latest Helm revision, whatever its outcome. */
  async revision() {
    const labelSelector = `owner=helm,name=${this.name}`;
    const stored = await this.api.list(SECRET, { namespace: this.namespace, labelSelector });
    return Math.max(0, ...stored.map(({ metadata }) => Number(metadata.labels.version)));
  }

  async state() {
    return { value: await this.value(), revision: await this.revision() };
  }
}
