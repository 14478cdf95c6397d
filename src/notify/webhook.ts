import { escapeUnsafe } from '../runtime/escape.ts';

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
  const response = await send(url, payload).catch((error: unknown) => {
    throw new PostFailure(`the webhook did not answer (${codeOf(error)})`);
  });
  await response.body?.cancel().catch(() => undefined);
  if (response.ok) return;
  const { status, headers } = response;
  const retryAfter = Math.min(Number(headers.get('retry-after')) || 0, LONGEST_RETRY_AFTER) * 1000;
  throw new PostFailure(`the webhook answered ${status}`, FINAL_CODES.includes(status), retryAfter);
}

async function send(url: URL, payload: unknown): Promise<Response> {
  const headers = { 'Content-Type': 'application/json; charset=utf-8', ...takeCredentials(url) };
  return fetch(url, {
    method: 'POST',
    headers: { ...headers, 'User-Agent': 'gitops-resync' },
    body: escapeUnsafe(JSON.stringify(payload)),
    // Following one would turn the post into a GET, and report success.
    redirect: 'manual',
    signal: AbortSignal.timeout(ANSWER_LIMIT),
  });
}

/** `fetch` refuses a URL that has credentials in it. */
function takeCredentials(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const pair = decodeURIComponent(`${url.username}:${url.password}`);
  url.username = url.password = '';
  return { Authorization: `Basic ${Buffer.from(pair).toString('base64')}` };
}

/** An error's message can quote the URL or its host; its code cannot. */
function codeOf(error: unknown): string {
  const { name, cause } = error as { name?: string; cause?: { code?: string } };
  return cause?.code ?? name ?? 'unknown error';
}
