import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import type { Source } from '../adapter.ts';

/** Changes whenever the same content would get another digest. */
const FORMAT = 1;
const DIGEST_BYTES = 18;

/** The source or key does not exist. */
export const ABSENT = 'absent';
/** The source exists, with none of the consumed keys. */
export const EMPTY = 'empty';

export interface Payload {
  metadata: { resourceVersion: string };
  data?: Record<string, string> | null;
  binaryData?: Record<string, string> | null;
}

/** What is kept of a source once its payload is dropped. */
export interface Snapshot {
  resourceVersion: string;
  keys: Map<string, { digest: string; binary: boolean }>;
}

export interface Part {
  key?: string;
  binary?: boolean;
  /** Keys left out of a whole source. */
  except?: string[];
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
    const add = (values: Payload['data'], encoding: BufferEncoding, binary: boolean) => {
      for (const [key, value] of Object.entries(values ?? {})) {
        const bytes = Buffer.from((value as string | null) ?? '', encoding);
        const digest = this.#mac(['value', cluster, source.kind, source.namespace, source.name, key, bytes]);
        keys.set(key, { digest, binary });
      }
    };
    add(payload.data, source.kind === 'Secret' ? 'base64' : 'utf8', false);
    add(payload.binaryData, 'base64', true);
    return { resourceVersion: payload.metadata.resourceVersion, keys };
  }

  /** The digest of the part that one reference consumes. */
  of(snapshot: Snapshot | undefined, part: Part): string {
    if (!snapshot) return ABSENT;
    if (part.key !== undefined) {
      const entry = snapshot.keys.get(part.key);
      return entry && (part.binary || !entry.binary) ? this.#prefix + entry.digest : ABSENT;
    }
    const digests = [...snapshot.keys]
      .filter(([key, entry]) => (part.binary || !entry.binary) && !part.except?.includes(key))
      .map(([, entry]) => entry.digest);
    return digests.length === 0 ? EMPTY : this.#prefix + this.#mac(['values', ...digests.sort()]);
  }

  #mac(fields: (string | Buffer)[]): string {
    return createHmac('sha256', this.#key)
      .update(encode(fields))
      .digest()
      .toString('base64url', 0, DIGEST_BYTES);
  }
}
