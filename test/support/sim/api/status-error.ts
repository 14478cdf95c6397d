/** An answer of the in-memory API that is no success. */
export class StatusError {
  readonly code: number;
  readonly body: object;

  /** With a `name`, a 404 is about that object and not about the path. */
  constructor(code: number, message: string, name?: string) {
    this.code = code;
    this.body = { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message, details: { name } };
  }
}
