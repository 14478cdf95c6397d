import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { ClientHttp2Stream } from 'node:http2';

export const SILENT = 'the server did not answer in time';
export const ABORTED = 'The operation was aborted';

export interface HttpRequest {
  method: string;
  path: string;
  headers: OutgoingHttpHeaders;
  body: Buffer | undefined;
  /** Milliseconds without a byte from the server. */
  timeout: number;
  signal: AbortSignal | undefined;
  /** Throwing stops the request. */
  beforeSend(): void;
}

export interface HttpResponse {
  code: number;
  headers: IncomingHttpHeaders;
  /** Whether the server itself ended the body, once that has ended. */
  isWhole(): boolean;
  /** Never to be destroyed but through `cancel`. */
  body: IncomingMessage | ClientHttp2Stream;
  /** Gives up the rest of the body. More of it may still arrive before the error does. */
  cancel(error?: Error): void;
}

/** The connections to one server, with one set of TLS credentials. */
export interface ConnectionPool {
  open(request: HttpRequest): Promise<HttpResponse>;
  closeIdle(): void;
  /** Closes each connection once its requests have ended. */
  retire(): void;
  close(): void;
}
