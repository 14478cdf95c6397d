import { closeSync, openSync, readSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { type Document, isScalar, visit } from 'yaml';
import { messageOf, SetupError } from '../runtime/errors.ts';
import { parseYaml, YamlError } from '../runtime/yaml.ts';

const LARGEST_FILE = 2 ** 20;

/** A file's keys and values, once as YAML types them, and once with every scalar as it was written. */
export interface ConfigFile {
  typed: Record<string, unknown>;
  written: Record<string, unknown>;
}

/** Reads a YAML file as editors on any system save it. */
export function readConfigFile(file: string): ConfigFile {
  // Windows PowerShell writes UTF-16, with a byte order mark.
  const text = legacyHookDecode(readStart(file), 'utf-8').replace(/\r\n?/g, '\n');
  const problem = (cause: string) => new SetupError(`config file ${file} ${cause}${noBreakHint(text)}`);
  if (text.includes('\0') || text.includes('\uFFFD')) {
    throw problem('is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8');
  }
  let maps: { typed: unknown; written: unknown }[];
  try {
    maps = parseYaml(text).map((document) => ({
      typed: document.toJS() as unknown,
      written: asWritten(document),
    }));
  } catch (error) {
    throw problem(
      `${error instanceof YamlError ? error.message : `cannot be read (${messageOf(error)})`}: correct it`,
    );
  }
  const [map = { typed: {}, written: {} }, ...others] = maps.filter(({ typed }) => typed !== null);
  if (others.length > 0) throw problem('holds several YAML documents: merge them into one');
  if (typeof map.typed !== 'object' || Array.isArray(map.typed)) {
    throw problem('is not a map: write one "key: value" on each line');
  }
  return map as ConfigFile;
}

/** Text that is copied from a web page has them, and an editor shows them as spaces. */
function noBreakHint(text: string): string {
  const line = text.split('\n').findIndex((each) => each.includes('\u00a0')) + 1;
  return line > 0 ? `; line ${line} has a no-break space, which YAML does not take for a space` : '';
}

/** `007` and `1e3` are good names, which YAML takes for numbers. It changes the document. */
function asWritten(document: Document): unknown {
  visit(document, (place, node) => {
    if (place !== 'key' && isScalar(node) && node.source !== undefined) node.value = node.source;
  });
  return document.toJS();
}

/** Reads in steps, because a pipe has no size to ask for. */
function readStart(file: string): Buffer {
  const buffer = Buffer.allocUnsafe(LARGEST_FILE + 1);
  let size = 0;
  try {
    const descriptor = openSync(file, 'r');
    for (let read = 1; read > 0 && size < buffer.length; size += read) {
      read = readSync(descriptor, buffer, size, buffer.length - size, null);
    }
    closeSync(descriptor);
  } catch (error) {
    throw new SetupError(
      `cannot read config file ${file} (${messageOf(error)}): give --config a readable file`,
    );
  }
  if (size > LARGEST_FILE)
    throw new SetupError(`config file ${file} is larger than 1 MiB: check the path, or shorten it`);
  return buffer.subarray(0, size);
}
