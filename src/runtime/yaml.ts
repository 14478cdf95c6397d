import {
  type Document,
  isPair,
  isScalar,
  Lexer,
  LineCounter,
  type Node,
  parseAllDocuments,
  visit,
} from 'yaml';

/** Words, signs and spaces. Parsing this many takes about half a second. */
const MOST_TOKENS = 200_000;
const MOST_ALIASES = 1000;
const DEEPEST = 100;

/** Its message completes "the file ...", and can quote the text. */
export class YamlError extends Error {
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(line ? `${message}, at line ${line}` : message);
    this.line = line;
  }
}

/** Parses in time that grows no faster than the text. No document has a repeated key or refers to itself. */
export function parseYaml(text: string, mostTokens = MOST_TOKENS): Document[] {
  checkSize(text, mostTokens);
  const lineCounter = new LineCounter();
  // The library's own search for repeated keys is quadratic.
  const documents = parseAllDocuments(text, {
    logLevel: 'silent',
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    lineCounter,
  });
  const lineOf = (offset = 0) => lineCounter.linePos(offset).line;
  for (const document of documents) {
    const [error] = [...document.errors, ...document.warnings];
    if (error) throw new YamlError(`is not valid YAML (${error.message})`, lineOf(error.pos[0]));
    checkNodes(document, (node) => lineOf(node.range?.[0]));
  }
  return documents;
}

function checkSize(text: string, mostTokens: number): void {
  let [tokens, aliases, depth] = [0, 0, 0];
  for (const token of new Lexer().lex(text)) {
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    else if (token.startsWith('*')) aliases++;
    if (++tokens > mostTokens)
      throw new YamlError(`has more than ${mostTokens.toLocaleString('en')} words, signs and spaces`);
    if (aliases > MOST_ALIASES) throw new YamlError('has more than 1,000 aliases');
    if (depth > DEEPEST) throw new YamlError(`is nested more than ${DEEPEST} deep`);
  }
}

function checkNodes(document: Document, lineOf: (node: Node) => number): void {
  const anchors = new Map<string, Node>();
  const enter = (node: Node, depth: number) => {
    // Each level is a collection and a pair.
    if (depth > 2 * DEEPEST) throw new YamlError(`is nested more than ${DEEPEST} deep`);
    if (node.anchor) anchors.set(node.anchor, node);
  };
  visit(document, {
    Value: (_, node, path) => enter(node, path.length),
    Map(_, map, path) {
      enter(map, path.length);
      const keys = new Set<unknown>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        if (keys.has(key.value)) throw new YamlError(`has the key "${key.source}" twice`, lineOf(key));
        keys.add(key.value);
      }
    },
    Alias(_, alias, path) {
      const target = anchors.get(alias.source);
      if (!target) throw new YamlError(`has an alias *${alias.source} without an anchor`, lineOf(alias));
      if (!path.includes(target)) return;
      const key = path.find(isPair)?.key;
      const place = isScalar(key) ? `the value of "${key.source}"` : 'a value';
      throw new YamlError(`makes ${place} contain itself through the alias *${alias.source}`, lineOf(alias));
    },
  });
}
