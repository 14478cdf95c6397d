// The checker: replays what the API server saw, in its order, and finds each broken promise.
import { type AuditedRequest, WRITES } from '../cluster/audit.ts';
import { type Fact, idOf, type Owner, type Signal } from './history.ts';

export interface Verdict {
  /** Writes that changed what some owner consumes, and writes that did not. */
  changes: number;
  otherWrites: number;
  triggers: Record<string, number>;
  /** Each finding is one line that names the object and the resourceVersion. */
  lost: string[];
  needless: string[];
  repeated: string[];
  /** Argo CD refreshes that were repeated for a reason. */
  afterCrash: string[];
  afterRelist: string[];
  unsettled: string[];
}

interface OwnerState {
  owner: Owner;
  uid?: string;
  content: string;
  delivered?: string;
  resting: boolean;
}

/** One kind of write to one object, and its account since all its owners were last at rest. */
interface Channel {
  signal: Signal;
  adapter: string;
  /** Argo CD removes the annotation, so nothing shows afterwards whose request it was. */
  isRefresh: boolean;
  owners: OwnerState[];
  changes: number;
  writes: number;
  since: number;
}

const OWN_RESOURCES = ['resyncs', 'events', 'leases'];
const KEY_SECRET = 'gitops-resync-key';

function placeOf({ kind, metadata }: Signal['object']) {
  return `${kind.toLowerCase()}s ${metadata.namespace}/${metadata.name}`;
}

class Replay {
  readonly verdict: Verdict = {
    ...{ changes: 0, otherWrites: 0, triggers: {} },
    ...{ lost: [], needless: [], repeated: [], afterCrash: [], afterRelist: [], unsettled: [] },
  };
  readonly #owners: OwnerState[];
  readonly #channels = new Map<string, Channel>();
  readonly #sources = new Map<string, Fact & { type: 'source' }>();
  readonly #seenWrites = new Map<string, number>();
  readonly #requests: AuditedRequest[];
  readonly #terms: number[] = [];

  constructor(owners: Owner[], requests: AuditedRequest[]) {
    this.#requests = requests;
    this.#owners = owners.map((owner) => ({ owner, content: '', resting: false }));
    for (const state of this.#owners) {
      const { adapter, trigger, followUp } = state.owner;
      for (const signal of followUp ? [trigger, followUp] : [trigger]) {
        const isRefresh = adapter === 'argocd' && signal === trigger;
        const fresh = { signal, adapter, isRefresh, owners: [], changes: 0, writes: 0, since: 0 };
        if (!this.#channels.has(signal.id)) this.#channels.set(signal.id, fresh);
        this.#channels.get(signal.id)!.owners.push(state);
      }
    }
  }

  take(fact: Fact) {
    if (fact.type === 'source') this.#source(fact);
    else if (fact.type === 'signal') this.#signal(fact);
    else if (fact.type === 'rest') this.#rest(fact);
    else this.#terms.push(fact.at);
  }

  end() {
    for (const { owner, content, delivered, resting } of this.#owners) {
      if (content !== delivered) this.verdict.lost.push(`${idOf(owner.object)} is behind at the end`);
      else if (!resting) this.verdict.unsettled.push(`${idOf(owner.object)} is not Current at the end`);
    }
    // A watch shows neither a write that changes nothing nor one to an object that nobody expected.
    for (const { verb, code, resource = '', namespace, name } of this.#requests) {
      if (!WRITES.includes(verb) || code >= 300 || OWN_RESOURCES.includes(resource)) continue;
      if (resource === 'secrets' && name === KEY_SECRET) continue;
      const place = `${resource} ${namespace}/${name}`;
      const unmatched = this.#seenWrites.get(place);
      if (unmatched) this.#seenWrites.set(place, unmatched - 1);
      else if (unmatched === 0) this.verdict.repeated.push(`${place} got a write that changed no trigger`);
      else this.verdict.needless.push(`${place} got a write that is no trigger`);
    }
    return this.verdict;
  }

  #source(fact: Fact & { type: 'source' }) {
    const known = this.#sources.has(fact.id);
    this.#sources.set(fact.id, fact);
    let changed = false;
    for (const state of this.#owners) {
      if (!state.owner.reads.some(({ source }) => idOf(source) === fact.id)) continue;
      const content = this.#contentOf(state.owner);
      state.resting = false;
      if (content === state.content) continue;
      state.content = content;
      if (!known) continue;
      changed = true;
      for (const channel of this.#channelsOf(state)) if (channel.changes++ === 0) channel.since = fact.at;
    }
    if (known) this.verdict[changed ? 'changes' : 'otherWrites']++;
  }

  #contentOf({ reads }: Owner) {
    const parts = reads.map(({ source, key }) => {
      const data = this.#sources.get(idOf(source))?.data ?? {};
      return key ? data[key] : JSON.stringify(data);
    });
    return parts.join('\n');
  }

