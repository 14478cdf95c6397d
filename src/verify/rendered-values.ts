// A release with the right values can still hold an old one: a chart can keep it by `lookup`, and a hook can be left out.
import type { Source } from '../adapter.ts';
import { bytesOf, keysOf } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import type { Rendered } from '../helm/manifest.ts';
import type { Release } from '../helm/release.ts';
import { Needle, needlesIn } from '../search/forms.ts';
import { isSearchable, leavesOf, partsOf, trimmed } from '../search/parts.ts';
import { type Finding, FINDINGS, stale, unknown } from './finding.ts';
import type { SourceObject } from './reader.ts';
import { dataOf, isSource } from './rendering.ts';

/** More changes than this between two revisions are a new configuration, and no rotation. */
const MOST_CHANGES = 200;
const CREDENTIAL = /pass|secret|token|key|cred|auth|dsn/i;
const REDEPLOY = 'Deploy the release again.';

interface Change {
  revision: number;
  old: Needle;
  /** The value that has taken its place. */
  successor: Needle | undefined;
}

/** The values that a release was given, and those that they have replaced. It holds values. */
export class SuppliedValues {
  readonly #release: Release;
  readonly #rendered: Rendered[];
  readonly #leaves: Map<string, string>;
  readonly #changes = new Map<string, Change>();
  readonly #lookedUp: Buffer[] = [];
  /** The present values at the paths that have changed. */
  readonly successors: Buffer[] = [];

