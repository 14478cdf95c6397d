// A real PostgreSQL on the node's address. Its log is the judge of which logins failed.
import { createHash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { POD } from '../cluster/workloads.ts';
import { Process, run, temporaryFolder } from '../program/processes.ts';
import { testTool } from '../program/test-tools.ts';
import type { RealNode } from './node.ts';

/** PostgreSQL refuses to run as root. In this namespace it has another id, and can still read the checkout. */
const asOtherUser = (program: string) => ['--map-user=nobody', testTool(`postgresql/bin/${program}`)];

/** A role has one password, so each password has a role, and two can be valid at once. log-in.sh names them alike. */
function roleOf(password: string) {
  return `role_${createHash('md5').update(password).digest('hex').slice(0, 12)}`;
}

/** One that no other object or test holds by chance. */
export function newPassword() {
  return `pw${randomBytes(10).toString('hex')}`;
}

async function succeed(command: string, args: string[]) {
  const { code, stderr } = await run(command, args);
  if (code !== 0) throw new Error(`${command} failed:\n${stderr}`);
}

export type Database = Awaited<ReturnType<typeof startDatabase>>;

export async function startDatabase(node: RealNode) {
  const folder = temporaryFolder('database');
  const data = `--pgdata=${join(folder, 'data')}`;
  const auth = ['--username=admin', '--auth-local=trust', '--no-sync'];
  await succeed('unshare', [...asOtherUser('initdb'), data, ...auth]);
  const rules = node.cluster.writeFile('hba', 'local all all trust\nhost all all all scram-sha-256\n');
  const settings = {
    listen_addresses: node.address,
    unix_socket_directories: folder,
    hba_file: rules,
    log_connections: 'on',
    log_line_prefix: '%h ',
    lc_messages: 'C',
    fsync: 'off',
  };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const server = new Process('unshare', [...asOtherUser('postgres'), '-D', join(folder, 'data'), ...flags]);
  await server.waitFor(() => server.stderr.some((line) => line.includes('ready to accept connections')));

  const podAt = new Map<string, { namespace?: string; name: string }>();
  await node.api.watch(POD, {}, (_, { metadata, status }) => podAt.set(status.podIP, metadata));
  const sql = (command: string) =>
    succeed(testTool('postgresql/bin/psql'), ['-h', folder, '-U', 'admin', 'postgres', '-c', command]);

  return {
    /** Gives a new password, which is valid beside the earlier ones. */
    async issue() {
      const password = newPassword();
      await sql(`CREATE ROLE ${roleOf(password)} LOGIN PASSWORD '${password}'`);
      return password;
    },

    revoke: (password: string) => sql(`DROP ROLE ${roleOf(password)}`),

    /** The logins from this moment on. */
    observe() {
      const start = server.stderr.length;
      const matches = (pattern: RegExp) =>
        server.stderr.slice(start).flatMap((line) => pattern.exec(line)?.[1] ?? []);
      const distinct = (names: string[]) => [...new Set(names)];
      return {
        /** The apps that have logged in with this password, in the order of their first logins. */
        appsWith: (password: string) =>
          distinct(matches(new RegExp(`authorized: user=${roleOf(password)} .*application_name=(\\S+)`))),
        /** The pods of these namespaces that were turned away. An unknown address counts for every namespace. */
        refused: (...namespaces: string[]) =>
          distinct(matches(/^(\S+) FATAL: +(?:password authentication failed|role )/)).flatMap((address) => {
            const pod = podAt.get(address);
            if (!pod) return address;
            return namespaces.includes(pod.namespace!) ? pod.name : [];
          }),
      };
    },
  };
}