  #channelsOf({ owner: { trigger, followUp } }: OwnerState) {
    return (followUp ? [trigger, followUp] : [trigger]).map(({ id }) => this.#channels.get(id)!);
  }

  #signal(fact: Fact & { type: 'signal' }) {
    for (const state of this.#owners) {
      const { trigger, delivery = trigger, deployed } = state.owner;
      if ((deployed ?? delivery).id === fact.id) state.delivered = deployed ? `${fact.value}` : state.content;
    }
    const sharing = this.#owners.filter(({ owner }) => owner.sharedTrigger?.id === fact.id);
    const channel = this.#channels.get(fact.id);
    const written = channel?.signal ?? sharing[0]?.owner.sharedTrigger;
    if (!written) return;
    const place = placeOf(written.object);
    this.#seenWrites.set(place, (this.#seenWrites.get(place) ?? 0) + 1);
    for (const each of channel ? [channel] : sharing.flatMap((state) => this.#channelsOf(state)))
      this.#count(each, fact);
  }

  #count(channel: Channel, fact: Fact & { type: 'signal' }) {
    const { verdict } = this;
    if (channel.signal.id === channel.owners[0].owner.trigger.id) {
      verdict.triggers[channel.adapter] = (verdict.triggers[channel.adapter] ?? 0) + 1;
    }
    const excess = ++channel.writes - channel.changes;
    if (excess <= 0) return;
    const finding = `${fact.id} at ${fact.version}: write ${channel.writes} for ${channel.changes} changes`;
    verdict[this.#findingFor(channel, excess, fact.at)].push(finding);
  }

  /** Each new term and each gap in the watch can cost the controller the sight of one refresh. */
  #findingFor({ signal: { object }, since, changes, isRefresh }: Channel, excess: number, until: number) {
    if (changes === 0) return 'needless';
    if (!isRefresh) return 'repeated';
    const within = (at: number) => at >= since && at <= until;
    const terms = this.#terms.filter(within).length;
    if (excess <= terms) return 'afterCrash';
    const lists = this.#requests.filter(
      ({ at, verb, resource, namespace }) =>
        verb === 'list' &&
        within(at) &&
        placeOf(object).startsWith(`${resource} ${namespace ? `${namespace}/` : ''}`),
    );
    return excess <= terms + lists.length ? 'afterRelist' : 'repeated';
  }

  /** A record is believed only where that makes the verdict stricter. */
  #rest({ id, uid, versions, version }: Fact & { type: 'rest' }) {
    const state = this.#owners.find(({ owner }) => idOf(owner.object) === id);
    const isLatest = (source: string) => versions[source] === this.#sources.get(source)?.version;
    if (!state?.owner.reads.every(({ source }) => isLatest(idOf(source)))) return;
    if (state.uid === uid && state.delivered !== state.content) {
      this.verdict.lost.push(`${id} is behind, and its record says Current at ${version}`);
    }
    Object.assign(state, { uid, delivered: state.content, resting: true });
    for (const channel of this.#channelsOf(state)) {
      if (channel.owners.every(({ resting }) => resting)) Object.assign(channel, { changes: 0, writes: 0 });
    }
  }
}

/** `requests` are the controller's, from the audit log. */
export function judge(owners: Owner[], facts: Fact[], requests: AuditedRequest[]): Verdict {
  const replay = new Replay(owners, requests);
  for (const fact of facts.toSorted((a, b) => a.version - b.version)) replay.take(fact);
  return replay.end();
}
