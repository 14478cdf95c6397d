import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { BlockList, isIP } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { SetupError } from './errors.ts';

const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1'];

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return urlToHttpOptions(url).hostname ?? '';
}

/** `origin` is named in place of the text, which can hold a password. */
export function parseProxy(text: string, origin: string): URL {
  const address = text.includes('://') ? text : `http://${text}`;
  const proxy = URL.canParse(address) ? new URL(address) : undefined;
  if (proxy && /^(https?|socks(4a?|5h?)?):$/.test(proxy.protocol)) return proxy;
  throw new SetupError(`${origin} is not a proxy URL: write one such as http://proxy:3128 or socks5://proxy`);
}

/** By the rules of Go, and so of kubectl. Node's libraries know no CIDR in NO_PROXY, where clusters list theirs. */
export function proxyFromEnvironment(target: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const read = (name: string) => (env[name] || env[name.toLowerCase()] || '').trim();
  const variable = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const exceptions = [...NEVER_PROXIED, ...read('NO_PROXY').toLowerCase().split(',')];
  if (!read(variable) || exceptions.some((entry) => covers(entry.trim(), target))) return undefined;
  return parseProxy(read(variable), variable);
}

function covers(entry: string, target: URL): boolean {
  if (entry === '*') return true;
  const host = hostOf(target);
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (target.port || (target.protocol === 'https:' ? '443' : '80'))) return false;
  if (isIP(host)) return isInRange(host, name.replace(/^\[|\]$/g, ''));
  const suffix = name.replace(/^\*?\.|^/, '.');
  return name !== '' && (host === name || host.endsWith(suffix));
}

function isInRange(address: string, range: string): boolean {
  const [, network = '', bits] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
  const [family, width] = isIP(address) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  if (isIP(network) !== isIP(address) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits ?? width), family);
  return list.check(address, family);
}

export function agentFor(target: URL, proxy: URL | undefined): HttpAgent {
  const secure = target.protocol === 'https:';
  if (!proxy) return secure ? new HttpsAgent() : new HttpAgent();
  // As in Go, a SOCKS 5 proxy resolves the name, which may be known only behind it.
  if (proxy.protocol.startsWith('socks'))
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'));
  return secure ? new HttpsProxyAgent(proxy) : new HttpProxyAgent(proxy);
}
