// What the plays of `audit` and `rotate` share: an estate with a past, and the record of what went wrong in it.
import { Random } from '../../support/checker/random.ts';
import { HISTORY } from '../../support/estates/api/store.ts';
import { describe, type Estate, externalSecretOf, linksOf, type Step } from '../../support/estates/estate.ts';
import { generate } from '../../support/estates/generate.ts';
import type { Purpose } from '../../support/estates/parts.ts';
import { Operator } from '../../support/estates/operator.ts';
import { describeStep, pastOf } from '../../support/estates/script.ts';
import { holds } from '../../support/estates/values.ts';
import { World } from '../../support/estates/world.ts';
import { Program, type Question } from './program.ts';

export const LONG_AGO = 2 * HISTORY + 60_000;

export class Play {
  readonly estate: Estate;
  readonly world: World;
  readonly operator: Operator;
  readonly program: Program;
  readonly random: Random;
  /** Each begins with the rule that was broken, and a colon. */
  readonly findings: string[] = [];
  /** What a person needs to understand them. */
  readonly story: string[];
  /** The links, steps and outcomes that it has had. */
  readonly covered: Set<string>;
  /** Each answer of the program. */
  readonly answers: unknown[] = [];
  readonly #purpose: Purpose;

  constructor(seed: number, purpose: Purpose) {
    this.#purpose = purpose;
    this.estate = generate(seed, purpose);
    this.world = new World(this.estate);
    this.operator = new Operator(this.world);
    this.program = new Program(this.world);
    this.random = new Random(seed, 'play');
    const { parts, hasController, nodes, skew } = this.estate;
    this.story = [
      ...parts.map(describe),
      `${nodes} nodes, ${skew} ms ahead, ${hasController ? 'a' : 'no'} controller`,
    ];
    this.covered = new Set([purpose, ...parts.flatMap(linksOf), ...(hasController ? ['controller'] : [])]);
  }

  get hasProducers() {
    return this.estate.parts.some((part) => part.type === 'push' || externalSecretOf(part));
  }

  /** The root as a user would name it. */
  name() {
    const { root } = this.estate;
    const producer = externalSecretOf(root);
    return producer && this.random.chance(0.25) ? `externalsecret/${producer.name}` : `secret/${root.name}`;
  }

  /** Plays `steps` on the estate's time, once the estate is there and has had its past. */
  async run(steps: () => Promise<void>) {
    await this.world.time
      .run(() => this.#begin().then(steps))
      .catch((error: Error) => this.findings.push(`error: ${error.stack}`));
    this.#checkSecrecy();
    return this;
  }

  /** Tells the command line that a question stands for. */
  tellCommand(command: string, { name, since, oldValue, keys }: Question) {
    const flags = [
      since && `--since ${new Date(since).toISOString()}`,
      oldValue && '--old-value',
      keys && `--key ${keys}`,
    ];
    this.tell([command, name, ...flags].filter(Boolean).join(' '));
  }

  async #begin() {
    await this.operator.install();
    await this.perform(pastOf(this.estate, this.#purpose));
    await this.world.clock.sleep(this.random.pick([20_000, LONG_AGO]) + this.random.below(1000));
    if (!this.estate.hasController) return;
    await this.program.startController();
    await this.world.clock.sleep(8000);
  }

  async perform(steps: Step[]) {
    for (const step of steps) {
      this.tell(describeStep(step));
      this.covered.add(step.action);
      await this.operator.play([step]);
    }
  }

  tell(line: string) {
    this.story.push(`${new Date(this.world.now).toISOString().slice(11, -1)} ${line}`);
  }

  /** No answer, request or line of the controller's log may hold a value. */
  #checkSecrecy() {
    const { network, log } = this.program;
    const output = [...this.answers.map(textOf), ...log].join('\n');
    if (holds(output, ...this.world.values)) this.findings.push('leak: a value is in the output');
    if (network.leaks.length > 0) this.findings.push(`leak: a value is in ${network.leaks[0]}`);
  }
}

export function textOf(answer: unknown) {
  return JSON.stringify(answer, (_, value) => {
    if (value instanceof Map || value instanceof Set) return [...value];
    return value?.type === 'Buffer' ? Buffer.from(value.data).toString() : value;
  });
}
