// One owner, driven through the plan's pure functions with real digests and a clock of its own.
import { Digester } from '../../../src/api/digest.ts';
import { referenceId } from '../../../src/api/keys.ts';
import { statusSchema } from '../../../src/api/resync.ts';
import { compare } from '../../../src/plan/changes/compare.ts';
import { start } from '../../../src/plan/changes/request.ts';
import { firstClosedGate } from '../../../src/plan/gates/gates.ts';
import { missingGate } from '../../../src/plan/gates/timing.ts';
import { classifyChanges } from '../../../src/plan/state.ts';

export const TIMING = { hold: false, debounce: 2000, maxDelay: 30_000, deleteGrace: 30_000 };

export function reads(name, more = {}) {
  return { kind: 'ConfigMap', namespace: 'apps', name, key: 'values', ...more };
}

const digests = new WeakMap<Digester, Map<string, string>>();
const DIGESTER = new Digester(Buffer.alloc(32, 1));

/** The property test asks for the same few again and again. */
function digestOf(digester: Digester, reference, payload) {
  if (!digests.has(digester)) digests.set(digester, new Map());
  const [known, key] = [digests.get(digester)!, JSON.stringify([reference, payload?.data])];
  if (!known.has(key))
    known.set(key, digester.of(payload && digester.snapshot('', reference, payload), reference));
  return known.get(key)!;
}

const ALONE = { waits: [], approvedAbove: [], underPolicy: false, isPlaced: true, dependencies: {} };

function decide(comparison, timing, now) {
  const state = classifyChanges(comparison.status);
  const input = { ...comparison, ...ALONE, ...state, timing, now };
  const gate = state.type === 'at-rest' ? missingGate(input) : firstClosedGate(input);
  if (gate && state.type !== 'under-way') return { type: 'wait', gate };
  return state.type === 'at-rest' ? { type: 'rest' } : { type: 'deliver', request: state.request, gate };
}

export class OwnerModel {
  now = Date.parse('2030-01-01T00:00:00Z');
  timing = { ...TIMING };
  sources = new Map();
  trigger;
  digester = DIGESTER;
  status: any = { phase: 'Current', reason: '', message: '', ownerUID: 'uid', references: [] };
  references;
  #version = 0;
  #tokens = 0;

  constructor(references, sources = {}) {
    this.references = references;
    for (const [name, data] of Object.entries(sources)) this.write(name, data);
    this.look();
  }

  /** Text is the value of key `values`. */
  write(name, data, ignored = false) {
    const metadata = { resourceVersion: String(++this.#version) };
    this.sources.set(name, { metadata, data: typeof data === 'string' ? { values: data } : data, ignored });
  }

  /** Compares and decides, `after` milliseconds later. */
  look(after = 0) {
    this.now += after;
    const observations = this.references.map((reference) => this.#observe(reference));
    const moment = {
      ...this.timing,
      now: this.now,
      trigger: this.trigger,
      newToken: () => `t${++this.#tokens}`,
    };
    const comparison = compare(this.status, observations, moment);
    const decision: any = decide(comparison, this.timing, this.now);
    this.status = decision.type === 'rest' ? { ...comparison.status, request: undefined } : comparison.status;
    return decision;
  }

  /** The decision in a word: `rest`, `deliver`, or the reason of the wait. */
  verdict(after = 0) {
    const decision = this.look(after);
    return decision.type === 'wait' ? decision.gate.reason : decision.type;
  }

  start() {
    this.status = start(this.status, this.status.request, this.now);
  }

  finish() {
    this.start();
    this.status = { ...this.status, request: undefined };
  }

  /** The status as it would come back from the server. */
  stored() {
    return statusSchema.parse(JSON.parse(JSON.stringify(this.status)));
  }

  #observe(reference) {
    const stored = [...this.status.references, ...(this.status.remembered ?? [])].find(
      (entry) => referenceId(entry) === referenceId(reference),
    );
    const payload = this.sources.get(reference.name);
    if (payload === 'unreadable') return { reference, stored };
    const reading = {
      digest: digestOf(this.digester, reference, payload),
      resourceVersion: payload?.metadata.resourceVersion ?? '',
      ignored: payload?.ignored,
      rekeyed: stored && !this.digester.canCompare(stored.digest),
    };
    return { reference, stored, reading };
  }
}
