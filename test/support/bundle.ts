import { join } from 'node:path';
import { build } from 'esbuild';
import { temporaryFolder } from './program/processes.ts';

/** One file that plain Node runs. The files that match `filter` get the text that `load` gives. */
export async function bundle(entry: string, filter: RegExp, load: (path: string) => string) {
  const outfile = join(temporaryFolder('bundle'), 'main.mjs');
  await build({
    ...{ entryPoints: [entry], outfile, bundle: true, platform: 'node', format: 'esm' },
    banner: {
      js: "import { createRequire as requireOf } from 'node:module'; const require = requireOf(import.meta.url);",
    },
    plugins: [
      {
        name: 'load',
        setup: (builder) =>
          builder.onLoad({ filter }, ({ path }) => ({ contents: load(path), loader: 'ts' })),
      },
    ],
  });
  return outfile;
}
