// What service accounts asked of the API server, by its own account.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

export const WRITES = ['create', 'update', 'patch', 'delete', 'deletecollection'];

export interface AuditedRequest {
  user: string;
  verb: string;
  uri: string;
  code: number;
  /** When the server received it, in milliseconds since 1970. */
  at: number;
  group?: string;
  /** The plural: `secrets`. Discovery requests have none. */
  resource?: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

/** Each field must equal the value, or one of the values. */
export type RequestFilter = {
  [Field in keyof AuditedRequest]?: AuditedRequest[Field] | AuditedRequest[Field][];
};

export function filterRequests(requests: AuditedRequest[], filter: RequestFilter = {}) {
  const wanted = Object.entries(filter).map(([field, value]) => [field, [value].flat()] as const);
  return requests.filter((request) =>
    wanted.every(([field, values]) => values.includes(request[field as keyof AuditedRequest])),
  );
}

export class AuditLog {
  readonly #path: string;
  readonly #requests: AuditedRequest[] = [];
  #offset = 0;

  constructor(path: string) {
    this.#path = path;
  }

  /** A request is logged just after it is answered; a watch, when it starts. */
  requests(filter: RequestFilter = {}) {
    this.#readNewLines();
    return filterRequests(this.#requests, filter);
  }

  #readNewLines() {
    const file = openSync(this.#path, 'a+');
    const buffer = Buffer.alloc(fstatSync(file).size - this.#offset);
    readSync(file, buffer, 0, buffer.length, this.#offset);
    closeSync(file);
    const complete = buffer.lastIndexOf('\n') + 1;
    this.#offset += complete;
    for (const line of buffer.toString('utf8', 0, complete).split('\n').filter(Boolean)) {
      const event = JSON.parse(line);
      if (event.stage !== (event.verb === 'watch' ? 'ResponseStarted' : 'ResponseComplete')) continue;
      const { apiGroup: group, resource, subresource, namespace, name } = event.objectRef ?? {};
      this.#requests.push({
        user: event.user.username,
        verb: event.verb,
        uri: event.requestURI,
        code: event.responseStatus?.code,
        at: Date.parse(event.requestReceivedTimestamp),
        ...{ group, resource, subresource, namespace, name },
      });
    }
  }
}
