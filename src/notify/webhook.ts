import { once } from 'node:events';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { SetupError } from '../runtime/errors.ts';
import { escapeUnsafe } from '../runtime/escape.ts';
import { agentFor, proxyFromEnvironment } from '../runtime/proxy.ts';

const ANSWER_LIMIT = 10_000;
const LONGEST_RETRY_AFTER = 300;
/** The receiver has judged the payload. Any other refusal may end, if only with a new URL. */
const FINAL_CODES = [400, 413, 415, 422];

/** Why a post did not arrive. Its message never holds any part of the URL or of the answer's body. */
export class PostFailure extends Error {
  /** Trying again is no use. */
  readonly final: boolean;
  /** Milliseconds that the receiver asked us to wait. */
  readonly retryAfter: number;

  constructor(message: string, final = false, retryAfter = 0) {
    super(message);
    this.final = final;
    this.retryAfter = retryAfter;
  }
}

/** Posts JSON once, and throws a `PostFailure` unless it was accepted. */
export async function post(address: string, payload: unknown): Promise<void> {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new PostFailure('key "url" of its Secret is not an http or https URL: correct it');
  }
  const response = await send(url, payload).catch((error: NodeJS.ErrnoException) => {
    if (error instanceof SetupError) throw new PostFailure(error.message);
    // An error's message can quote the URL or its host; its code cannot.
    const cause = error.code === 'ABORT_ERR' ? 'TimeoutError' : (error.code ?? error.name);
    throw new PostFailure(`the webhook did not answer (${cause})`);
  });
  response.destroy();
  const { statusCode: status = 0, headers } = response;
  if (status >= 200 && status < 300) return;
  const retryAfter = Math.min(Number(headers['retry-after']) || 0, LONGEST_RETRY_AFTER) * 1000;
  throw new PostFailure(`the webhook answered ${status}`, FINAL_CODES.includes(status), retryAfter);
}

/** It follows no redirect, which would turn the post into a GET and report success. */
async function send(url: URL, payload: unknown): Promise<IncomingMessage> {
  const signal = AbortSignal.timeout(ANSWER_LIMIT);
  const request = (url.protocol === 'http:' ? httpRequest : httpsRequest)(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json; charset=utf-8', 'User-Agent': 'gitops-resync' },
    agent: agentFor(url, proxyFromEnvironment(url, process.env)),
    signal,
  });
  request.on('error', () => undefined).end(escapeUnsafe(JSON.stringify(payload)));
  const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
  return response;
}
