import { findCondition, type Condition, type KubeObject, type Reference } from '../../src/adapter.ts';
import type { Definition } from './definition.ts';
import { extractReferences, isTrue } from './references.ts';

interface CustomObject extends KubeObject {
  status?: { observedGeneration?: unknown; conditions?: unknown };
}

export interface Verdict {
  status: string;
  reason: string;
  /** Differs whenever the tool has visibly touched the condition. */
  stamp: string;
  observedGeneration?: number;
}

export interface State {
  references: Reference[];
  warnings: string[];
  generation: number;
  suspended: boolean;
  /** The annotation's value, or the counter's. A counter that holds no whole number is undefined. */
  trigger?: string | number;
  handled?: string;
  verdict?: Verdict;
}

/** Longer than any token or counter, so that a path to something else keeps little of it. */
const LONGEST_MARK = 128;

export function reduceCustom(definition: Definition, object: CustomObject): State {
  const { confirm, suspended } = definition;
  const handled = confirm?.handled?.first(object);
  const isMark = typeof handled === 'string' || typeof handled === 'number';
  return {
    ...extractReferences(definition, object),
    generation: object.metadata.generation ?? 0,
    suspended: isTrue(suspended?.first(object)),
    trigger: triggerOf(definition, object),
    handled: isMark ? String(handled).slice(0, LONGEST_MARK) : undefined,
    verdict: confirm?.condition ? verdictOf(object, confirm.condition) : undefined,
  };
}

function triggerOf({ trigger }: Definition, object: KubeObject): State['trigger'] {
  const { annotation } = trigger;
  if (annotation) {
    const token =
      typeof annotation === 'string' ? object.metadata.annotations?.[annotation] : annotation.first(object);
    return typeof token === 'string' ? token.slice(0, LONGEST_MARK) : undefined;
  }
  const count = trigger.counter?.first(object) ?? 0;
  return typeof count === 'number' && Number.isSafeInteger(count + 1) ? count : undefined;
}

function verdictOf({ status }: CustomObject, type: string): Verdict | undefined {
  const conditions = Array.isArray(status?.conditions) ? (status.conditions as Condition[]) : [];
  const condition: (Condition & { lastTransitionTime?: string; lastUpdateTime?: string }) | undefined =
    findCondition(conditions, type);
  if (!condition) return undefined;
  // Some tools put free text in a reason, and that could quote a value.
  const reason = /^[A-Z][A-Za-z0-9]{0,63}$/.exec(condition.reason ?? '')?.[0] ?? 'ConditionFalse';
  const observed = Number(condition.observedGeneration ?? status?.observedGeneration);
  return {
    status: condition.status,
    reason,
    stamp: [condition.status, reason, condition.lastTransitionTime, condition.lastUpdateTime].join(' '),
    ...(Number.isInteger(observed) && { observedGeneration: observed }),
  };
}
