import { closeSync, openSync, readSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { messageOf, SetupError } from '../runtime/errors.ts';

const LARGEST_FILE = 2 ** 20;

/** The keys and values of a YAML file, as editors on any system save it. */
export function readConfigFile(file: string): Record<string, unknown> {
  const values = parseAllDocuments(decode(readStart(file), file), { logLevel: 'silent', merge: true })
    .map((document) => {
      const [error] = [...document.errors, ...document.warnings];
      if (error) throw invalid(file, error.message.split('\n')[0]?.replace(/:$/, ''));
      try {
        return document.toJS() as unknown;
      } catch (error) {
        throw invalid(file, messageOf(error));
      }
    })
    .filter((value) => value !== null);
  const [value = {}, ...others] = values;
  if (others.length > 0)
    throw new SetupError(`config file ${file} holds several YAML documents: merge them into one`);
  if (typeof value !== 'object' || Array.isArray(value)) {
    throw new SetupError(`config file ${file} is not a map: write one "key: value" on each line`);
  }
  return value as Record<string, unknown>;
}

function invalid(file: string, cause: string | undefined): SetupError {
  return new SetupError(`config file ${file} is not valid YAML (${cause}): correct it`);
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

/** Windows PowerShell writes UTF-16. The decoder drops a byte order mark. */
function decode(bytes: Buffer, file: string): string {
  const littleEndian = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0);
  const bigEndian = (bytes[0] === 0xfe && bytes[1] === 0xff) || bytes[0] === 0;
  try {
    const encoding = littleEndian ? 'utf-16le' : bigEndian ? 'utf-16be' : 'utf-8';
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw new SetupError(`config file ${file} is neither UTF-8 nor UTF-16: save it as UTF-8`);
  }
}
