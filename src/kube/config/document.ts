import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, SetupError } from '../../runtime/errors.ts';
import { parseYaml, YamlError } from '../../runtime/yaml.ts';

const fields = z.record(z.string(), z.unknown()).nullish();
const entries = z
  .array(z.object({ name: z.string(), cluster: fields, user: fields, context: fields }))
  .nullish()
  .transform((list) => list ?? []);
const documentSchema = z.object({
  clusters: entries,
  users: entries,
  contexts: entries,
  'current-context': z.string().nullish(),
});

/** One kubeconfig file. */
export type Document = z.infer<typeof documentSchema>;

const FILE_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile', 'token-file'];

/** Parses without ever quoting the text, which holds credentials. */
function parse(text: string, origin: string, mostTokens?: number): Document {
  try {
    return documentSchema.parse(parseYaml(text, mostTokens)[0]?.toJS());
  } catch (error) {
    const where = error instanceof YamlError && error.line ? ` at line ${error.line}` : '';
    throw new SetupError(`${origin} is not a valid kubeconfig${where}: check it with "kubectl config view"`);
  }
}

function sections(document: Document): Record<string, unknown>[] {
  return [...document.clusters, ...document.users].map((entry) => entry.cluster ?? entry.user ?? {});
}

/** Its paths are made absolute. */
export function readDocument(file: string): Document {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw new SetupError(`cannot read kubeconfig ${file} (${messageOf(error)}): give a readable file`);
  }
  const document = parse(text, file, Infinity);
  for (const section of sections(document)) {
    for (const field of FILE_FIELDS) {
      const path = section[field];
      if (typeof path === 'string' && path) section[field] = resolve(dirname(file), path);
    }
    const exec = (section.exec ?? {}) as { command?: unknown };
    // A bare name is looked up on the PATH.
    if (typeof exec.command === 'string' && basename(exec.command) !== exec.command) {
      exec.command = resolve(dirname(file), exec.command);
    }
  }
  return document;
}

/** A kubeconfig from a Secret: whoever wrote it must not be able to run programs or read files here. */
export function parseUntrustedDocument(text: string, origin: string): Document {
  const document = parse(text, origin);
  for (const section of sections(document)) {
    const field = ['exec', 'auth-provider', ...FILE_FIELDS].find((name) => section[name]);
    if (field) {
      throw new SetupError(
        `${origin} uses "${field}", which is refused: embed a token or certificate instead`,
      );
    }
  }
  return document;
}
