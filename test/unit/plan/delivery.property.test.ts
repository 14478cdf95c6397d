import fc from 'fast-check';
import { expect, it } from 'vitest';
import { OwnerModel, reads } from './owner-model.ts';

const REFERENCES = [
  reads('required'),
  reads('optional', { optional: true }),
  reads('whole', { key: undefined }),
];
const name = fc.constantFrom(...REFERENCES.map((reference) => reference.name));
const value = fc.constantFrom('a', 'b', 'c');

const event = fc.oneof(
  { weight: 4, arbitrary: fc.record({ type: fc.constant('write'), name, values: value, other: value }) },
  fc.record({ type: fc.constant('delete'), name }),
  fc.record({ type: fc.constant('hold'), hold: fc.boolean() }),
  { weight: 3, arbitrary: fc.record({ type: fc.constant('time'), by: fc.constantFrom(500, 2000, 31_000) }) },
  {
    weight: 4,
    arbitrary: fc.record({
      type: fc.constant('pass'),
      crash: fc.constantFrom('', '', 'before the record', 'before the trigger'),
    }),
  },
  { weight: 2, arbitrary: fc.record({ type: fc.constant('deploy') }) },
);

/** The controller's write-ahead steps, a tool that reads the sources when it gets to a trigger, and crashes. */
class World {
  model = new OwnerModel(REFERENCES, { required: 'a', optional: 'a', whole: { values: 'a', other: 'a' } });
  record = this.model.stored();
  deployed = this.consumed();
  /** The token on the owner, and the one that the tool has handled. */
  requested;
  handled;
  /** Whether the consumed content has changed since the last request was written ahead. */
  changed = false;
  /** The tool read content that was replaced before any pass had recorded it: a stated limit. */
  unseen = false;
  #lastRecorded = this.consumed();
  tokens: string[] = [];

  consumed() {
    const dataOf = (source) => this.model.sources.get(source)?.data;
    return JSON.stringify([dataOf('required')?.values, dataOf('optional')?.values, dataOf('whole')]);
  }

  apply(step) {
    const before = this.consumed();
    if (step.type === 'write') this.model.write(step.name, { values: step.values, other: step.other });
    if (step.type === 'delete') this.model.sources.delete(step.name);
    if (step.type === 'hold') this.model.timing.hold = step.hold;
    if (step.type === 'time') this.model.now += step.by;
    if (step.type === 'pass') this.pass(step.crash);
    if (step.type === 'deploy') this.deploy();
    if (before === this.consumed()) return;
    this.changed = true;
    if (before === this.deployed && before !== this.#lastRecorded) this.unseen = true;
  }

  pass(crash = '') {
    const { model } = this;
    // Nothing but the record outlasts a pass, as if the process had restarted.
    model.status = this.record;
    const decision = model.look();
    const { request } = decision;
    const wanted = decision.type === 'deliver' && !decision.gate && this.requested !== request.token;
    if (wanted) model.start();
    else if (decision.type === 'deliver' && this.handled === request.token) model.finish();
    if (crash === 'before the record') return;
    this.record = model.stored();
    this.#lastRecorded = this.consumed();
    if (wanted && !request.startedAt) {
      expect(this.changed, 'a trigger needs a change').toBe(true);
      this.changed = false;
      this.unseen = false;
    }
    if (!wanted || crash === 'before the trigger') return;
    expect(model.timing.hold).toBe(false);
    expect(model.sources.has('required') && model.sources.has('whole')).toBe(true);
    this.requested = request.token;
    this.tokens.push(request.token);
  }

  deploy() {
    if (this.handled === this.requested) return;
    this.handled = this.requested;
    this.deployed = this.consumed();
  }

  settle() {
    this.apply({ type: 'hold', hold: false });
    for (const source of ['required', 'whole'].filter((source) => !this.model.sources.has(source))) {
      this.apply({ type: 'write', name: source, values: 'a', other: 'a' });
    }
    for (let turn = 0; turn < 4; turn++) {
      this.pass();
      this.deploy();
      this.model.now += 31_000;
    }
  }
}

it('after any edits, deletes and crashes, an owner ends on the last content, and each trigger had a change', () => {
  let judged = 0;
  let triggers = 0;
  const property = fc.property(fc.array(event, { minLength: 30, maxLength: 80, size: 'max' }), (steps) => {
    const world = new World();
    for (const step of steps) world.apply(step);
    world.settle();
    expect(world.record.request).toBeUndefined();
    expect(new Set(world.tokens).size).toBe(world.tokens.length);
    triggers += world.tokens.length;
    if (world.unseen) return;
    judged++;
    expect(world.deployed).toBe(world.consumed());
  });
  fc.assert(property, { seed: 20_300_101, numRuns: 3000 });
  // The excuse must stay the exception, and the runs must not be idle.
  expect(judged).toBeGreaterThan(2900);
  expect(triggers).toBeGreaterThan(3000);
}, 240_000);
