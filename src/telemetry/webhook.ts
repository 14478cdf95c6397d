const ANSWER_LIMIT = 10_000;
const LONGEST_RETRY_AFTER = 300;
/** The receiver has judged the payload. Any other refusal may end, if only with a new URL. */
const FINAL_CODES = [400, 413, 415, 422];

/** Why a post did not arrive. `cause` never holds any part of the URL or of the answer's body. */
export interface Miss {
  cause: string;
  final?: boolean;
  /** Milliseconds that the receiver asked us to wait. */
  retryAfter?: number;
}

/** Posts JSON once. Undefined when it was accepted. */
export async function post(address: string, payload: unknown): Promise<Miss | undefined> {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    return { cause: 'key "url" of its Secret is not an http or https URL: correct it' };
  }
  try {
    const headers = { 'Content-Type': 'application/json; charset=utf-8', ...takeCredentials(url) };
    const response = await fetch(url, {
      method: 'POST',
      headers: { ...headers, 'User-Agent': 'gitops-resync' },
      body: JSON.stringify(payload),
      // Following one would turn the post into a GET, and report success.
      redirect: 'manual',
      signal: AbortSignal.timeout(ANSWER_LIMIT),
    });
    await response.body?.cancel().catch(() => undefined);
    if (response.ok) return undefined;
    return {
      cause: `the webhook answered ${response.status}`,
      final: FINAL_CODES.includes(response.status),
      retryAfter: Math.min(Number(response.headers.get('retry-after')) || 0, LONGEST_RETRY_AFTER) * 1000,
    };
  } catch (error) {
    return { cause: `the webhook did not answer (${codeOf(error)})` };
  }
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
