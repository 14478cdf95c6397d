// Bundles the program and the adapter contract into dist/, or into the folder given as argument.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import typescript from 'typescript';
import { licensesOf, packagesOf, sbomOf } from './bundled-packages.js';

const root = resolve(import.meta.dirname, '..');
const outdir = resolve(process.argv[2] ?? join(root, 'dist'));
const common = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20.19', format: 'esm' };

// A chunk's name has a hash of its content, so those of an earlier build would pile up.
rmSync(join(outdir, 'chunks'), { recursive: true, force: true });
const { metafile } = await build({
  ...common,
  entryPoints: { 'gitops-resync': 'src/cli/main.ts' },
  outdir,
  // Each import() becomes a file of its own, so a command loads only the code that it runs.
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  // Node keeps the program's text in memory for as long as it runs.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  // Node reads it only under --enable-source-maps.
  sourcemap: true,
  metafile: true,
  // A library under @kubernetes/client-node asks for Node's own punycode, for which Node prints a deprecation warning.
  alias: { punycode: 'punycode/punycode.js' },
  banner: {
    js: [
      '#!/usr/bin/env node',
      // The CommonJS libraries load Node's built-ins with require().
      "import { createRequire as createBundleRequire } from 'node:module';",
      'const require = createBundleRequire(import.meta.url);',
    ].join('\n'),
  },
});
chmodSync(join(outdir, 'gitops-resync.js'), 0o755);
// The folder runs wherever it is copied to, as into the image.
writeFileSync(join(outdir, 'package.json'), '{ "type": "module" }\n');
const packages = packagesOf(root, Object.keys(metafile.inputs));
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
writeFileSync(join(outdir, 'THIRD-PARTY-LICENSES'), licensesOf(packages));
writeFileSync(join(outdir, 'sbom.cdx.json'), sbomOf(manifest, packages));

await build({ ...common, entryPoints: ['src/adapter.ts'], outfile: join(outdir, 'adapter.js') });

// The contract imports nothing else, so its types need no pass over the rest of the program.
const topics = readdirSync(join(root, 'src/contract')).map((name) =>
  readFileSync(join(root, 'src/contract', name), 'utf8').replace(/^import [^;]*;\n/gm, ''),
);
const { outputText, diagnostics } = typescript.transpileDeclaration(topics.join('\n'), {
  fileName: 'adapter.ts',
  reportDiagnostics: true,
});
for (const { messageText } of diagnostics) {
  throw new Error(`src/contract: ${typescript.flattenDiagnosticMessageText(messageText, ' ')}`);
}
writeFileSync(join(outdir, 'adapter.d.ts'), outputText);
