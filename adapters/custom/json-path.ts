import {
  FunctionExpressionType,
  JSONPathEnvironment,
  jsonpath,
  type FilterFunction,
  type JSONPathQuery,
  type JSONValue,
} from 'json-p3';
import { RE2JS } from 're2js';

/** A filter can take its pattern from the object, which a tenant writes. */
const LONGEST_PATTERN = 256;

/** Replaces the library's `match` and `search`, which use JavaScript's backtracking engine. */
function linearRegex(test: (pattern: RE2JS, text: string) => boolean): FilterFunction {
  return {
    argTypes: [FunctionExpressionType.ValueType, FunctionExpressionType.ValueType],
    returnType: FunctionExpressionType.LogicalType,
    call(text, pattern) {
      if (typeof text !== 'string' || typeof pattern !== 'string') return false;
      try {
        return pattern.length <= LONGEST_PATTERN && test(RE2JS.compile(pattern), text);
      } catch {
        // RFC 9535: a pattern that is not valid matches nothing.
        return false;
      }
    },
  };
}

const environment = new JSONPathEnvironment();
environment.functionRegister.set(
  'match',
  linearRegex((pattern, text) => pattern.testExact(text)),
);
environment.functionRegister.set(
  'search',
  linearRegex((pattern, text) => pattern.test(text)),
);

/** An RFC 9535 JSONPath. One that starts with `@` in place of `$` is read from the current item. */
export class Path {
  readonly text: string;
  readonly relative: boolean;
  readonly #query: JSONPathQuery;

  /** Throws if the text is not a JSONPath. */
  constructor(text: string) {
    this.text = text;
    this.relative = text.startsWith('@');
    this.#query = environment.compile(this.relative ? `$${text.slice(1)}` : text);
  }

  /** Whether it can select one value at most. */
  get singular(): boolean {
    return this.#query.singularQuery();
  }

  /** The field names along it, if it consists of nothing else. */
  get fields(): string[] | undefined {
    const selectors = this.#query.segments.flatMap((segment) => segment.selectors);
    const names = selectors.filter((selector) => selector instanceof jsonpath.selectors.NameSelector);
    return this.singular && names.length === selectors.length ? names.map(({ name }) => name) : undefined;
  }

  all(object: unknown, item?: unknown): unknown[] {
    return this.#query.query((this.relative ? item : object) as JSONValue).values();
  }

  first(object: unknown, item?: unknown): unknown {
    return this.all(object, item)[0];
  }
}
