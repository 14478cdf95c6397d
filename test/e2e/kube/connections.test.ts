// The client's connections to the real API server, seen from a TCP relay.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { HttpClient } from '../../../src/kube/http-client.ts';
import { loadKubeconfig } from '../../../src/kube/config/kubeconfig.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';

const SILENT = 'the server did not answer in time';

function throughRelay(play) {
  return async () => {
    const sockets = new Set<Socket>();
    const relay = { sockets, made: 0, deaf: false };
    const server = createServer((socket) => {
      relay.made++;
      sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
      if (relay.deaf) return void socket.resume();
      const upstream = connect(Number(new URL(cluster.info.server).port), '127.0.0.1');
      socket.on('close', () => upstream.destroy());
      socket.pipe(upstream.on('error', () => socket.destroy())).pipe(socket);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const address = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const kubeconfig = cluster.kubeconfig({ ...cluster.info, server: address });
    const client = new HttpClient(() => loadKubeconfig(kubeconfig), systemClock);
    const path = `/api/v1/namespaces/${await cluster.namespace()}/secrets`;
    // Without a version, the server ends the watch with an error if its cache is slow to catch up.
    const query = { watch: 'true', resourceVersion: '0' };
    const watch = (signal?: AbortSignal) => client.watch(path, { query, signal }, 600_000);
    try {
      await play({ client, relay, watch });
    } finally {
      client.close();
      server.close();
    }
  };
}

describe.concurrent('connections', () => {
  test(
    "are shared up to the server's limit of streams, and end with the client",
    throughRelay(async ({ client, relay, watch }) => {
      await Promise.all(Array.from({ length: 250 }, () => watch()));
      await client.get('/version');
      expect(relay.made).toBeLessThanOrEqual(3);
      client.close();
      await eventually(() => relay.sockets.size === 0);
    }),
  );

  test(
    'that go silent get no further request, and their watches end',
    throughRelay(async ({ client, relay, watch }) => {
      const ended = buffer(await watch()).catch(() => {});
      for (const socket of relay.sockets) socket.unpipe().resume();
      await expect(client.get('/version', { timeout: 200 })).rejects.toThrow(SILENT);
      await client.get('/version');
      await ended;
      expect(relay.made).toBe(2);
    }),
  );

  test(
    'outlast a request that is aborted',
    throughRelay(async ({ client, relay, watch }) => {
      const stop = new AbortController();
      const ended = buffer(await watch(stop.signal));
      stop.abort();
      await expect(ended).rejects.toThrow('aborted');
      await client.get('/version');
      expect(relay.made).toBe(1);
    }),
  );

  test(
    'that break are replaced',
    throughRelay(async ({ client, relay, watch }) => {
      const ended = buffer(await watch()).catch(() => {});
      for (const socket of relay.sockets) socket.resetAndDestroy();
      await ended;
      expect(await client.get('/version')).toHaveProperty('gitVersion');
    }),
  );

  test(
    'that end just as a request is sent have it sent again, unless it is a write',
    throughRelay(async ({ client, relay }) => {
      const endAtNextRequest = async () => {
        await client.get('/version');
        // The request leaves before the client can see the end.
        for (const socket of relay.sockets) socket.unpipe().resume().end();
      };
      await endAtNextRequest();
      expect(await client.get('/version')).toHaveProperty('gitVersion');
      await endAtNextRequest();
      await expect(client.create('/api/v1/namespaces', {})).rejects.toThrow('before the server answered');
    }),
  );

  test(
    'that never get as far as TLS fail the impatient request, and the patient one gets another',
    throughRelay(async ({ client, relay }) => {
      relay.deaf = true;
      const patient = client.get('/version', { timeout: 120_000 });
      await eventually(() => relay.made === 1);
      relay.deaf = false;
      await expect(client.get('/version', { timeout: 100 })).rejects.toThrow(SILENT);
      expect(await patient).toHaveProperty('gitVersion');
    }),
  );
});
