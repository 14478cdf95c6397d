const NAMESPACE = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const NAME = /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/;
const KEY = /^[-._a-zA-Z0-9]{1,253}$/;

/** Whether Kubernetes allows a Secret or ConfigMap, and a key in it, to be called so. */
export function canExist({
  namespace,
  name,
  key,
}: {
  namespace?: string;
  name: string;
  key?: string;
}): boolean {
  return (
    NAME.test(name) &&
    (namespace === undefined || NAMESPACE.test(namespace)) &&
    (key === undefined || KEY.test(key))
  );
}
