// The images that the node runs. It can pull none, so they are made from programs of this machine.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT } from '../cluster/binaries.ts';
import { removeFolder, run, temporaryFolder } from '../program/processes.ts';
import { testTool } from '../program/test-tools.ts';

/** Pods name it `app:1`. It has busybox, `psql` and `log-in`. Unless it is given a command, it waits until it is told to end. */
export const APP_IMAGE = 'docker.io/library/app:1';
/** Busybox alone, for the pods' sandboxes. */
export const PAUSE_IMAGE = 'localhost/pause:1';
export const PRODUCT_IMAGE = { repository: 'localhost/gitops-resync', tag: 'test' };

const LOG_IN = join(import.meta.dirname, 'log-in.sh');
const NODE_IMAGE = 'localhost/node:24';

const CONTAINERFILE = `FROM scratch
COPY . /
ENV PATH=/usr/local/bin:/bin
CMD ["sh", "-c", "trap 'exit 0' TERM; sleep 86400 & wait"]
`;

/** Copies a program into an image's folder, with the libraries that it loads. */
function addProgram(root: string, program: string) {
  const real = realpathSync(program);
  cpSync(real, join(root, 'usr/local/bin', basename(program, '.sh')));
  let libraries: string;
  try {
    libraries = execFileSync('ldd', [real], { encoding: 'utf8', stdio: 'pipe' });
  } catch {
    // `ldd` fails for a script or a static program.
    return;
  }
  for (const [, name, path] of libraries.matchAll(/^\s*(?:(\S+) => )?(\/\S+)/gm))
    cpSync(realpathSync(path), name?.startsWith('lib') ? join(root, 'lib', name) : join(root, name ?? path));
}

/** A folder that holds busybox and these programs. */
function rootWith(programs: string[]) {
  const root = temporaryFolder('image');
  chmodSync(root, 0o755);
  for (const folder of ['bin', 'tmp', 'usr']) mkdirSync(join(root, folder));
  chmodSync(join(root, 'tmp'), 0o1777);
  symlinkSync('../bin', join(root, 'usr/bin'));
  cpSync(testTool('busybox'), join(root, 'bin/busybox'));
  const applets = execFileSync(testTool('busybox'), ['--list'], { encoding: 'utf8' }).trim().split('\n');
  for (const name of applets) if (name !== 'busybox') symlinkSync('busybox', join(root, 'bin', name));
  for (const program of programs) addProgram(root, program);
  return root;
}

/** Buildah with a store of its own, which needs no daemon and no mount of the machine. */
class Builder {
  readonly #store = temporaryFolder('buildah');

  async build(name: string, context: string, flags: string[]) {
    await this.#buildah('build', '--isolation=chroot', '--pull-never', `--tag=${name}`, ...flags, context);
  }

  async pack(name: string, root: string) {
    writeFileSync(join(this.#store, 'Containerfile'), CONTAINERFILE);
    await this.build(name, root, [`--file=${join(this.#store, 'Containerfile')}`]);
    removeFolder(root);
  }

  /** Ends this builder, and gives the path of an archive that containerd can import. */
  async export(name: string) {
    const archive = join(temporaryFolder('archive'), 'image.tar');
    await this.#buildah('push', name, `docker-archive:${archive}:${name}`);
    removeFolder(this.#store);
    return archive;
  }

  async #buildah(...args: string[]) {
    const store = ['--storage-driver=vfs', `--root=${this.#store}/root`, `--runroot=${this.#store}/run`];
    const { code, stdout, stderr } = await run('buildah', [...store, ...args], { timeout: 600_000 });
    if (code !== 0) throw new Error(`buildah ${args[0]} failed:\n${stdout}\n${stderr}`);
  }
}

/** Gives the archive of an image that holds busybox and these programs. */
export async function packImage(name: string, programs: string[] = []) {
  const builder = new Builder();
  await builder.pack(name, rootWith(programs));
  return builder.export(name);
}

/** The archives that every node imports. */
export function packBaseImages() {
  return Promise.all([
    packImage(PAUSE_IMAGE),
    packImage(APP_IMAGE, [testTool('postgresql/bin/psql'), LOG_IN]),
  ]);
}

/** Builds the Dockerfile as it is, on a local stand-in for its base image. `npm ci` needs the network. */
export async function buildProductImage() {
  const root = rootWith([testTool('nodejs-24/bin/node')]);
  const npm = 'lib/node_modules/npm';
  cpSync(realpathSync(testTool(`nodejs-24/${npm}`)), join(root, 'usr/local', npm), { recursive: true });
  symlinkSync(`../${npm}/bin/npm-cli.js`, join(root, 'usr/local/bin/npm'));

  // The build reaches the registry as this machine does.
  const { NODE_EXTRA_CA_CERTS: authorities, npm_config_registry: registry } = process.env;
  const settings = registry ? [`registry=${registry}`] : [];
  mkdirSync(join(root, 'usr/local/etc'));
  if (authorities && existsSync(authorities)) {
    cpSync(realpathSync(authorities), join(root, 'usr/local/etc/authorities.pem'));
    settings.push('cafile=/usr/local/etc/authorities.pem');
  }
  writeFileSync(join(root, 'usr/local/etc/npmrc'), settings.join('\n'));

  const builder = new Builder();
  await builder.pack(NODE_IMAGE, root);
  const name = `${PRODUCT_IMAGE.repository}:${PRODUCT_IMAGE.tag}`;
  const bases = ['BUILD_IMAGE', 'RUNTIME_IMAGE'].map((argument) => `--build-arg=${argument}=${NODE_IMAGE}`);
  await builder.build(name, ROOT, bases);
  return builder.export(name);
}
