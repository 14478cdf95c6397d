// An esbuild plugin that loads Node's built-in modules with require(). An `import` runs every getter of such a module,
// and so loads what Node meant to load on demand. On Node 24, `node:http` then brings all of `fetch` and WebSocket.
import { isBuiltin } from 'node:module';

export function lazyBuiltins() {
  return {
    name: 'lazy-builtins',
    setup(build) {
      build.onResolve({ filter: /^[^.]/ }, ({ kind, path }) =>
        kind === 'import-statement' && isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
      );
      build.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
    },
  };
}
