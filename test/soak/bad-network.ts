// The faults that go on for the whole soak, on both replicas' requests and watches.
import type { Random } from '../support/checker/random.ts';
import type { Fault, FaultProxy, ProxiedRequest } from '../support/faults/fault-rules.ts';

const WATCH_BREAKS = { drop: 'watch dropped', tear: 'watch ended in mid-line', expire: '410 on a watch' };
/** Tied to the work and not to the clock, so that a slow machine is not swamped. */
const BREAKS_PER_TRIGGER = 0.3;

export type Count = (fault: string) => void;

export function isTrigger({ verb, resource = '' }: ProxiedRequest) {
  return verb === 'write' && !['resyncs', 'events', 'leases', 'secrets'].includes(resource);
}

function draw(request: ProxiedRequest, random: Random, share: number): [string, Fault] | undefined {
  if (request.continued && random.chance(0.3)) return ['410 in mid-list', { type: 'status', code: 410 }];
  // The answer to a trigger is the one whose loss hurts most.
  if (request.verb === 'write' && random.chance(isTrigger(request) ? share : share / 4)) {
    return ['answer to a write lost', { type: 'lose-answer' }];
  }
  if (!random.chance(share)) return undefined;
  // A stalled list would hold up a replica's start, and with it the next incident, for a minute.
  if (request.verb !== 'list' && random.chance(0.01)) return ['request stalled', { type: 'stall' }];
  return random.pick<[string, Fault]>([
    ['request dropped', { type: 'drop' }],
    ['429 with Retry-After', { type: 'status', code: 429, retryAfter: 1 }],
    ['5xx', { type: 'status', code: random.pick([500, 502, 503, 504]) }],
    ['slow reply', { type: 'slow', milliseconds: random.below(1500) }],
  ]);
}

/** Fails about `share` of the requests. Gives the function that ends it. */
export function startBadNetwork(proxies: FaultProxy[], random: Random, share: number, count: Count) {
  const dropConnections = () => {
    const proxy = random.pick(proxies);
    proxy.cut();
    proxy.restore();
    count('connection dropped, with all its requests');
  };
  const breakWatch = () => {
    if (random.chance(0.01)) return dropConnections();
    const watch = random.pick(proxies.flatMap((proxy) => proxy.watches()).filter(({ flowing }) => flowing));
    const how = random.pick(['drop', 'tear', 'expire'] as const);
    watch?.[how]();
    if (watch) count(WATCH_BREAKS[how]);
  };
  const rule = (request: ProxiedRequest) => {
    if (isTrigger(request) && random.chance(BREAKS_PER_TRIGGER)) breakWatch();
    const [name, fault] = draw(request, random, share) ?? [];
    if (name) count(name);
    return fault;
  };
  const pieceSize = (available: number) => {
    if (available < 2 || !random.chance(0.2)) return available;
    count('watch line split');
    return 1 + random.below(available - 1);
  };
  const lifts = proxies.map((proxy) => proxy.addRule(rule));
  for (const proxy of proxies) proxy.pieceSize = pieceSize;
  return () => lifts.forEach((lift) => lift());
}
