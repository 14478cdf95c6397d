import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import { messageOf, SetupError } from '../kube/errors.ts';
import type { Census, Metrics } from './metrics.ts';

export interface Probed {
  /** Why changes could go unseen at this moment. Empty when ready. */
  problems(): string[];
  census(): Census;
}

/** Serves `/healthz`, `/readyz` and `/metrics` on `HOST:PORT`; an empty host means every interface. */
export async function serveProbes(address: string, probed: Probed, metrics: Metrics): Promise<Server> {
  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0];
    // A restart cannot mend an unreachable API server, so liveness is only that we answer.
    if (path === '/healthz') return reply(response, 200, 'ok\n');
    if (path === '/readyz') {
      const problems = probed.problems();
      return reply(response, problems.length > 0 ? 503 : 200, `${problems.join('\n') || 'ok'}\n`);
    }
    if (path !== '/metrics') return reply(response, 404, 'try /healthz, /readyz or /metrics\n');
    metrics.render(probed.census()).then(
      (text) => reply(response, 200, text, metrics.contentType),
      (error: unknown) => reply(response, 500, messageOf(error)),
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

function reply(
  response: ServerResponse,
  code: number,
  body: string,
  type = 'text/plain; charset=utf-8',
): void {
  response.writeHead(code, { 'Content-Type': type }).end(body);
}
