// A Kubernetes client for tests. It shares no code with the program, so it cannot share its mistakes.
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { setTimer, sleep } from '../time.ts';

export interface Connection {
  server: string;
  /** PEM. */
  ca: string;
  token: string;
  /** Takes the place of HTTPS in a simulation. */
  send?: Sender;
}

export interface Sending {
  method: string;
  path: string;
  body?: string;
  contentType: string;
  manager: string;
  signal?: AbortSignal;
}

export type Sender = (sending: Sending) => Promise<{
  status: number;
  isJson: boolean;
  text(): Promise<string>;
  lines(): AsyncIterable<string>;
}>;

export interface Type {
  apiVersion: string;
  kind: string;
}

/** Any object, or just enough of one to name it. */
export interface Manifest extends Type {
  metadata: { name: string; namespace?: string; [field: string]: any };
  [field: string]: any;
}

export interface Scope {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export type Listener = (event: 'ADDED' | 'MODIFIED' | 'DELETED', object: Manifest) => void;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function ref({ apiVersion, kind }: Type, namespace: string | undefined, name: string): Manifest {
  return { apiVersion, kind, metadata: { namespace, name } };
}

function ignoreNotFound(error: unknown) {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}

/** Each watch takes a connection. Node would parse the certificate again for each, and its default curves cost more. */
export function agentFor({ ca }: Connection) {
  const secureContext = createSecureContext({ ca, ecdhCurve: 'X25519' });
  return new Agent({ secureContext, keepAlive: true, timeout: 30_000 });
}

function httpsSender(connection: Connection): Sender {
  const agent = agentFor(connection);
  return async ({ method, path, body, contentType, manager, signal }) => {
    const headers = {
      authorization: `Bearer ${connection.token}`,
      'content-type': contentType,
      'user-agent': manager,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(connection.server + path, { method, headers, signal, agent }, resolve)
        .on('error', reject)
        .end(body);
    });
    return {
      status: response.statusCode ?? 0,
      isJson: Boolean(response.headers['content-type']?.includes('json')),
      text: () => text(response),
      async *lines() {
        try {
          yield* createInterface(response);
        } finally {
          response.destroy();
        }
      },
    };
  };
}

const MERGE_PATCH = 'application/merge-patch+json';

type Resources = Map<string, { name: string; namespaced: boolean }>;

/** What discovery said, for all clients of one connection. */
const discovered = new WeakMap<Connection, Resources>();

export class Api {
  readonly #manager: string;
  readonly #sender: Sender;
  readonly #resources: Resources;

