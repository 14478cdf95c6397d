import { createCipheriv, createDecipheriv, createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import type { Source, ValuesFormat } from '../adapter.ts';

/** Changes whenever the same content would get another digest. */
const FORMAT = 1;
const DIGEST_BYTES = 18;
/** A fingerprint only tells which key changed. Whether anything did is never decided by one. */
const FINGERPRINT_LENGTH = 8;
/** One block of AES. */
const CONTENT_BYTES = 16;
const UNSURE = '?';

/** The source or key does not exist. */
export const ABSENT = 'absent';
/** The source exists, with none of the consumed keys. */
export const EMPTY = 'empty';

export interface Payload {
  metadata: { resourceVersion: string };
  immutable?: boolean;
  data?: Record<string, string> | null;
  binaryData?: Record<string, string> | null;
}

/** What is kept of a source once its payload is dropped. */
export interface Snapshot {
  resourceVersion: string;
  keys: Map<string, { digest: string; binary: boolean; manager?: string }>;
}

export interface Part {
  key?: string;
  binary?: boolean;
  /** Keys left out of a whole source. */
  except?: string[];
}

/** The bytes of one key, whichever field holds it. */
export function bytesOf({ kind }: Pick<Source, 'kind'>, payload: Payload, key: string): Buffer | undefined {
  if (payload.data && Object.hasOwn(payload.data, key))
    return Buffer.from(payload.data[key] ?? '', kind === 'Secret' ? 'base64' : 'utf8');
  return isBinary(payload, key) ? Buffer.from(payload.binaryData?.[key] ?? '', 'base64') : undefined;
}

export function isBinary({ binaryData }: Payload, key: string): boolean {
  return Object.hasOwn(binaryData ?? {}, key);
}

export function keysOf({ data, binaryData }: Payload): string[] {
  return [...Object.keys(data ?? {}), ...Object.keys(binaryData ?? {})];
}

export function consumes(part: Part, key: string, binary: boolean): boolean {
  if (binary && !part.binary) return false;
  return part.key === undefined ? !part.except?.includes(key) : part.key === key;
}

/** Whether two digests from `Digester.ofValues` show the same values. */
export function areSameValues(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && a === b && !a.endsWith(UNSURE);
}

/** What is known of Helm values: a text that is the same for the same values, or a line that the tool cannot parse. */
export type Parsed = { canonical: string } | { invalidAt?: number };

export function hasNoValues(digest: string | undefined): boolean {
  return digest?.endsWith(`:${EMPTY}`) ?? false;
}

export function invalidLineOf(digest: string | undefined): number | undefined {
  const [, line] = /:!(\d+)\?$/.exec(digest ?? '') ?? [];
  return line === undefined ? undefined : Number(line);
}

export function isOfFormat(digest: string | undefined, format: ValuesFormat): boolean {
  return digest?.startsWith(`${format}:`) ?? false;
}

/** The fingerprint of a key, from the digest of it alone. */
export function fingerprintOf(digest: string): string {
  return digest.slice(-FINGERPRINT_LENGTH);
}

/** Each field is preceded by its length, so no two lists of fields share an encoding. */
export function encode(fields: (string | Buffer)[]): Buffer {
  return Buffer.concat(
    fields.flatMap((field) => {
      const bytes = typeof field === 'string' ? Buffer.from(field) : field;
      const length = Buffer.alloc(4);
      length.writeUInt32BE(bytes.length);
      return [length, bytes];
    }),
  );
}

/** Keyed digests: without the key, nobody can test a guess at a value against a record. */
export class Digester {
  readonly #key: KeyObject;
  readonly #prefix: string;

  constructor(key: Buffer) {
    this.#key = createSecretKey(key);
    this.#prefix = `${FORMAT}.${this.#mac(['key id']).slice(0, 8)}.`;
  }

  /** False for a digest of another key or format. */
  canCompare(digest: string): boolean {
    return digest === ABSENT || digest === EMPTY || digest.startsWith(this.#prefix);
  }

  snapshot(cluster: string, source: Source, payload: Payload): Snapshot {
    const keys: Snapshot['keys'] = new Map();
    for (const key of keysOf(payload)) {
      const bytes = bytesOf(source, payload, key) ?? '';
      const digest = this.#mac(['value', cluster, source.kind, source.namespace, source.name, key, bytes]);
      keys.set(key, { digest, binary: isBinary(payload, key) });
    }
    return { resourceVersion: payload.metadata.resourceVersion, keys };
  }

  /** The digest of the part that one reference consumes. */
  of(snapshot: Snapshot | undefined, part: Part): string {
    if (!snapshot) return ABSENT;
    if (part.key !== undefined) {
      const entry = snapshot.keys.get(part.key);
      return entry && consumes(part, part.key, entry.binary) ? this.#prefix + entry.digest : ABSENT;
    }
    const digests = [...snapshot.keys]
      .filter(([key, entry]) => consumes(part, key, entry.binary))
      .map(([, entry]) => entry.digest);
    return digests.length === 0 ? EMPTY : this.#prefix + this.#mac(['values', ...digests.sort()]);
  }

  ofValues(cluster: string, part: Source & { key: string; format: ValuesFormat }, parsed: Parsed): string {
    const { kind, namespace, name, key, format } = part;
    const fields = ['parsed', cluster, kind, namespace, name, key];
    if (!('canonical' in parsed))
      return `${format}:${parsed.invalidAt ? `!${parsed.invalidAt}` : ''}${UNSURE}`;
    return `${format}:${parsed.canonical === '{}' ? EMPTY : this.#mac([...fields, parsed.canonical])}`;
  }

  /** Stands for the path of a Helm value, which is part of a Secret's content. */
  ofPath(cluster: string, source: Source, key: string, path: string): string {
    return this.#mac(['path', cluster, source.kind, source.namespace, source.name, key, path]);
  }

  /** The same for all sources that hold the same values, wherever they are. It is stored only sealed. */
  ofContent(source: Source, payload: Payload): string {
    const values = keysOf(payload).flatMap((key) => bytesOf(source, payload, key) ?? []);
    return this.#hmac(['content', ...values.sort((a, b) => a.compare(b))]).toString(
      'base64url',
      0,
      CONTENT_BYTES,
    );
  }

  /**
   * Encrypts a result of `ofContent` for one source. Otherwise a reader of two records could test a guess by
   * putting it into a Secret of their own. `source` is a `sourceKey`.
   */
  seal(cluster: string, source: string, content: string): string {
    const cipher = createCipheriv('aes-256-ecb', this.#hmac(['seal', cluster, source]), null);
    return cipher.setAutoPadding(false).update(content, 'base64url').toString('base64url');
  }

  unseal(cluster: string, source: string, sealed: string): string {
    const cipher = createDecipheriv('aes-256-ecb', this.#hmac(['seal', cluster, source]), null);
    return cipher.setAutoPadding(false).update(sealed, 'base64url').toString('base64url');
  }

  /** Tells providers apart without naming them. */
  ofProvider(provider: string): string {
    return fingerprintOf(this.#mac(['provider', provider]));
  }

  #mac(fields: (string | Buffer)[]): string {
    return this.#hmac(fields).toString('base64url', 0, DIGEST_BYTES);
  }

  #hmac(fields: (string | Buffer)[]): Buffer {
    return createHmac('sha256', this.#key).update(encode(fields)).digest();
  }
}
