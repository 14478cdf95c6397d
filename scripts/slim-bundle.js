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
    // Proxies are handled in src/runtime/proxy.ts.
    importer: /client-node[/\\]dist[/\\]config\.js$/,
    path: 'hpagent',
    contents: 'export const HttpProxyAgent = undefined, HttpsProxyAgent = undefined;',
  },
  {
    importer: /client-node[/\\]dist[/\\]config\.js$/,
    path: 'socks-proxy-agent',
    contents: 'export const SocksProxyAgent = undefined;',
  },
  {
    // For refreshing an oidc token, which is left to kubectl.
    importer: /client-node[/\\]dist[/\\]oidc_auth\.js$/,
    path: 'openid-client',
    contents: 'export const discovery = undefined, refreshTokenGrant = undefined;',
  },
  {
    // Parses kubeconfigs, which reach the library parsed.
    importer: /client-node[/\\]dist[/\\]config\.js$/,
    path: 'js-yaml',
    contents: 'export default undefined;',
  },
  {
    // Translations of error messages. English is imported separately.
    importer: /[/\\]zod[/\\]/,
    path: '../locales/index.js',
    contents: 'export {};',
  },
];

/** A rule that matches nothing fails the build: the library has changed, and the bundle would grow unnoticed. */
export function slimBundle(rules = LEFT_OUT) {
  return {
    name: 'slim-bundle',
    setup(build) {
      const unused = new Set(rules);
      const filter = new RegExp(`^(${rules.map(({ path }) => path).join('|')})$`);
      build.onResolve({ filter }, ({ importer, path }) => {
        const rule = rules.find((entry) => entry.path === path && entry.importer.test(importer));
        unused.delete(rule);
        return rule && { path, namespace: 'left-out', pluginData: rule.contents };
      });
      build.onLoad({ filter: /./, namespace: 'left-out' }, ({ pluginData }) => ({ contents: pluginData }));
      build.onEnd(() => ({
        errors: [...unused].map(({ path }) => ({
          text: `the rule for ${path} in scripts/slim-bundle.js matches no import: correct or remove it`,
        })),
      }));
    },
  };
}