  /** `manager` is the field manager of its writes. */
  constructor(connection: Connection, manager = 'test') {
    this.#manager = manager;
    this.#resources = discovered.get(connection) ?? new Map();
    discovered.set(connection, this.#resources);
    this.#sender = connection.send ?? httpsSender(connection);
  }

  /** Any request. The answer is parsed if it is JSON; a status of 400 or more is an `ApiError`. */
  async request(
    method: string,
    path: string,
    body?: unknown,
    contentType = 'application/json',
  ): Promise<any> {
    for (let attempt = 1; ; attempt++) {
      const response = await this.#send(method, path, { body, contentType });
      const raw = await response.text();
      const answer = response.isJson ? JSON.parse(raw) : raw;
      const { status } = response;
      if (status < 400) return answer;
      if (status !== 429 || attempt === 100) {
        throw new ApiError(status, `${method} ${path}: ${status} ${answer.message ?? raw}`);
      }
      await sleep(200);
    }
  }

  async create(object: Manifest): Promise<Manifest> {
    return this.request('POST', await this.#collection(object, object.metadata.namespace), object);
  }

  /** Server-side apply, forced. */
  async apply(object: Manifest): Promise<Manifest> {
    const path = `${await this.#path(object)}?force=true&fieldManager=${this.#manager}`;
    return this.request('PATCH', path, object, 'application/apply-patch+yaml');
  }

  async replace(object: Manifest): Promise<Manifest> {
    return this.request('PUT', await this.#path(object), object);
  }

  async get(object: Manifest): Promise<Manifest> {
    return this.request('GET', await this.#path(object));
  }

  /** Undefined if it does not exist. */
  find(object: Manifest) {
    return this.get(object).catch(ignoreNotFound);
  }

  async list(type: Type, scope: Scope = {}): Promise<Manifest[]> {
    return (await this.#list(type, scope)).items;
  }

  /** A merge patch. */
  async patch(object: Manifest, patch: object, subresource?: string): Promise<Manifest> {
    const path = await this.#path(object);
    return this.request('PATCH', subresource ? `${path}/${subresource}` : path, patch, MERGE_PATCH);
  }

  patchStatus(object: Manifest, status: object) {
    return this.patch(object, { status }, 'status');
  }

  /** `null` removes an annotation. */
  annotate(object: Manifest, annotations: Record<string, string | null>) {
    return this.patch(object, { metadata: { annotations } });
  }

  /** Succeeds if it is already gone. */
  async delete(object: Manifest) {
    await this.request('DELETE', await this.#path(object)).catch(ignoreNotFound);
  }

  /**
   * Reports what exists as ADDED, resolves, then reports every change until `stop`.
   * It outlasts a restart of the server, but may then skip versions.
   */
  async watch(type: Type, scope: Scope, listener: Listener) {
    const abort = new AbortController();
    const known = new Map<string, Manifest>();
    const report: Listener = (event, object) => {
      if (event === 'DELETED') known.delete(object.metadata.uid);
      else known.set(object.metadata.uid, object);
      if (!abort.signal.aborted) listener(event, object);
    };
    const relist = async (): Promise<string> => {
      const { items, resourceVersion } = await this.#list(type, scope);
      const present = new Set(items.map((item) => item.metadata.uid));
      for (const [uid, object] of known) if (!present.has(uid)) report('DELETED', object);
      for (const item of items) {
        const seen = known.get(item.metadata.uid)?.metadata.resourceVersion;
        if (seen !== item.metadata.resourceVersion) report(seen ? 'MODIFIED' : 'ADDED', item);
      }
      return resourceVersion;
    };
    const follow = async (first: string | undefined) => {
      for (let from = first; !abort.signal.aborted; from = undefined) {
        try {
          await this.#stream(
            type,
            { ...scope, resourceVersion: from ?? (await relist()) },
            report,
            abort.signal,
          );
        } catch {
          // The server is away, or the watch was stopped.
        }
        await new Promise<void>((resolve) => setTimer(200, resolve));
      }
    };
    void follow(await relist());
    return { stop: () => abort.abort() };
  }

  async #stream(
    type: Type,
    scope: Scope & { resourceVersion: string },
    report: Listener,
    signal: AbortSignal,
  ) {
    const response = await this.#send('GET', `${await this.#query(type, scope)}&watch=true`, { signal });
    for await (const line of response.lines()) {
      const event = JSON.parse(line);
      if (!['ADDED', 'MODIFIED', 'DELETED'].includes(event.type)) break;
      report(event.type, event.object);
    }
  }

  async #list({ apiVersion, kind }: Type, scope: Scope) {
    const list = await this.request('GET', await this.#query({ apiVersion, kind }, scope));
    const items: Manifest[] = list.items.map((item: object) => ({ apiVersion, kind, ...item }));
    return { items, resourceVersion: list.metadata.resourceVersion };
  }

  async #query(type: Type, { namespace, ...query }: Scope) {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    return `${await this.#collection(type, namespace)}?${new URLSearchParams(given)}`;
  }

  async #path(object: Manifest) {
    return `${await this.#collection(object, object.metadata.namespace)}/${object.metadata.name}`;
  }

  async #collection({ apiVersion, kind }: Type, namespace: string | undefined) {
    const base = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    if (!this.#resources.has(`${base} ${kind}`)) {
      for (const resource of (await this.request('GET', base)).resources) {
        if (!resource.name.includes('/')) this.#resources.set(`${base} ${resource.kind}`, resource);
      }
    }
    const resource = this.#resources.get(`${base} ${kind}`);
    if (!resource) throw new Error(`The server does not serve ${kind} in ${apiVersion}`);
    return `${base}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ''}/${resource.name}`;
  }

  #send(
    method: string,
    path: string,
    options: { body?: unknown; contentType?: string; signal?: AbortSignal },
  ) {
    const { body, contentType = 'application/json', signal } = options;
    const json = body === undefined ? undefined : JSON.stringify(body);
    return this.#sender({ method, path, body: json, contentType, manager: this.#manager, signal });
  }
}
