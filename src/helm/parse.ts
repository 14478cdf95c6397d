import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  type Scalar as ScalarNode,
  type YAMLMap,
} from 'yaml';
import type { ValuesFormat } from '../adapter.ts';
import { type Scalar, typeScalar } from './scalars.ts';
import { lineAt, parseSyntax, STATES_INDENT, type Syntax } from './syntax.ts';
import { checkDepth, emptyValues, isValues, Unsure, type Value, type Values } from './values.ts';

/** Words, signs and spaces. The first takes about a tenth of a second, which is all that a controller may spare. */
export const MOST_TOKENS = { controller: 50_000, command: 400_000 };
/** Of what aliases stand for, all told. Go's own limit, which depends on the rest of the text, is never lower. */
const MOST_ALIASED = { nodesEach: 50, nodes: 50_000, characters: 4 * 2 ** 20 };
const LONGEST_KEY = 1000;

type Key = Exclude<Scalar, null | number>;

/** Reads a values file as Go does. Throws `Unsure` where it might not. */
export function parseValues(bytes: Buffer, format: ValuesFormat, mostTokens: number): Values {
  const syntax = parseSyntax(bytes, format, mostTokens);
  const value = new Converter(syntax).value(syntax.document?.contents ?? null, { depth: 0 });
  if (value !== null && !isValues(value)) throw new Unsure('is not a map');
  return value ?? emptyValues();
}

interface Context {
  depth: number;
  inFlow?: boolean;
  /** It is read for the second time, through an alias. */
  aliased?: boolean;
}

class Converter {
  readonly #syntax: Syntax;
  readonly #anchors = new Map<string, ParsedNode>();
  /** An anchor can be given again, and an alias means the last one before it. */
  readonly #targets = new Map<ParsedNode, ParsedNode | undefined>();
  readonly #counts = { written: 0, nodes: 0, characters: 0 };

  constructor(syntax: Syntax) {
    this.#syntax = syntax;
  }

  value(written: ParsedNode | null, outer: Context): Value {
    if (!written) return null;
    const [node, context] = this.#enter(written, outer);
    if (isSeq(node)) return node.items.map((item) => this.value(item, context));
    if (isMap(node)) return this.#stringKeyed(this.#entries(node, context), node);
    const scalar = this.#scalar(node, outer);
    return typeof scalar === 'bigint' && Number.isSafeInteger(Number(scalar)) ? Number(scalar) : scalar;
  }

