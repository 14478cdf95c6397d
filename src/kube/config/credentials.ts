import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf, SetupError } from '../../runtime/errors.ts';
import { hostOf } from '../../runtime/proxy.ts';
import { execCredential } from './exec-plugin.ts';
import type { RestConfig } from './rest-config.ts';

const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/** What proves each side to the other. */
export interface Credentials {
  tls: ConnectionOptions;
  headers: Record<string, string | string[]>;
  expiresAt: number;
  /** The server has refused them. */
  discard?: () => void;
}

export async function loadCredentials(config: RestConfig, clock: Clock): Promise<Credentials> {
  const { server, cluster, user } = config;
  const headers = impersonationOf(user);
  // kubectl sends no credentials in clear text. Here, skipping verification says that they may be.
  if (server.protocol === 'http:' && !cluster['insecure-skip-tls-verify']) {
    return { tls: {}, headers, expiresAt: Infinity };
  }
  const { ca, cert, key, authorization } = await storedCredentials(config, clock);
  const plugin =
    user.exec && !authorization && !cert
      ? await execCredential(
          { exec: user.exec, cluster: clusterInfo(config, ca), timeout: config.execTimeout },
          clock,
        )
      : undefined;
  const value = plugin?.token ? `Bearer ${plugin.token}` : authorization;
  return {
    tls: { ...trustOf(config, ca), cert: cert ?? plugin?.cert, key: key ?? plugin?.key },
    headers: { ...headers, ...(value && { Authorization: value.trim() }) },
    expiresAt: plugin?.expiresAt ?? Infinity,
    discard: plugin?.discard,
  };
}

function trustOf({ server, cluster }: RestConfig, ca: Buffer | undefined): ConnectionOptions {
  const servername = cluster['tls-server-name'] || undefined;
  return {
    // Go trusts each certificate that it is given, also an intermediate one.
    ...(ca && { ca, allowPartialTrustChain: true }),
    ...(servername && { servername }),
    ...(cluster['insecure-skip-tls-verify'] && { rejectUnauthorized: false }),
    // Through a proxy, Node would check an IP address against the name "localhost".
    checkServerIdentity: (_, certificate) => checkServerIdentity(servername ?? hostOf(server), certificate),
  };
}

/** Certificates, tokens and auth providers are the library's part. */
async function storedCredentials({ cluster, user }: RestConfig, clock: Clock) {
  const provider = user['auth-provider'];
  const oidcToken =
    provider?.name === 'oidc' ? validIdToken(provider.config?.['id-token'], clock) : undefined;
  const options: RequestOptions = {};
  try {
    const tokenFile = user.tokenFile || user['token-file'];
    const library = new KubeConfig();
    library.loadFromClusterAndUser(
      {
        name: 'cluster',
        server: 'https:',
        skipTLSVerify: false,
        caFile: cluster['certificate-authority'] ?? undefined,
        caData: cluster['certificate-authority-data'] ?? undefined,
      },
      {
        name: 'user',
        certFile: user['client-certificate'] ?? undefined,
        certData: user['client-certificate-data'] ?? undefined,
        keyFile: user['client-key'] ?? undefined,
        keyData: user['client-key-data'] ?? undefined,
        token: oidcToken ?? (tokenFile ? readFileSync(tokenFile, 'utf8') : user.token)?.trim(),
        authProvider: oidcToken ? undefined : provider,
      },
    );
    await library.applyToHTTPSOptions(options);
  } catch (error) {
    // What an auth provider's program prints can be a token.
    const cause = provider ? 'its auth-provider failed' : messageOf(error);
    throw new SetupError(`cannot load the kubeconfig's credentials (${cause}): check them with kubectl`);
  }
  const { ca, cert, key } = options as Record<'ca' | 'cert' | 'key', Buffer | undefined>;
  const bearer = (options.headers as Record<string, string> | undefined)?.Authorization;
  return { ca, cert, key, authorization: basicOf(user) ?? bearer };
}

function basicOf({ username, password }: RestConfig['user']): string | undefined {
  return username ? `Basic ${Buffer.from(`${username}:${password ?? ''}`).toString('base64')}` : undefined;
}

/** A refresh would use up the refresh token, and only kubectl writes its successor into the kubeconfig. */
function validIdToken(token: unknown, clock: Clock): string {
  try {
    if (typeof token === 'string' && OpenIDConnectAuth.expirationFromToken(token) * 1000 > clock.now())
      return token;
  } catch {
    // A malformed token has the same remedy.
  }
  throw new SetupError(
    'the id-token of the kubeconfig\'s oidc auth-provider is missing or has expired: run "kubectl version", which renews it, or change to an exec plugin such as kubelogin',
  );
}

function clusterInfo({ cluster }: RestConfig, ca: Buffer | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'] || undefined,
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster['proxy-url'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === EXEC_EXTENSION)?.extension ?? null,
  };
}

function impersonationOf(user: RestConfig['user']): Credentials['headers'] {
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(
    ([name, values]) => [`Extra-${escapeHeaderName(name)}`, values] as const,
  );
  const parts = [
    ['User', user.as],
    ['Uid', user['as-uid']],
    ['Group', user['as-groups']],
    ...extras,
  ] as const;
  return Object.fromEntries(
    parts
      .filter(([, values]) => values?.length)
      // Node writes a header as Latin-1, and the server reads UTF-8.
      .map(([name, values]) => [
        `Impersonate-${name}`,
        [values ?? []].flat().map((value) => Buffer.from(value).toString('latin1')),
      ]),
  );
}

function escapeHeaderName(name: string): string {
  return name.replace(/[^\w!#$&'*+.^`|~-]/gu, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}
