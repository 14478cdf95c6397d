// An esbuild plugin that leaves out parts of libraries that never run here but would stay in memory.
const LEFT_OUT = [
  {
    // Hundreds of generated API classes. The program uses the kubeconfig handling alone.
    importer: /client-node[/\\]dist[/\\]config\.js$/,
    path: './gen/index.js',
    contents: 'export const createConfiguration = undefined, ServerConfiguration = undefined;',
  },
  {
    // Imported for its Headers class, and brings Unicode tables.
    importer: /client-node[/\\]dist[/\\]config\.js$/,
    path: 'node-fetch',
    contents: 'export const Headers = undefined;',
  },
  {
    // Translations of error messages. English is imported separately.
    importer: /[/\\]zod[/\\]/,
    path: '../locales/index.js',
    contents: 'export {};',
  },
];

export const slimBundle = {
  name: 'slim-bundle',
  setup(build) {
    build.onResolve({ filter: /index\.js$|^node-fetch$/ }, ({ importer, path }) => {
      const part = LEFT_OUT.find((entry) => entry.path === path && entry.importer.test(importer));
      return part && { path, namespace: 'left-out', pluginData: part.contents };
    });
    build.onLoad({ filter: /./, namespace: 'left-out' }, ({ pluginData }) => ({ contents: pluginData }));
  },
};
