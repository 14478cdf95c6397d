import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'yaml';
import { serve } from './http-server.ts';

const CHART = fileURLToPath(new URL('../chart', import.meta.url));

/** The chart's files by path, under `folder`, for a git remote. */
export function chartFiles(folder: string) {
  const paths = readdirSync(CHART, { recursive: true }).filter((path) =>
    statSync(join(CHART, path)).isFile(),
  );
  return Object.fromEntries(
    paths.map((path) => [join(folder, path), readFileSync(join(CHART, path), 'utf8')]),
  );
}

/** A Helm repository that holds the chart. `chart` and `version` are what a release asks it for. */
export async function startChartRepository() {
  const metadata = parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'));
  const archive = execFileSync('tar', ['-czf', '-', '-C', dirname(CHART), 'chart'], {
    // Keeps macOS from adding `._` files, which Helm would take for templates.
    env: { ...process.env, COPYFILE_DISABLE: '1' },
  });
  const name = `${metadata.name}-${metadata.version}.tgz`;
  const entry = { ...metadata, urls: [name], digest: createHash('sha256').update(archive).digest('hex') };
  const files = new Map([
    ['/index.yaml', stringify({ apiVersion: 'v1', entries: { [metadata.name]: [entry] } })],
    [`/${name}`, archive],
  ]);
  const server = await serve((request, response) => {
    response.writeHead(files.has(request.url) ? 200 : 404).end(files.get(request.url));
  });
  return { ...server, chart: metadata.name, version: metadata.version };
}