  /** Gives what the node stands for, and the context of its children. */
  #enter(written: ParsedNode, outer: Context): [ParsedNode, Context] {
    checkDepth(outer.depth);
    if (!outer.aliased && written.anchor) this.#anchors.set(written.anchor, written);
    if (!outer.aliased && isAlias(written)) this.#targets.set(written, this.#anchors.get(written.source));
    const node = isAlias(written) ? this.#targets.get(written) : written;
    if (!node || (node.tag && !isScalar(node)))
      throw this.#unsure('has a tag, or an alias without an anchor', written);
    const aliased = outer.aliased || node !== written;
    const counts = this.#counts;
    counts[aliased ? 'nodes' : 'written']++;
    if (aliased && isScalar(node)) counts.characters += node.source.length;
    const mostNodes = Math.min(MOST_ALIASED.nodes, 400 + counts.written * MOST_ALIASED.nodesEach);
    if (counts.nodes > mostNodes || counts.characters > MOST_ALIASED.characters)
      throw this.#unsure('has aliases that stand for too much', written);
    return [
      node,
      { depth: outer.depth + 1, aliased, inFlow: !isScalar(node) && !isAlias(node) && node.flow },
    ];
  }

  /** The later of two entries wins, even if it comes from a merge key. */
  #entries(map: YAMLMap.Parsed, context: Context): Map<Key, Value> {
    const entries = new Map<Key, Value>();
    for (const { key, value } of map.items) {
      const name = this.#key(key, value, context);
      if (name === '<<' && isScalar(key) && key.type === 'PLAIN' && !key.tag) {
        for (const entry of this.#merged(value, context).flatMap((merged) => [...merged]))
          entries.set(...entry);
      } else entries.set(name, this.value(value, context));
    }
    return entries;
  }

  #merged(written: ParsedNode | null, outer: Context, inList = false): Map<Key, Value>[] {
    if (!written) throw new Unsure('has a merge key without a map');
    const [node, context] = this.#enter(written, outer);
    if (isMap(node)) return [this.#entries(node, context)];
    if (!isSeq(written) || inList) throw this.#unsure('has a merge key without a map', written);
    return written.items.flatMap((item) => this.#merged(item, context, true)).reverse();
  }

  #key(node: ParsedNode, value: ParsedNode | null, context: Context): Key {
    const { text } = this.#syntax;
    const [start, end] = node.range;
    // Only after quotes does Go take a colon without a space.
    const colon = isScalar(node) && node.type === 'PLAIN' ? /^ *:\s/ : /^ *:/;
    const onOneLine =
      end - start < LONGEST_KEY &&
      /^[^\n]+$/.test(text.slice(start, end)) &&
      colon.test(text.slice(end, end + 20));
    const lacksValue = context.inFlow && (!value || value.range[0] === value.range[1]);
    const key =
      isScalar(node) && !node.anchor && onOneLine && !lacksValue
        ? this.#scalar(this.#enter(node, context)[0], context)
        : null;
    if (key === null || typeof key === 'number' || (typeof key === 'bigint' && key >= 2n ** 63n))
      throw this.#unsure('has a key that is neither text nor an integer', node);
    return key;
  }

  #stringKeyed(entries: Map<Key, Value>, node: ParsedNode): Values {
    const values = emptyValues();
    for (const [key, value] of entries) {
      if (String(key) in values) throw this.#unsure('has one key both with and without quotes', node);
      values[String(key)] = value;
    }
    return values;
  }

  #scalar(node: ParsedNode, { inFlow }: Context): Scalar {
    if (!isScalar(node)) throw this.#unsure('has an alias of an alias', node);
    const { source, type, tag } = node;
    if (type === 'BLOCK_LITERAL' || type === 'BLOCK_FOLDED') return this.#block(node);
    if (type !== 'PLAIN') return source;
    if (source.includes('\t') || (inFlow && /\?|^:|:$|^-$/.test(source)))
      throw this.#unsure('has text that needs quotes', node);
    try {
      return tag ? source : typeScalar(source);
    } catch (error) {
      throw error instanceof Unsure ? this.#unsure(error.message, node) : error;
    }
  }

  #block(node: ScalarNode.Parsed): string {
    const { text, unterminated } = this.#syntax;
    const raw = text.slice(node.range[0], node.range[1]);
    // The parsers differ on lines of nothing but spaces at its start and its end.
    const lines = raw.split('\n').slice(1, -1);
    const hasText = (line: string) => /[^ ]/.test(line);
    const [first, last] = [lines.findIndex(hasText), lines.findLastIndex(hasText)];
    const indent = lines[first]?.search(/[^ ]/) ?? 0;
    const atEnd = unterminated && node.range[1] === text.length;
    const statesIndent = STATES_INDENT.test(raw);
    const isOdd = (line: string, n: number) =>
      (n < first || n > last) && line.length > (statesIndent ? 0 : indent);
    const spacesFollow = statesIndent && /^\n* +\n/.test(text.slice(node.range[1]));
    if (lines.some(isOdd) || spacesFollow || (atEnd && (last < 0 || last < lines.length - 1)))
      throw this.#unsure('has a block of text that starts or ends with spaces', node);
    return atEnd ? node.source.replace(/\n$/, '') : node.source;
  }

  #unsure(why: string, node: ParsedNode): Unsure {
    return new Unsure(why, lineAt(this.#syntax.text, node.range[0]));
  }
}