  constructor(release: Release, rendered: Rendered[]) {
    [this.#release, this.#rendered, this.#leaves] = [release, rendered, leavesOf(release.config)];
  }

  /** What its chart reads by `lookup` is supplied as well, though no revision shows that. */
  addLookedUp(bytes: Buffer): void {
    this.#lookedUp.push(...partsOf(bytes));
  }

  addEarlier({ config, revision }: Release): void {
    for (const [path, text] of leavesOf(config)) {
      const successor = this.#leaves.get(path);
      if (successor === undefined || successor === text || this.#changes.has(text)) continue;
      if (this.#changes.size >= MOST_CHANGES && !CREDENTIAL.test(path)) continue;
      const [old, next] = [trimmed(Buffer.from(text)), trimmed(Buffer.from(successor))];
      this.successors.push(next);
      // What is still supplied under another name is rendered rightly.
      const isSupplied = [...this.#leaves].some(([other, value]) => other !== path && value.includes(text));
      if (!isSearchable(old) || isSupplied || old.equals(next)) continue;
      const change = { revision, old: new Needle(old, [next]) };
      this.#changes.set(text, { ...change, successor: isSearchable(next) ? new Needle(next) : undefined });
    }
  }

  /** `isWhole` is whether every revision since the install has been added. */
  judgeManifest(isWhole: boolean): Finding | undefined {
    const templates = this.#changes.size > 0 || !isWhole ? this.#release.templates() : undefined;
    const looksUp = templates?.includes('lookup');
    if (looksUp === false && !this.#release.hasSubcharts) return undefined;
    return (
      this.#keptValue(templates) ?? (looksUp && !isWhole ? this.#ignoredValue(templates ?? '') : undefined)
    );
  }

  /** The objects that carry a value which has changed. */
  carriers(objects: Rendered[]): Rendered[] {
    const successors = [...this.#changes.values()].flatMap(({ successor }) => successor ?? []);
    return objects.filter(({ text }) => needlesIn(Buffer.from(text), successors).size > 0);
  }

  /** `rendered` is undefined for a source that only earlier revisions have. */
  judgeLive(source: Source, live: SourceObject, rendered?: Rendered): Finding | undefined {
    const wanted = rendered ? dataOf(rendered) : new Map<string, Buffer>();
    if (!wanted)
      return unknown(
        FINDINGS.releaseUnreadable,
        `The manifest of ${sourceKey(source)} cannot be read with certainty.`,
      );
    const liveOf = (key: string) => bytesOf(source, live, key) ?? Buffer.alloc(0);
    const differing = [...new Set([...keysOf(live), ...wanted.keys()])].filter(
      (key) => !wanted.get(key)?.equals(liveOf(key)),
    );
    const olds = [...this.#changes.values()].map(({ old }) => old);
    const kept = differing.find((key) => needlesIn(liveOf(key), olds).size > 0);
    // Charts leave keys empty for a controller to fill.
    const overwritten = differing.filter((key) => wanted.get(key)?.length);
    const lacking =
      rendered?.hook && overwritten.find((key) => this.#lacksSupplied(liveOf(key), wanted.get(key)));
    const key = kept ?? lacking;
    if (key) {
      const message = `Key "${key}" of ${sourceKey(source)} has a value that its release is no longer given.`;
      const remedy = !rendered
        ? 'The chart no longer renders it, so delete it or write the new value into it.'
        : rendered.hook
          ? 'It is a Helm hook that upgrades leave out. Add pre-upgrade to its helm.sh/hook, or write the new value into it.'
          : REDEPLOY;
      return stale(FINDINGS.oldValueKept, message, remedy);
    }
    // A hook that has not run again has the random values of its first revision, and that is no fault.
    if (overwritten.length === 0 || rendered?.hook) return undefined;
    return unknown(
      FINDINGS.edited,
      `${sourceKey(source)} does not hold what its release rendered.`,
      REDEPLOY,
    );
  }

  #lacksSupplied(live: Buffer, rendered: Buffer = Buffer.alloc(0)): boolean {
    const values = [
      ...[...this.#leaves.values()].map((text) => trimmed(Buffer.from(text))),
      ...this.#lookedUp,
    ];
    if (values.some((value) => value.equals(trimmed(rendered)))) return true;
    const needles = values.filter(isSearchable).map((value) => new Needle(value));
    const carried = [...needlesIn(rendered, needles)];
    return needlesIn(live, carried).size < carried.length;
  }

  #keptValue(templates = ''): Finding | undefined {
    const names = this.#rendered.map(({ namespace, name }) => `${namespace}/${name}`).join();
    const changes = [...this.#changes.values()].filter(({ old }) => !old.isIn(templates) && !old.isIn(names));
    if (changes.length === 0) return undefined;
    const needles = changes.flatMap(({ old, successor }) => [old, successor ?? []].flat());
    const found = this.#rendered.map((object) => ({ object, holds: needlesIn(bytesIn(object), needles) }));
    for (const { revision, old, successor } of changes) {
      // Outside a Secret, an old value beside its successor is more likely a default that happens to be the same.
      const isUsed = successor && found.some(({ holds }) => holds.has(successor));
      const { object } =
        found.find((it) => it.holds.has(old) && (!isUsed || it.object.kind === 'Secret')) ?? {};
      if (!object) continue;
      return stale(
        FINDINGS.oldValueKept,
        `It still renders into ${object.kind} ${object.namespace}/${object.name} a value that was replaced after revision ${revision}.`,
        'The chart keeps what it finds there by "lookup". Write the new value into that object, and deploy the release again.',
      );
    }
    return undefined;
  }

  /** Without the revision before a change, only the absence of the new value shows that the old one was kept. */
  #ignoredValue(templates: string): Finding | undefined {
    const needles = [...this.#leaves]
      .map(([path, text]) => ({ name: path.split('/').at(-1) ?? '', value: trimmed(Buffer.from(text)) }))
      .filter(({ name, value }) => isSearchable(value) && CREDENTIAL.test(name) && templates.includes(name))
      .map(({ value }) => new Needle(value));
    if (needlesIn(Buffer.from(this.#release.manifests.join('\n')), needles).size === needles.length)
      return undefined;
    return unknown(
      FINDINGS.valueNotRendered,
      'Its chart uses "lookup", and a credential in its values is nowhere in what it renders, so it may have kept an earlier one.',
      'Write the value into the Secret that the chart keeps and deploy the release again, or drop the value if it is unused.',
    );
  }
}

function bytesIn(object: Rendered): Buffer {
  const data = isSource(object) ? dataOf(object) : undefined;
  return data
    ? Buffer.concat([...data.values()].flatMap((bytes) => [bytes, Buffer.from('\n')]))
    : Buffer.from(object.text);
}
