// An API server in memory. It has no schemas, defaults, RBAC, admission policies or garbage collection.
// test/contract/ holds it to what the real one does.
import type { Manifest } from '../../cluster/api.ts';
import type { AuditedRequest } from '../../cluster/audit.ts';
import type { VirtualClock } from '../virtual-clock.ts';
import { admitNew, admitUpdate } from './admission.ts';
import { applyPatch, jsonPatch, mergePatch } from './patches.ts';
import { selectorOf } from './selectors.ts';
import { BUILT_IN_KINDS, groupList, kindOfCrd, resourceList, type ServedKind } from './served-kinds.ts';
import { StatusError } from './status-error.ts';
import { Storage } from './storage.ts';

export interface ApiRequest {
  method: string;
  url: string;
  body?: string;
  contentType?: string;
  accept?: string;
  /** The field manager, if the URL names none. */
  manager: string;
  /** Its requests are audited. */
  user?: string;
}

export interface WatchSink {
  line(text: string): void;
  end(): void;
}

export interface ApiAnswer {
  code: number;
  body: string;
  retryAfter?: number;
  /** Starts the stream of a watch, and gives the function that stops it. */
  watch?(sink: WatchSink): () => void;
}

interface Target {
  kind: ServedKind;
  collection: string;
  namespace?: string;
  name?: string;
  subresource?: string;
  query: URLSearchParams;
}

const PATH =
  /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+)(?:\/([^/]+))?)?)?$/;
const VERBS = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
const CRDS = 'apiextensions.k8s.io/v1/customresourcedefinitions';

const collectionOf = ({ apiVersion, plural }: ServedKind) => `${apiVersion}/${plural}`;

