import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { messageOf, SetupError } from '../runtime/errors.ts';
import { METRICS_CONTENT_TYPE } from './metrics.ts';

export interface Probed {
  /** Why changes could go unseen at this moment. Empty when ready. */
  problems(): string[];
  renderMetrics(): Promise<string>;
}

/** Serves `/healthz`, `/readyz` and `/metrics` on `HOST:PORT`; an empty host means every interface. */
export async function serveProbes(address: string, probed: Probed): Promise<Server> {
  const server = createServer((request, response) => {
    void answerProbe(request.url?.split('?')[0] ?? '', probed).then(({ status, body, type }) =>
      response.writeHead(status, { 'Content-Type': type ?? 'text/plain; charset=utf-8' }).end(body),
    );
  });
  const colon = address.lastIndexOf(':');
  const host = address.slice(0, colon).replace(/^\[|\]$/g, '') || undefined;
  try {
    await once(server.listen(Number(address.slice(colon + 1)), host), 'listening');
  } catch (error) {
    throw new SetupError(
      `cannot listen on ${address} (${messageOf(error)}): choose another address with --listen`,
    );
  }
  return server;
}

export async function answerProbe(
  path: string,
  probed: Probed,
): Promise<{ status: number; body: string; type?: string }> {
  // A restart cannot mend an unreachable API server, so liveness is only that we answer.
  if (path === '/healthz') return { status: 200, body: 'ok\n' };
  if (path === '/readyz') {
    const problems = probed.problems();
    return { status: problems.length > 0 ? 503 : 200, body: `${problems.join('\n') || 'ok'}\n` };
  }
  if (path !== '/metrics') return { status: 404, body: 'try /healthz, /readyz or /metrics\n' };
  try {
    return { status: 200, body: await probed.renderMetrics(), type: METRICS_CONTENT_TYPE };
  } catch (error) {
    return { status: 500, body: messageOf(error) };
  }
}
