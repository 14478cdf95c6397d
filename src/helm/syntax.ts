// The `yaml` package follows YAML 1.2, and Go's parser 1.1 with quirks. This admits only text that both read alike.
import { isUtf8 } from 'node:buffer';
import { Composer, CST, type Document, Lexer, Parser, visit } from 'yaml';
import type { ValuesFormat } from '../adapter.ts';
import { DEEPEST, Unsure } from './values.ts';

/** The API server takes no request of more than 3 MiB. */
const LARGEST = 4 * 2 ** 20;
/** Go refuses control characters, and takes some others for line ends. */
const ODD_CHARACTER = /(?![\t\n])\p{Cc}|[\u2028\u2029\ufeff\ufffe\uffff]/u;
const TAB_IN_INDENTATION = /^ *\t/gm;
/** The header of a block of text, such as `|2`. */
export const STATES_INDENT = /^.[-+]?\d/;
const MARKER = /^(---|\.\.\.)(?=\s|$)/gm;

export interface Syntax {
  document: Document.Parsed | undefined;
  /** What the offsets in `document` are of. It ends with a line end. */
  text: string;
  /** That line end is not in what Go parses. */
  unterminated: boolean;
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

/** Parses the first document, which is all that the tools read. */
export function parseSyntax(bytes: Buffer, format: ValuesFormat, mostTokens: number): Syntax {
  const syntax = parseWithErrors(bytes, format, mostTokens);
  const { document, text } = syntax;
  const tab = tabInIndentation(syntax);
  if (tab !== undefined) throw new Unsure('has a tab in its indentation', lineAt(text, tab));
  const [error] = [...(document?.errors ?? []), ...(document?.warnings ?? [])];
  if (error) throw new Unsure('is not plain YAML', lineAt(text, error.pos[0]));
  return syntax;
}

/** The offset of the first line that is indented with a tab. In a block of text, a tab after the indentation is text. */
function tabInIndentation({ document, text }: Syntax): number | undefined {
  const tabs = new Set(Array.from(text.matchAll(TAB_IN_INDENTATION), ({ index }) => index));
  if (tabs.size === 0 || !document) return [...tabs][0];
  visit(document, {
    Scalar(_, { type, range }) {
      if (!range || (type !== 'BLOCK_LITERAL' && type !== 'BLOCK_FOLDED')) return;
      const block = text.slice(range[0], range[1]);
      const [, indentation, first] = /\n( *)([^ \n])/.exec(block) ?? [];
      // Go takes the indentation from the first line, unless the header states it, and refuses a tab there.
      if (!indentation || (first === '\t' && !STATES_INDENT.test(block))) return;
      for (const { 0: start, index } of block.matchAll(TAB_IN_INDENTATION))
        if (start.length > indentation.length) tabs.delete(range[0] + index);
    },
  });
  return [...tabs][0];
}

/** The same, but it leaves errors of syntax in the document. */
export function parseWithErrors(bytes: Buffer, format: ValuesFormat, mostTokens: number): Syntax {
  if (bytes.length > LARGEST) throw new Unsure(`is larger than ${LARGEST / 2 ** 20} MiB`);
  if (!isUtf8(bytes)) throw new Unsure('is not UTF-8');
  const whole = bytes.toString();
  const cut = (format === 'yaml-stream' ? firstOfStream(whole.replaceAll('\r\n', '\n')) : whole)
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n');
  // A text of many lines is one token, and each of its lines costs as much as a token does.
  if (cut.split('\n', mostTokens + 1).length > mostTokens)
    throw new Unsure(`has more than ${mostTokens.toLocaleString('en')} lines`);
  const odd = cut.search(ODD_CHARACTER);
  if (odd >= 0) throw new Unsure('has a control character', lineAt(cut, odd));
  const first = firstDocument(cut);
  const unterminated = !first.endsWith('\n');
  const text = unterminated ? `${first}\n` : first;
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' });
  const [document] = composer.compose(tokensOf(text, mostTokens));
  return { document, text, unterminated };
}

/** Kubernetes' decoder cuts at the first line that starts with `---` and follows anything, be it a comment. */
function firstOfStream(text: string): string {
  if (text === '') throw new Unsure('is empty');
  for (const { index, 1: rest = '' } of text.matchAll(/(?<=^|\n)---([^\n]*)/g)) {
    if (!/^ *(#|$)/.test(rest)) throw new Unsure('has text after a document marker', lineAt(text, index));
    if (index > 0) return text.slice(0, index);
  }
  return text.endsWith('\n') ? text : `${text}\n`;
}

function firstDocument(text: string): string {
  const [first, second] = text.matchAll(MARKER);
  const opens = first?.[1] === '---' && !/^ *[^ #\n]/m.test(text.slice(0, first.index));
  const end = opens ? second : first;
  const odd = [first, end].find(
    (marker) => marker && !/^\.{3}$|^--- *(#|$)/.test(restOfLine(text, marker.index)),
  );
  if (odd) throw new Unsure('has text after a document marker', lineAt(text, odd.index));
  if (end?.[1] === '...' && !/^ *[^ #\n]/m.test(text.slice(0, end.index)))
    throw new Unsure('ends before it begins');
  return text.slice(0, end?.index);
}

function restOfLine(text: string, from: number): string {
  return text.slice(from).split('\n', 1)[0] ?? '';
}

/** Stops at a limit before the rest is lexed. */
function* tokensOf(text: string, mostTokens: number): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  let isScalar = false;
  let isLineStart = true;
  for (const lexeme of new Lexer().lex(text)) {
    if (++count > mostTokens)
      throw new Unsure(`has more than ${mostTokens.toLocaleString('en')} words, signs and spaces`);
    if (parser.stack.length > DEEPEST) throw new Unsure(`is nested more than ${DEEPEST} deep`);
    const oddity = isScalar || (lexeme.trim() === '' && isLineStart) ? undefined : oddityOf(lexeme);
    isLineStart = lexeme.endsWith('\n') || (isLineStart && lexeme.trim() === '');
    if (oddity) throw new Unsure(oddity, lineAt(text, parser.offset));
    isScalar = lexeme === CST.SCALAR;
    yield* parser.next(lexeme);
  }
  yield* parser.end();
}

function oddityOf(lexeme: string): string | undefined {
  switch (CST.tokenType(lexeme)) {
    case 'space':
      return lexeme.includes('\t') ? 'has a tab between words' : undefined;
    case 'directive-line':
    case 'explicit-key-ind':
      return 'has a directive or an explicit key';
    case 'anchor':
    case 'alias':
      return /^.[\w-]+$/.test(lexeme) ? undefined : 'has an anchor with an unusual name';
    case 'tag':
      return lexeme === '!!str' ? undefined : 'has a tag';
    case 'double-quoted-scalar':
      // Go refuses an escaped slash and half of a surrogate pair, and keeps empty lines after an escaped line end.
      return /\\(\/|(u|U0000)[dD][89a-fA-F]|\n *\n)/.test(lexeme.replaceAll('\\\\', '_'))
        ? 'has an unusual escape'
        : undefined;
    default:
      return undefined;
  }
}