function shown(object: Manifest, accept = '') {
  return accept.includes('PartialObjectMetadata')
    ? { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata', metadata: object.metadata }
    : object;
}

export class MemoryApi {
  readonly storage = new Storage();
  readonly audit: (AuditedRequest & { body?: string })[] = [];
  readonly #time: VirtualClock;
  readonly #kinds = new Map<string, ServedKind>();
  readonly #watches = new Map<() => void, string>();
  readonly #lastApplied = new Map<string, object>();
  readonly #pages: { items: Manifest[]; version: number }[] = [];
  #uids = 0;

  constructor(time: VirtualClock, crds: Manifest[]) {
    this.#time = time;
    for (const kind of [...BUILT_IN_KINDS, ...crds.map(kindOfCrd)]) this.#kinds.set(collectionOf(kind), kind);
  }

  handle(request: ApiRequest): ApiAnswer {
    const [path, search] = request.url.split('?');
    const [, core, apiVersion = core, namespace, plural, name, subresource] = PATH.exec(path) ?? [];
    const query = new URLSearchParams(search);
    const verb = VERBS[request.method] ?? (query.has('watch') ? 'watch' : plural && !name ? 'list' : 'get');
    let answer: ApiAnswer;
    try {
      const collection = `${apiVersion}/${plural}`;
      const kind = this.#kinds.get(collection);
      answer = kind
        ? this.#serve(verb, { kind, collection, namespace, name, subresource, query }, request)
        : this.#discover(path, plural ? '' : apiVersion);
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      answer = { code: error.code, body: JSON.stringify(error.body) };
    }
    const { user, url: uri, body } = request;
    if (user) {
      const named = name ?? (verb === 'create' ? JSON.parse(body!).metadata.name : undefined);
      const object = {
        group: core ? undefined : apiVersion?.split('/')[0],
        resource: plural,
        subresource,
        namespace,
        name: named,
      };
      this.audit.push({ user, verb, uri, code: answer.code, at: this.#time.now(), ...object, body });
    }
    return answer;
  }

  /** Starts from objects that a real server held, with their UIDs and versions. */
  load(objects: Manifest[]) {
    const byVersion = objects.toSorted((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
    for (const object of byVersion) {
      if (object.kind === 'CustomResourceDefinition')
        this.#kinds.set(collectionOf(kindOfCrd(object)), kindOfCrd(object));
      const kind = [...this.#kinds.values()].find(
        (each) => each.kind === object.kind && each.apiVersion === object.apiVersion,
      )!;
      this.storage.version = object.metadata.resourceVersion - 1;
      this.storage.put(collectionOf(kind), object);
    }
  }

  /** Ends the watches of one collection, or all of them. */
  endWatches(collection?: string) {
    for (const [end, watched] of this.#watches) if (watched === (collection ?? watched)) end();
  }

  #discover(path: string, apiVersion: string): ApiAnswer {
    const kinds = [...this.#kinds.values()];
    const listing = path === '/apis' ? groupList(kinds) : resourceList(kinds, apiVersion);
    if (!listing) throw new StatusError(404, 'the server could not find the requested resource');
    return { code: 200, body: JSON.stringify(listing) };
  }

  #serve(verb: string, target: Target, request: ApiRequest): ApiAnswer {
    const answer = (code: number, body: object) => ({ code, body: JSON.stringify(body) });
    if (verb === 'watch') return { code: 200, body: '', watch: (sink) => this.#watch(target, request, sink) };
    if (verb === 'list') return answer(200, this.#list(target, request));
    const { collection, namespace, name = '' } = target;
    const body = request.body && JSON.parse(request.body);
    const applies = request.contentType?.includes('apply');
    const cachedFrom = verb === 'get' && Number(target.query.get('resourceVersion'));
    if (cachedFrom && cachedFrom > this.storage.version)
      throw new StatusError(504, 'Too large resource version');
    const current = cachedFrom
      ? this.storage.getAt(cachedFrom, collection, namespace, name)
      : this.storage.get(collection, namespace, name);
    if (verb === 'create' || (applies && !current)) {
      const created = this.#create(target, body);
      if (applies) this.#lastApplied.set(this.#applier(target, created, request), body);
      return answer(201, shown(created, request.accept));
    }
    if (!current) throw new StatusError(404, `${target.kind.plural} "${name}" not found`, name);
    if (verb === 'get') return answer(200, shown(current, request.accept));
    if (verb === 'delete') return answer(200, this.#delete(target, current, body?.preconditions));
    const wanted = verb === 'update' ? body : this.#patched(target, current, body, request);
    const next = admitUpdate(target.kind, current, wanted, target.subresource);
    const stored = next === current ? current : this.storage.put(collection, next);
    return answer(200, shown(stored, request.accept));
  }

  #applier({ query }: Target, { metadata }: Manifest, { manager }: ApiRequest) {
    return `${metadata.uid} ${query.get('fieldManager') ?? manager}`;
  }

  #patched(target: Target, current: Manifest, patch: any, request: ApiRequest) {
    if (request.contentType?.includes('json-patch')) return jsonPatch(current, patch);
    if (!request.contentType?.includes('apply')) return mergePatch(current, patch);
    const applier = this.#applier(target, current, request);
    const applied = applyPatch(current, this.#lastApplied.get(applier), patch);
    this.#lastApplied.set(applier, patch);
    return applied;
  }

  #create({ kind, collection, namespace }: Target, body: Manifest) {
    const metadata = { ...body.metadata, ...(namespace && { namespace }) };
    const object = admitNew(kind, { ...body, metadata }, String(++this.#uids));
    const { name } = object.metadata;
    if (this.storage.get(collection, namespace, name))
      throw new StatusError(409, `${kind.plural} "${name}" already exists`, name);
    if (collection === CRDS) this.#kinds.set(collectionOf(kindOfCrd(object)), kindOfCrd(object));
    return this.storage.put(collection, object);
  }

  #delete({ collection }: Target, current: Manifest, preconditions?: { resourceVersion?: string }) {
    const { name, resourceVersion } = current.metadata;
    if ((preconditions?.resourceVersion ?? resourceVersion) !== resourceVersion) {
      throw new StatusError(409, `Precondition failed for "${name}"`, name);
    }
    this.storage.delete(collection, current);
    if (collection === CRDS) {
      const gone = collectionOf(kindOfCrd(current));
      for (const object of this.storage.list(gone)) this.storage.delete(gone, object);
      this.#kinds.delete(gone);
      this.endWatches(gone);
    }
    return { kind: 'Status', status: 'Success' };
  }

  /** Later pages come from the moment of the first. */
  #list({ collection, namespace, query }: Target, { accept }: ApiRequest) {
    const token = query.get('continue');
    const { items, version } = token
      ? this.#pages[Number(token) - 1]
      : {
          items: this.storage.list(collection).filter(selectorOf(query, namespace)),
          version: this.storage.version,
        };
    const limit = Number(query.get('limit')) || Infinity;
    const next =
      items.length > limit ? String(this.#pages.push({ items: items.slice(limit), version })) : undefined;
    return {
      metadata: { resourceVersion: String(version), continue: next },
      items: items.slice(0, limit).map((item) => shown(item, accept)),
    };
  }

  #watch({ collection, namespace, query }: Target, { accept }: ApiRequest, sink: WatchSink) {
    const send = (type: string, object: object) => sink.line(JSON.stringify({ type, object }));
    const from = Number(query.get('resourceVersion') ?? this.storage.version);
    if (from < this.storage.oldest) {
      send('ERROR', new StatusError(410, 'too old resource version').body);
      sink.end();
      return () => {};
    }
    const selects = selectorOf(query, namespace);
    const unfollow = this.storage.follow(collection, from, ({ version, before, after }) => {
      const was = before && selects(before);
      if (after && selects(after)) send(was ? 'MODIFIED' : 'ADDED', shown(after, accept));
      else if (was)
        send(
          'DELETED',
          shown({ ...before, metadata: { ...before.metadata, resourceVersion: String(version) } }, accept),
        );
    });
    const stop = () => {
      unfollow();
      cancelTimeout();
      this.#watches.delete(end);
    };
    const end = () => {
      stop();
      sink.end();
    };
    const cancelTimeout = this.#time.setTimer(Number(query.get('timeoutSeconds') ?? 86_400) * 1000, () => {
      const { version } = this.storage;
      if (query.has('allowWatchBookmarks') && version >= from)
        send('BOOKMARK', { metadata: { resourceVersion: String(version) } });
      end();
    });
    this.#watches.set(end, collection);
    return stop;
  }
}
