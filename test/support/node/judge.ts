// Holds what `audit` says against what the containers really have.
import { expect } from 'vitest';
import { eventually } from '../eventually.ts';
import { type Commands, commandsOf } from '../program/commands.ts';
import { POD_TIMEOUT, type RealNode } from './node.ts';

/** For a failure's message. */
export function outputOf({ stdout, stderr }: { stdout: string; stderr: string }) {
  return `${stdout}\n${stderr}\n`;
}

/** For the Secret `db` of a namespace that one test has to itself. */
export class Judge {
  readonly commands: Commands;
  readonly #node: RealNode;
  readonly #namespace: string;

  constructor(node: RealNode, namespace: string, flags: string[] = []) {
    this.commands = commandsOf({ cluster: node.cluster, namespace, flags });
    this.#node = node;
    this.#namespace = namespace;
  }

  /** Waits until this many pods hold the value. */
  held(value: string, pods = 1) {
    const check = async () => expect(await this.#node.holding(this.#namespace, value)).toHaveLength(pods);
    return eventually(check, POD_TIMEOUT);
  }

  /** Before the change `audit` must exit with 0, or a later refusal would prove nothing. */
  async expectAtRest() {
    const result = await this.commands('audit', 'secret/db', '--wait', '--timeout=30s');
    expect(result.code, outputOf(result)).toBe(0);
  }

  /** `audit` must find something stale, or say that it cannot know. */
  async expectNoAllClear(...flags: string[]) {
    const result = await this.commands('audit', 'secret/db', ...flags);
    expect([2, 4], outputOf(result)).toContain(result.code);
    return result;
  }

  /** The same, while a pod holds the old value from before the audit until after it. */
  async expectRefusal(old: string, ...flags: string[]) {
    const before = await this.#node.holding(this.#namespace, old);
    const result = await this.expectNoAllClear(...flags);
    const after = await this.#node.holding(this.#namespace, old);
    expect(after.filter((pod) => before.includes(pod))).not.toEqual([]);
    return result;
  }

  /** `audit --wait` must end with 0, and at that moment no container may hold the old value. */
  async expectAllClear(old: string, ...flags: string[]) {
    const result = await this.commands('audit', 'secret/db', '--wait', '--timeout=90s', ...flags);
    expect(result.code, outputOf(result)).toBe(0);
    expect(await this.#node.holding(this.#namespace, old), outputOf(result)).toEqual([]);
  }
}
