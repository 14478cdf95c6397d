import type { Logger } from 'pino';
import type { Payload } from '../api/digest.ts';
import type { RunConfig } from '../config/options.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { pathOf, SECRETS } from '../kube/resources.ts';
import { Notifier } from '../notify/notifier.ts';
import type { Clock } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Metrics } from '../telemetry/metrics.ts';

/** None without `--notify-secret`, or in a dry run. */
export function createNotifier(
  { notifySecret, notifyFormat, notifyOn, dryRun }: RunConfig,
  client: KubeClient,
  namespace: string,
  telemetry: { clock: Clock; log: Logger; metrics: Metrics },
): Notifier | undefined {
  if (!notifySecret || dryRun) return undefined;
  const readUrl = () => readWebhookUrl(client, namespace, notifySecret);
  // Only a warning: the Secret may come later, and resyncs must not wait for it.
  readUrl().catch((error: unknown) =>
    telemetry.log.warn({ error: messageOf(error) }, 'notifications cannot be sent yet'),
  );
  return new Notifier({ ...telemetry, readUrl, format: notifyFormat, events: notifyOn });
}

async function readWebhookUrl(client: KubeClient, namespace: string, name: string): Promise<string> {
  const where = `Secret ${namespace}/${name}`;
  const secret = await client.find<Payload>(pathOf(SECRETS, namespace, name)).catch((error: unknown) => {
    throw new Error(
      `cannot read ${where} (${messageOf(error)})${hasCode(error, 403) ? ': grant get on it' : ''}`,
    );
  });
  if (!secret) throw new Error(`${where} does not exist: create it, with the webhook in key "url"`);
  const url = Buffer.from(secret.data?.url ?? '', 'base64')
    .toString()
    .trim();
  if (!url) throw new Error(`${where} has no key "url": put the webhook there`);
  return url;
}
