import { setTimeout as sleep } from 'node:timers/promises';
import type { Caches } from '../engine/caches.ts';
import { RESYNCS } from '../engine/record.ts';
import { type Api, CONFIG_MAPS, METADATA_LIST, pathOf } from '../kube/api.ts';
import type { Client } from '../kube/client.ts';
import { hasCode, SetupError } from '../kube/errors.ts';
import { type Owner, sourcesOf } from './owner.ts';
import { type Rules, survey } from './survey.ts';

const FILL_POLL = 20;
const WAIT_POLL = 150;
/** A kind that has just been installed answers 429 for a moment. */
const HICCUP = 5000;
const FORBIDDEN = /forbidden|answered 403/i;

export interface InspectorOptions {
  caches: Caches;
  rules: Rules;
  /** The one that was asked about; undefined for all. */
  namespace: string | undefined;
  notes: string[];
}

/** The controller's caches, filled for one command. */
export class Inspector {
  readonly caches: Caches;
  readonly rules: Rules;
  readonly namespace: string | undefined;
  /** What makes the answer less than complete. */
  readonly notes: string[];
  #owners: Owner[] | undefined;

  constructor({ caches, rules, namespace, notes }: InspectorOptions) {
    this.caches = caches;
    this.rules = rules;
    this.namespace = namespace;
    this.notes = notes;
    const forget = () => (this.#owners = undefined);
    caches.listener = { onChange: forget, onHealth: forget, onResource: forget, onRecord: forget };
  }

  /** Every owner that was read, in any namespace, as of now. */
  get owners(): Owner[] {
    return (this.#owners ??= survey(this.caches, this.rules));
  }

  /** Those in the namespace, and those that read a source in it: Fleet keeps its owners in namespaces of its own. */
  get ownersInNamespace(): Owner[] {
    const { namespace } = this;
    const reads = (owner: Owner) =>
      !owner.elsewhere && sourcesOf(owner).some((source) => source.namespace === namespace);
    return this.owners.filter((owner) => !namespace || owner.id.namespace === namespace || reads(owner));
  }

  get installed(): boolean {
    return this.caches.sites.some(({ records: { store } }) => store.api);
  }

  /** Lists everything, and goes on watching. What cannot be listed becomes a note. */
  async fill(): Promise<void> {
    void this.caches.run(new AbortController().signal);
    while (!this.caches.settled) await sleep(FILL_POLL);
    const deadline = performance.now() + HICCUP;
    const mayPass = () => this.caches.problems().some((problem) => !FORBIDDEN.test(problem));
    while (mayPass() && performance.now() < deadline) await sleep(FILL_POLL);

    const problems = this.caches.problems();
    const forbidden = problems
      .filter((problem) => FORBIDDEN.test(problem))
      .map((problem) => problem.split(':')[0]);
    if (forbidden.length > 0) {
      const kinds = [...new Set(forbidden)].join(', ');
      this.notes.push(
        `The answer may be incomplete: it needs list and watch on ${kinds} in every namespace that is read.`,
      );
    }
    this.notes.push(
      ...problems.filter((problem) => !FORBIDDEN.test(problem)).map((problem) => `Cannot list ${problem}.`),
    );
    if (!this.installed)
      this.notes.push('The Resync CRD is not installed, so this is what a controller would track.');
  }

  /** For a command whose exit code would lie without the records. */
  requireRecords(): void {
    const { namespaces = [''] } = this.caches.sourceOptions;
    for (const { records, remote } of this.caches.sites) {
      const { store } = records;
      const wanted = this.namespace && !remote ? [this.namespace] : namespaces;
      if (remote ? store.isSynced() : wanted.some((name) => store.isSynced(name))) continue;
      throw new SetupError(
        `cannot read the records (${store.problem}): grant list and watch on resyncs.gitops-resync.io, or choose a namespace with -n`,
      );
    }
  }

  requireInstall(): void {
    if (!this.installed)
      throw new SetupError('the Resync CRD is not installed: install the controller first');
  }

  /** False if the time ran out first. A timeout of 0 is none. */
  async waitUntil(done: () => boolean | Promise<boolean>, timeout: number): Promise<boolean> {
    const deadline = timeout > 0 ? performance.now() + timeout : Infinity;
    while (!(await done())) {
      if (performance.now() >= deadline) return false;
      await sleep(WAIT_POLL);
    }
    return true;
  }
}

/** False for a person whose rights are a Role in `namespace`. */
export async function mayListEverywhere(client: Client, namespace: string): Promise<boolean> {
  const mayList = (api: Api, where = '') =>
    client.list(pathOf(api, where), { query: { limit: '1' }, accept: METADATA_LIST }).then(
      () => true,
      (error: unknown) => !hasCode(error, 403),
    );
  if (await mayList(RESYNCS)) return true;
  // Before the install, no role mentions records.
  return !(await mayList(RESYNCS, namespace)) && mayList(CONFIG_MAPS);
}
