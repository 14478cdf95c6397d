import { expect, test } from 'vitest';
import { proxyFromEnvironment } from '../../../src/runtime/proxy.ts';

test.for([
  ['https://api.example.com', '', true],
  ['https://api.example.com', 'example.com', false],
  ['https://example.com', 'other, EXAMPLE.com', false],
  ['https://badexample.com', 'example.com', true],
  ['https://example.com', '.example.com', true],
  ['https://api.example.com', '*.example.com', false],
  ['https://example.com', 'example.com:443', false],
  ['https://example.com:6443', 'example.com:443', true],
  ['https://10.43.0.1', '10.0.0.0/8', false],
  ['https://11.43.0.1', '10.0.0.0/8,10.0.0.0/99,,.1', true],
  ['https://[fd00::1]:6443', 'fd00::/8', false],
  ['https://[fd00::1]:6443', '[fd00::1]:6443', false],
  ['https://example.com', '*', false],
  ['https://localhost', '', false],
  ['https://127.0.0.2', '', false],
  ['http://example.com', '', false],
] as const)('%s with no_proxy "%s" is proxied: %s', ([target, exceptions, proxied]) => {
  const proxy = proxyFromEnvironment(new URL(target), { https_proxy: 'proxy:3128', no_proxy: exceptions });
  expect(proxy?.href).toBe(proxied ? 'http://proxy:3128/' : undefined);
});

test('a bad proxy URL is refused without its password', () => {
  const read = () => proxyFromEnvironment(new URL('https://a'), { HTTPS_PROXY: 'ftp://me:hunter2@proxy' });
  expect(read).toThrow(/^HTTPS_PROXY is not a proxy URL(?!.*hunter2)/);
});
