// Forward proxies on loopback. Whatever host is asked for, they connect to that port of 127.0.0.1.
import { once } from 'node:events';
import { createServer as createHttpServer, request } from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';

export async function listen(server: Server, host = '127.0.0.1') {
  await once(server.listen(0, host).unref(), 'listening');
  return (server.address() as AddressInfo).port;
}

function relay(client: Socket, port: number) {
  const upstream = connect(port, '127.0.0.1');
  client
    .on('error', () => upstream.destroy())
    .pipe(upstream.on('error', () => client.destroy()))
    .pipe(client);
}

/** `onUse` is told the host that was asked for, and the credentials. */
export function httpProxy(onUse: (what: string) => void) {
  const note = ({ method, headers }, host: string) =>
    onUse(`${method} ${host} ${atob(headers['proxy-authorization']?.slice(6) ?? '')}`.trim());
  return createHttpServer((incoming, response) => {
    const { hostname, port, pathname } = new URL(incoming.url!);
    const { method, headers } = incoming;
    note({ method, headers }, hostname);
    const onward = request({ host: '127.0.0.1', port, path: pathname, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  }).on('connect', ({ url, method, headers }, socket: Socket) => {
    const { hostname, port } = new URL(`tcp://${url}`);
    note({ method, headers }, hostname);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    relay(socket, Number(port));
  });
}

export function socksProxy(onUse: (what: string) => void) {
  return createServer((socket) => {
    socket
      .on('error', () => {})
      .once('data', () => {
        socket.write(Buffer.from([5, 0]));
        socket.once('data', (ask: Buffer) => {
          onUse(`SOCKS ${ask[3] === 1 ? ask.subarray(4, -2).join('.') : ask.subarray(5, -2)}`);
          socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          relay(socket, ask.readUInt16BE(ask.length - 2));
        });
      });
  });
}
