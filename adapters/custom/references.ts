import type { KubeObject, Reference, SourceKind } from '../../src/adapter.ts';
import type { Definition, ReferenceRule } from './definition.ts';
import { Path } from './json-path.ts';

const KINDS = new Map<string, SourceKind>([
  ['secret', 'Secret'],
  ['configmap', 'ConfigMap'],
]);
const NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;
const KEY = /^[\w.-]{1,253}$/;

export function isTrue(value: unknown): boolean {
  return value === true || (typeof value === 'string' && value.toLowerCase() === 'true');
}

/** What one object reads. Warnings name the path and never the value, which may be anything. */
export function extractReferences(
  { name, references: rules, crossNamespace }: Definition,
  object: KubeObject,
): { references: Reference[]; warnings: string[] } {
  const references: Reference[] = [];
  const warnings = new Set<string>();
  const declared = !crossNamespace && Boolean(object.metadata.namespace);
  for (const [index, rule] of rules.entries()) {
    const items = rule.each?.all(object) ?? [object];
    for (const found of items.flatMap((item) => fromItem(rule, object, item))) {
      if (typeof found === 'string')
        warnings.add(`Adapter ${name} skips a reference (references[${index}]): ${found}.`);
      else references.push({ ...found, ...(declared && { declared }) });
    }
  }
  return { references, warnings: [...warnings] };
}

/** Each result is a reference, or what is wrong with it. */
function fromItem(rule: ReferenceRule, object: KubeObject, item: unknown): (Reference | string)[] {
  const read = (field: Path | string | undefined): unknown =>
    (field instanceof Path ? field.first(object, item) : field) || undefined;
  const names = (rule.name instanceof Path ? rule.name.all(object, item) : [rule.name]).filter(Boolean);
  const kindText = read(rule.kind);
  const kind = typeof kindText === 'string' ? KINDS.get(kindText.toLowerCase()) : undefined;
  const namespace = read(rule.namespace) ?? object.metadata.namespace;
  const key = read(rule.key) ?? rule.defaultKey;
  const optional = isTrue(read(rule.optional));

  return names.map((name) => {
    if (!kind) return `${show(rule.kind)} must be Secret or ConfigMap`;
    if (!fits(name, NAME)) return `${show(rule.name)} must be an object's name`;
    if (!fits(namespace, NAME)) return `${show(rule.namespace ?? '"namespace"')} must give a namespace`;
    if (key !== undefined && !fits(key, KEY)) return `${show(rule.key ?? '')} must be a key`;
    // Nothing says which of a ConfigMap's two maps the tool reads, so both count.
    const binary = kind === 'ConfigMap';
    return {
      kind,
      namespace,
      name,
      ...(key && { key }),
      ...(optional && { optional }),
      ...(binary && { binary }),
    };
  });
}

function fits(value: unknown, pattern: RegExp): value is string {
  return typeof value === 'string' && pattern.test(value);
}

function show(field: Path | string): string {
  return field instanceof Path ? field.text : field;
}
