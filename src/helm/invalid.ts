// Finds the mistakes that Go's parser surely refuses. It allows more than YAML 1.2 does, so not every error counts.
import { isScalar, isSeq, type ParsedNode, type YAMLError } from 'yaml';
import type { ValuesFormat } from '../adapter.ts';
import { lineAt, parseWithErrors } from './syntax.ts';
import { Unsure } from './values.ts';

const CERTAIN = new Set<YAMLError['code']>([
  'BAD_DQ_ESCAPE',
  'BAD_INDENT',
  'BAD_SCALAR_START',
  'BLOCK_AS_IMPLICIT_KEY',
  'MISSING_CHAR',
  'MULTILINE_IMPLICIT_KEY',
  'TAB_AS_INDENT',
  'UNEXPECTED_TOKEN',
]);

/** The line of the first mistake, if the tool cannot parse these values. */
export function invalidLine(bytes: Buffer, format: ValuesFormat, mostTokens: number): number | undefined {
  try {
    const { document, text } = parseWithErrors(bytes, format, mostTokens);
    const [error] = document?.errors ?? [];
    const offset = error ? offsetOfError(error, text) : offsetIfNoMap(document?.contents);
    return offset === undefined ? undefined : lineAt(text, Math.min(offset, text.length - 1));
  } catch (error) {
    if (error instanceof Unsure) return undefined;
    throw error;
  }
}

function offsetIfNoMap(contents: ParsedNode | null | undefined): number | undefined {
  const isText = isScalar(contents) && !/^(~|null|)$/i.test(contents.source);
  return isText || isSeq(contents) ? contents.range[0] : undefined;
}

function offsetOfError({ code, message, pos: [start] }: YAMLError, text: string): number | undefined {
  if (!CERTAIN.has(code) || /^Comments must|flow sequence pairs/.test(message)) return undefined;
  const rest = text.slice(start);
  // Go lets a block of text begin in its key's column.
  if (/^\s*[|>]/.test(rest)) return undefined;
  // In Go, quotes and brackets may go on in lines with any indentation.
  const [, closer] = /(?:closing|end with a) (["'\]}])/.exec(message) ?? [];
  if (closer) return rest.includes(closer) ? undefined : start;
  // Go ignores whatever follows the first node. Nothing can follow a map that starts in the first column.
  const startsInFirstColumn = /^(?:(?: *(?:#.*)?|---.*)\n)*[\w"']/.test(text);
  return startsInFirstColumn ? start : undefined;
}
