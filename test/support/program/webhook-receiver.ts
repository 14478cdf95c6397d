// A webhook on loopback that keeps what it is sent.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Post {
  path: string;
  headers: IncomingHttpHeaders;
  body: any;
  at: number;
}

export async function startReceiver() {
  const posts: Post[] = [];
  const receiver = {
    posts,
    url: '',
    /** Replace it to fail or to stay silent. */
    answer: (response: ServerResponse, _post: Post): unknown => response.end('ok'),
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || 'null');
    const post = { path: request.url!, headers: request.headers, body, at: performance.now() };
    posts.push(post);
    receiver.answer(response, post);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  receiver.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return receiver;
}
