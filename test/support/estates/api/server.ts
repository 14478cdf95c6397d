// The API of one store. Every request is allowed, and no watch times out.
import type { Manifest } from '../../cluster/api.ts';
import { jsonPatch, mergePatch } from '../../sim/api/patches.ts';
import { selectorOf } from '../../sim/api/selectors.ts';
import { StatusError } from '../../sim/api/status-error.ts';
import type { Catalogue, ServedKind } from './kinds.ts';
import { type Change, keyOf, type Store } from './store.ts';

export interface Request {
  method: string;
  url: string;
  body?: string;
  contentType?: string;
  accept?: string;
}

export interface Answer {
  code: number;
  body: string;
  /** Starts the stream of a watch, and gives the function that stops it. */
  watch?(send: (line: string) => void): () => void;
}

interface Target extends Request {
  kind: ServedKind;
  namespace?: string;
  name?: string;
  subresource?: 'status';
  query: URLSearchParams;
}

const PATH =
  /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+)(?:\/([^/]+))?)?)?$/;
const PARTIAL = '"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata"';

export class Server {
  readonly #store: Store;
  readonly #catalogue: Catalogue;
  readonly #texts = new Map<Manifest, { metadata: string; rest?: string }>();

  constructor(store: Store, catalogue: Catalogue) {
    this.#store = store;
    this.#catalogue = catalogue;
  }

  handle(request: Request): Answer {
    const [path, search] = request.url.split('?');
    const [, core, apiVersion = core, namespace, plural, name, subresource] = PATH.exec(path) ?? [];
    const kind = this.#catalogue.kindAt(apiVersion, plural);
    try {
      if (kind) {
        const place = {
          namespace,
          name: name && decodeURIComponent(name),
          subresource: subresource as 'status',
        };
        return this.#serve({ ...request, ...place, kind, query: new URLSearchParams(search) });
      }
      const body = this.#catalogue.document(path, request.accept);
      if (!body) throw new StatusError(404, 'the server could not find the requested resource');
      return { code: 200, body };
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      return { code: error.code, body: JSON.stringify(error.body) };
    }
  }

  #serve(target: Target): Answer {
    const { kind, name, method, query } = target;
    if (query.has('watch')) return { code: 200, body: '', watch: (send) => this.#watch(target, send) };
    if (method === 'GET' && !name) return { code: 200, body: this.#list(target) };
    const body = target.body && JSON.parse(target.body);
    if (kind.kind === 'SelfSubjectAccessReview')
      return { code: 201, body: JSON.stringify({ ...body, status: { allowed: true } }) };
    return this.#serveObject(target, body);
  }

  #serveObject(target: Target, body: any): Answer {
    const { kind, namespace, name, method, accept } = target;
    const live = this.#store.get(kind.kind, namespace, name ?? body.metadata.name);
    if (method === 'POST' && live) throw new StatusError(409, 'it already exists', live.metadata.name);
    const creates = method === 'POST' || target.contentType?.includes('apply');
    if (!live && !creates) throw new StatusError(404, `${kind.plural} "${name}" not found`, name);
    const required = (body?.preconditions ?? body?.metadata)?.resourceVersion;
    if (required && required !== live?.metadata.resourceVersion)
      throw new StatusError(409, 'the object has been modified', name);
    if (method === 'DELETE') this.#store.delete(live!);
    const result = ['GET', 'DELETE'].includes(method) ? live! : this.#write(target, live, body);
    return { code: live ? 200 : 201, body: this.#textOf(result, accept) };
  }

  #write(target: Target, live: Manifest | undefined, body: any) {
    const { kind, namespace, subresource, query, method, contentType = '' } = target;
    const writer = { manager: query.get('fieldManager') ?? 'unknown', subresource };
    const type = { apiVersion: kind.apiVersion, kind: kind.kind };
    const placed = () => ({ ...body, ...type, metadata: { ...body.metadata, namespace } });
    if (contentType.includes('apply')) return this.#store.apply({ ...writer, operation: 'Apply' }, placed());
    const patch = contentType.includes('json-patch') ? jsonPatch : mergePatch;
    const wanted = method === 'PATCH' ? patch(live!, body) : placed();
    const { status } = (subresource || !kind.hasStatus ? wanted : live) ?? {};
    const next = { ...(subresource ? live : wanted), status };
    return query.has('dryRun') ? next : this.#store.put(writer, next);
  }

  /** Later pages come from the revision of the first. */
  #list({ kind, namespace, query, accept }: Target) {
    const exact = query.get('resourceVersionMatch') === 'Exact' && `${query.get('resourceVersion')}:0`;
    const present = this.#store.version;
    const [version, start] = (query.get('continue') ?? (exact || `${present}:0`)).split(':').map(Number);
    if (version > present) throw new StatusError(504, 'Too large resource version');
    if (this.#store.isCompacted(version)) throw new StatusError(410, 'The resourceVersion is too old');
    const items = this.#store
      .list(kind.kind, version)
      .filter(selectorOf(query, namespace))
      .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    const end = start + (Number(query.get('limit')) || Infinity);
    const metadata = {
      resourceVersion: String(version),
      continue: end < items.length ? `${version}:${end}` : undefined,
    };
    const page = items.slice(start, end).map((item) => this.#textOf(item, accept, kind.isCustom));
    const type = `"apiVersion":"${kind.apiVersion}","kind":"${kind.kind}List"`;
    return `{${type},"metadata":${JSON.stringify(metadata)},"items":[${page.join()}]}`;
  }

  #watch({ kind, namespace, query, accept }: Target, send: (line: string) => void) {
    const emit = (type: string, text: string) => send(`{"type":"${type}","object":${text}}\n`);
    const from = Number(query.get('resourceVersion'));
    if (from && this.#store.isCompacted(from)) {
      emit('ERROR', JSON.stringify(new StatusError(410, 'too old resource version').body));
      return () => {};
    }
    const selects = selectorOf(query, namespace);
    const follow = ({ version, before, after }: Change) => {
      const was = before && selects(before);
      if (after && selects(after)) emit(was ? 'MODIFIED' : 'ADDED', this.#textOf(after, accept));
      else if (was) {
        const metadata = { ...before.metadata, resourceVersion: String(version) };
        emit('DELETED', this.#textOf({ ...before, metadata }, accept));
      }
    };
    if (from) this.#store.changesAfter(kind.kind, from).forEach(follow);
    else for (const after of this.#store.list(kind.kind)) follow({ version: 0, after });
    return this.#store.on(kind.kind, follow);
  }

  /** The items of a built-in kind's list do not name their kind. */
  #textOf(object: Manifest, accept = '', isTyped = true) {
    const { apiVersion, kind, metadata, ...rest } = object;
    const text = this.#texts.get(object) ?? { metadata: `"metadata":${JSON.stringify(metadata)}` };
    this.#texts.set(object, text);
    if (accept.includes('PartialObjectMetadata')) return `{${PARTIAL},${text.metadata}}`;
    text.rest ??= JSON.stringify(rest)
      .replace(/^\{(?=.{2})/, ',')
      .replace(/^\{/, '');
    return `{${isTyped ? `"apiVersion":"${apiVersion}","kind":"${kind}",` : ''}${text.metadata}${text.rest}`;
  }
}
