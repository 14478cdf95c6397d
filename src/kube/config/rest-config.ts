import { z } from 'zod';
import { SetupError } from '../../runtime/errors.ts';
import { hostOf, parseProxy, proxyFromEnvironment } from '../../runtime/proxy.ts';

const text = z.string().nullish();
const texts = z.array(z.string()).nullish();

const clusterSchema = z.object({
  server: z.string(),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'disable-compression': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
  extensions: z.array(z.object({ name: text, extension: z.unknown() })).nullish(),
});

const execSchema = z.object({
  apiVersion: text,
  command: z.string().min(1),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string().nullish() })).nullish(),
  installHint: text,
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

const userSchema = z.object({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: z.coerce.string().nullish(),
  tokenFile: text,
  'token-file': text,
  username: z.coerce.string().nullish(),
  password: z.coerce.string().nullish(),
  'auth-provider': z.object({ name: text, config: z.record(z.string(), z.unknown()).nullish() }).nullish(),
  exec: execSchema.nullish(),
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': z.record(z.string(), texts).nullish(),
});

const contextSchema = z.object({
  cluster: clusterSchema,
  user: userSchema,
  namespace: z.coerce.string().nullish(),
});

export type ExecConfig = z.infer<typeof execSchema>;

/** One context of a kubeconfig. */
export interface RestConfig {
  server: URL;
  namespace: string;
  proxy: URL | undefined;
  cluster: z.infer<typeof clusterSchema>;
  user: z.infer<typeof userSchema>;
  /** Milliseconds after which the exec plugin is killed. Without it, a person has time to sign in. */
  execTimeout?: number;
}

export function restConfigOf(context: unknown, origin: string): RestConfig {
  const { data, error } = contextSchema.safeParse(context);
  if (!data) {
    const field = error.issues[0]?.path.slice(0, 3).join('.');
    throw new SetupError(`${origin} has an invalid ${field}: check it with "kubectl config view"`);
  }
  const { cluster, user } = data;
  const details = [user['as-uid'] || [], user['as-groups'] ?? [], Object.keys(user['as-user-extra'] ?? {})];
  if (!user.as && details.flat().length > 0) {
    throw new SetupError(`${origin} has as-uid, as-groups or as-user-extra without a user: add "as"`);
  }
  const server = new URL(cluster.server);
  const proxy = cluster['proxy-url']
    ? parseProxy(cluster['proxy-url'], `the proxy-url of ${origin}`)
    : isOwnCluster(server)
      ? undefined
      : proxyFromEnvironment(server, process.env);
  return { server, namespace: data.namespace?.trim() || 'default', proxy, cluster, user };
}

/** Platforms inject HTTPS_PROXY into pods, often without an exception for their own API server. */
function isOwnCluster(server: URL): boolean {
  const own = process.env.KUBERNETES_SERVICE_HOST;
  return (
    Boolean(own) &&
    (hostOf(server) === own || /^kubernetes(\.default(\.svc(\..+)?)?)?$/.test(server.hostname))
  );
}
