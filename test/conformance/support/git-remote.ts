import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { temporaryFolder } from '../../support/program/processes.ts';
import { serve } from './http-server.ts';

const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };

/** Serves repositories over git's smart HTTP protocol, the one that every tool's client speaks. */
export async function startGitRemote(host?: string) {
  const root = temporaryFolder('git');
  const unreachable = new Set();
  const server = await serve((request, response) => {
    if (unreachable.has(request.url.split('/')[1])) response.writeHead(503).end();
    else answer(root, request, response).catch(() => response.destroy());
  }, host);

  return {
    /** A new repository whose branch `main` holds these files, given by path. */
    create(name: string, files: Record<string, string>) {
      const folder = join(root, name);
      mkdirSync(folder);
      git(folder, 'init', '--initial-branch=main');
      commit(folder, files);
      return {
        url: `${server.url}/${name}`,
        branch: 'main',
        /** Adds or replaces files, and returns the new commit's id. */
        commit: (changed: Record<string, string>) => commit(folder, changed),
        /** While it is not reachable, the server answers 503 for this repository. */
        setReachable: (reachable: boolean) => (reachable ? unreachable.delete(name) : unreachable.add(name)),
      };
    },

    stop: server.stop,
  };
}

function git(folder, ...args) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  return execFileSync('git', [...identity, ...args], { cwd: folder, env: GIT_ENV, encoding: 'utf8' }).trim();
}

function commit(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  git(folder, 'add', '--all');
  git(folder, 'commit', '--allow-empty', '--message=Change');
  return git(folder, 'rev-parse', 'HEAD');
}

/** Hands one request to `git http-backend`, a CGI program. */
async function answer(root, request, response) {
  const [path, query = ''] = request.url.split('?');
  const backend = spawn('git', ['http-backend'], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'],
      REQUEST_METHOD: request.method,
      PATH_INFO: path,
      QUERY_STRING: query,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    },
  });
  // The backend does not read the body of a request that it refuses.
  request.pipe(backend.stdin).on('error', () => request.resume());
  const output = await buffer(backend.stdout);
  const end = output.indexOf('\r\n\r\n');
  const lines = output.subarray(0, end).toString().split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4));
}
