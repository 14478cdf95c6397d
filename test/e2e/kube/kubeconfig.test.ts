// kubectl and the built program get the same kubeconfig, and what arrives at a loopback server is compared.
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { binary, lacks } from '../../support/cluster/binaries.ts';
import { until } from '../../support/eventually.ts';
import { createCertificates } from '../../support/network/certificates.ts';
import { httpProxy, listen, socksProxy } from '../../support/network/proxies.ts';
import { Process, temporaryFolder } from '../../support/program/processes.ts';
import { isolatedEnv, programPath } from '../../support/program/program.ts';

const pki = temporaryFolder('pki');
const certificates = createCertificates(pki);
const base64 = (text: string) => Buffer.from(text).toString('base64');

/** It logs each call, and answers with the status in its first argument. */
const PLUGIN = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >> "$(dirname "$0")/calls"
[ -z "$SAY" ] || echo "$SAY" >&2
[ -n "$1" ] || exit 3
printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":%s}' "$1"
`;
const exec = (status?: object, more = {}) => ({
  exec: {
    ...{
      apiVersion: 'client.authentication.k8s.io/v1',
      command: './bin/plugin',
      interactiveMode: 'IfAvailable',
    },
    args: status ? [JSON.stringify(status)] : [],
    ...more,
  },
});
const say = (value: string) => ({ env: [{ name: 'SAY', value }] });
const jwt = (exp: number) =>
  [{ alg: 'none' }, { exp }, '']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
const oidc = (exp: number) => ({
  'auth-provider': {
    name: 'oidc',
    config: { 'id-token': jwt(exp), 'client-id': 'cli', 'idp-issuer-url': 'https://127.0.0.1:1' },
  },
});

interface Case {
  /** Without its port. No proxy is used for loopback, and 0.0.0.0 leads there without counting as such. */
  server?: string;
  cluster?: Record<string, unknown>;
  user?: object;
  /** HTTP and SOCKS stand for the proxies' addresses, here and in `proxy-url`. */
  env?: Record<string, string>;
  terminal?: boolean;
}

/** A server that notes the first request, and refuses it. */
async function startStage({
  server = 'https://127.0.0.1',
  cluster = {},
  user = { token: 'plain' },
  env = {},
}: Case) {
  const seen: { request?: object; proxy?: string } = {};
  const handle = ({ rawHeaders, socket }, response) => {
    const headers = rawHeaders.flatMap((name: string, i: number) =>
      i % 2 === 0 && /^(authorization|impersonate-)/i.test(name)
        ? `${name.toLowerCase()}: ${rawHeaders[i + 1]}`
        : [],
    );
    const certificate = socket.getPeerCertificate?.().subject?.CN;
    seen.request ??= { headers: headers.sort(), certificate, servername: socket.servername || undefined };
    response.writeHead(404).end();
  };
  const tls = { ...certificates.server, allowHTTP1: true, requestCert: true, rejectUnauthorized: false };
  const onUse = (what: string) => (seen.proxy ??= what);
  const servers = [
    server.startsWith('https') ? createSecureServer(tls, handle) : createServer(handle),
    httpProxy(onUse),
    socksProxy(onUse),
  ];
  const [port, http, socks] = await Promise.all(
    servers.map((each, i) => listen(each, i === 0 && server.includes('[') ? '::1' : undefined)),
  );
  const filled = (value: object) =>
    JSON.stringify(value)
      .replace(/\bHTTP"/g, `127.0.0.1:${http}"`)
      .replace(/\bSOCKS"/g, `127.0.0.1:${socks}"`);

  const folder = temporaryFolder('kubeconfig');
  mkdirSync(join(folder, 'bin'));
  writeFileSync(join(folder, 'bin/plugin'), PLUGIN, { mode: 0o755 });
  writeFileSync(join(folder, 'token'), 'from-file\n');
  for (const name of ['client.crt', 'client.key', 'intermediate.crt'])
    copyFileSync(join(pki, name), join(folder, name));
  const trust = { 'certificate-authority-data': base64(certificates.intermediate.cert) };
  const kubeconfig = {
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'a' },
    clusters: [{ name: 'a', cluster: { server: `${server}:${port}`, ...trust, ...cluster } }],
    users: [{ name: 'a', user }],
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
  };
  writeFileSync(join(folder, 'config'), filled(kubeconfig));
  const calls = join(folder, 'bin/calls');
  return {
    seen,
    env: isolatedEnv({ KUBECONFIG: join(folder, 'config'), ...JSON.parse(filled(env)) }),
    pluginCalls: () =>
      (existsSync(calls) ? readFileSync(calls, 'utf8').trim().split('\n') : []).map((line) =>
        JSON.parse(line.replace(`:${port}`, '')),
      ),
    stop: () => servers.forEach((each) => each.close()),
  };
}

/** Runs a client until a request has arrived, or until it gives up. */
async function observe(command: string[], input: Case) {
  const stage = await startStage(input);
  const [program, ...args] = input.terminal ? ['script', '-qec', command.join(' '), '/dev/null'] : command;
  const client = new Process(program, args, { env: stage.env });
  await until(() => stage.seen.request ?? client.exit);
  await client.stop();
  stage.stop();
  return { arrived: { ...stage.seen, plugin: stage.pluginCalls() }, stderr: client.stderr.join('\n') };
}

const ours = (input: Case) => observe([process.execPath, programPath(), 'status'], input);
const both = (input: Case) =>
  Promise.all([ours(input), observe([binary('kubectl'), 'get', '--raw', '/version'], input)]);

const FAR = 'https://0.0.0.0';
const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }];
const { cert: clientCertificateData, key: clientKeyData } = certificates.client;

/** Each with something that must be in what arrives. */
const CONNECTING: [string, Case, string][] = [
  ['an intermediate CA', {}, 'Bearer plain'],
  ['an IPv6 address', { server: 'https://[::1]' }, 'Bearer plain'],
  [
    'files beside the kubeconfig, and a server name',
    {
      cluster: {
        'certificate-authority-data': undefined,
        'certificate-authority': 'intermediate.crt',
        'tls-server-name': 'api.invalid',
      },
      user: {
        'client-certificate': 'client.crt',
        'client-key': 'client.key',
        token: 'inline',
        tokenFile: 'token',
      },
    },
    'from-file"],"certificate":"client","servername":"api.invalid"',
  ],
  ['a password', { user: { username: 'me', password: 'pw' } }, `Basic ${base64('me:pw')}`],
  [
    'impersonation',
    {
      user: {
        token: 't',
        as: 'zoë',
        'as-uid': '7',
        'as-groups': ['a', 'b,c'],
        'as-user-extra': { 'example.com/scope': ['x', 'y'] },
      },
    },
    'impersonate-extra-example.com%2fscope: y',
  ],
  [
    'a plugin that wants the cluster, and gives an expiry',
    {
      cluster: { extensions },
      user: exec(
        { token: 'made', expirationTimestamp: '2999-01-01T00:00:00Z' },
        { provideClusterInfo: true },
      ),
    },
    '"audience":"a"',
  ],
  [
    'a plugin that gives a certificate',
    { user: exec({ clientCertificateData, clientKeyData }) },
    '"certificate":"client"',
  ],
  ['a plugin on a terminal', { user: exec({ token: 'made' }), terminal: true }, '"interactive":true'],
  [
    'a plugin that must not use it',
    { user: exec({ token: 'made' }, { interactiveMode: 'Never' }), terminal: true },
    '"interactive":false',
  ],
  ['a token beside a plugin', { user: { token: 'plain', ...exec({ token: 'made' }) } }, '"plugin":[]'],
  ['an oidc token', { user: oidc(4e9) }, `Bearer ${jwt(4e9)}`],
  ['SOCKS to an IP address', { cluster: { 'proxy-url': 'socks5://SOCKS' } }, 'SOCKS 127.0.0.1'],
  [
    'SOCKS to a name',
    { server: 'https://api.invalid', cluster: { 'proxy-url': 'socks5://SOCKS' } },
    'SOCKS api.invalid',
  ],
  [
    'a proxy-url with a password',
    { cluster: { 'proxy-url': 'http://me:p%40w@HTTP' } },
    'CONNECT 127.0.0.1 me:p@w',
  ],
  ['kubectl proxy', { server: 'http://127.0.0.1' }, '"headers":[]'],
  ['HTTP_PROXY', { server: 'http://0.0.0.0', env: { HTTP_PROXY: 'http://HTTP' } }, 'GET 0.0.0.0'],
  ['HTTPS_PROXY', { server: FAR, env: { HTTPS_PROXY: 'HTTP' } }, 'CONNECT 0.0.0.0'],
  ['a CIDR in NO_PROXY', { server: FAR, env: { HTTPS_PROXY: 'HTTP', no_proxy: '0.0.0.0/8' } }, '{"request"'],
];

/** Each with what the program must say. */
const REFUSED: [string, Case, RegExp][] = [
  [
    'another CA',
    { cluster: { 'certificate-authority-data': base64(certificates.other.cert) } },
    /certificate/,
  ],
  [
    'another name, through a proxy',
    { server: 'https://other.invalid', cluster: { 'proxy-url': 'socks5://SOCKS' } },
    /altnames/,
  ],
  [
    'a plugin that fails',
    { user: exec(undefined, say('account is locked')) },
    /account is locked\n.*exit code 3/,
  ],
  [
    'a plugin that is missing',
    { user: exec({}, { command: 'absent-plugin', installHint: 'brew install it' }) },
    /not found: brew install it/,
  ],
  [
    'a plugin that needs a terminal',
    { user: exec({ token: 't' }, { interactiveMode: 'Always' }) },
    /no terminal/,
  ],
  ['an expired oidc token', { user: oidc(1) }, /has expired: run "kubectl version"/],
  ['groups without a user', { user: { token: 't', 'as-groups': ['a'] } }, /add "as"/],
];

describe.skipIf(lacks('kubectl')).concurrent('as with kubectl', () => {
  test.for(CONNECTING)('%s connects', async ([, input, mark]) => {
    const [own, kubectl] = await both(input);
    expect(own.arrived, own.stderr).toEqual(kubectl.arrived);
    expect(own.arrived.request).toBeDefined();
    expect(JSON.stringify(own.arrived)).toContain(mark);
  });

  test.for(REFUSED)('%s is refused', async ([, input, message]) => {
    const [own, kubectl] = await both(input);
    expect([own.arrived.request, kubectl.arrived.request]).toEqual([undefined, undefined]);
    expect(own.stderr).toMatch(message);
  });

  test("a plugin's sign-in code is shown", async () => {
    for (const { stderr } of await both({ user: exec({ token: 'made' }, say('enter ABCD-1234')) }))
      expect(stderr).toContain('enter ABCD-1234');
  });
});

test("a pod's own API server is reached directly, whatever proxy is injected", async () => {
  const { arrived } = await ours({
    server: FAR,
    env: { HTTPS_PROXY: 'HTTP', KUBERNETES_SERVICE_HOST: '0.0.0.0' },
  });
  expect([arrived.proxy, arrived.request]).toEqual([undefined, expect.anything()]);
});
