import { z } from 'zod';
import { type Option, parseDuration } from '../adapter.ts';
import { parseYaml } from '../runtime/yaml.ts';

const TRUE = ['true', 'yes', 'on', '1'];
const FALSE = ['false', 'no', 'off', '0'];

/** Flags and variables are text; in a YAML file the same value may be a number or a boolean. */
const text = z.union([z.string(), z.number(), z.boolean()]).transform((value) => String(value).trim());
const word = text.transform((value) => value.toLowerCase());

export interface OptionSchema {
  schema: z.ZodType;
  /** Completes "write ...". */
  expected: string;
}

/** The one place that says what an option accepts, whether it comes from a flag, a variable or the file. */
export function schemaOf(option: Option): OptionSchema {
  switch (option.type) {
    case 'boolean':
      return { schema: word.pipe(z.stringbool({ truthy: TRUE, falsy: FALSE })), expected: 'true or false' };
    case 'choice':
      return { schema: word.pipe(z.enum(option.choices)), expected: `one of ${option.choices.join(', ')}` };
    case 'duration':
      return {
        schema: text.transform(parseDuration).pipe(z.number()),
        expected: 'a duration such as 500ms, 30s, 1m30s or 0',
      };
    case 'integer':
    case 'number':
      return numberSchema(option.type === 'integer', option.min ?? 0);
    case 'string':
      return {
        schema: matching(option.pattern?.test),
        expected: option.pattern?.expected ?? `a ${option.placeholder}`,
      };
    case 'list':
      return {
        schema: z
          .union([z.array(text), text.transform((value) => [value])])
          .transform((items): unknown[] => [
            ...new Set(
              items
                .flatMap((item) => item.split(','))
                .map((item) => item.trim())
                .filter(Boolean),
            ),
          ])
          .pipe(z.array(matching(option.pattern?.test))),
        expected: `a list, each entry ${option.pattern?.expected ?? `a ${option.placeholder}`}`,
      };
    case 'structure':
      return {
        schema: z
          .unknown()
          .transform(readYaml)
          .pipe(z.custom((value) => typeof value === 'object')),
        expected: 'a YAML or JSON list or map',
      };
  }
}

function numberSchema(whole: boolean, min: number): OptionSchema {
  const digits = text.pipe(z.string().regex(whole ? /^\d+$/ : /^(\d+\.?\d*|\.\d+)$/));
  return {
    schema: digits.transform(Number).pipe(z.number().min(min)),
    expected: `a ${whole ? 'whole ' : ''}number of ${min} or more`,
  };
}

function matching(pattern = /./): z.ZodType<string> {
  return text.pipe(z.string().regex(pattern));
}

function readYaml(value: unknown): unknown {
  try {
    if (typeof value !== 'string') return value;
    const [document, ...others] = parseYaml(value);
    return others.length > 0 ? undefined : (document?.toJS() ?? null);
  } catch {
    return undefined;
  }
}
