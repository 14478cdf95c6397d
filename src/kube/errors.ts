import type { V1Status } from '@kubernetes/client-node';
import { messageOf, SetupError } from '../runtime/errors.ts';

/** The API server answered with an error status. */
export class ApiError extends Error {
  readonly code: number;
  /** Milliseconds that the server asked us to wait. */
  readonly retryAfter: number;
  /** A 404 for an object. A 404 for a path (a removed CRD, a proxy) says nothing about the object. */
  readonly objectMissing: boolean;

  constructor(code: number, body: unknown, retryAfterHeader?: string) {
    const status = (body ?? {}) as V1Status;
    const isStatus = status.kind === 'Status';
    // Any other body comes from a proxy and could hold anything.
    super(isStatus && status.message ? status.message.slice(0, 600) : `the server answered ${code}`);
    this.code = code;
    this.retryAfter = Math.min(Number(retryAfterHeader) || 0, 300) * 1000;
    this.objectMissing = code === 404 && isStatus && Boolean(status.details?.name);
  }

  /** The request was certainly not carried out. */
  get rejected(): boolean {
    return this.code >= 400 && this.code < 500 && this.code !== 408;
  }
}

export class TooLargeError extends Error {
  constructor(limit: number) {
    super(`the answer is larger than ${limit / 2 ** 20} MiB`);
  }
}

/** The connection or the stream ended before the whole answer had come. */
export class ConnectionLost extends Error {
  /** The server has said that it did not begin the request, as it does when it closes a connection. */
  readonly refused: boolean;

  constructor(message: string, refused = false) {
    super(message);
    this.refused = refused;
  }
}

/** The one line for a person whose first request to a server has failed. */
export function unusable(server: string, error: unknown): SetupError {
  if (error instanceof SetupError) return error;
  const fix = hasCode(error, 401, 403)
    ? "renew the kubeconfig's credentials"
    : 'check the kubeconfig and the network';
  return new SetupError(`cannot use ${server} (${messageOf(error)}): ${fix}`);
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** A write was based on an object that has since changed or gone. */
export function isStale(error: unknown): boolean {
  return error instanceof ApiError && (error.code === 409 || error.objectMissing);
}

/** `JSON.parse` quotes its input in errors, and the input may be a Secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error('the server sent malformed JSON');
  }
}
