import {get, post} from './api.js';
import {h, to} from './dom.js';
import {number, plural} from './format.js';
import {act, ask, badge, card, empty, header, missing, notice, table} from './ui.js';

/** loadSources gives each source its firing alerts. The list itself says when Kafka is down. */
export async function loadSources() {
  const [list, status] = await Promise.all([get('sources'), get('status').catch(() => ({alerts: []}))]);
  return {...list, sources: list.sources.map(s => ({...s, alerts: status.alerts.filter(a => a.source === s.source)}))};
}

export const sourcesMissing = why => missing(why, 'URLs, secrets, alerts, the quarantine and held events are missing', 'deliveries are missing');

export function health(s, why) {
  if (!s.configured) return badge('removed', 'The config lacks this source');
  if (why.kafka) return badge('unknown', 'Kafka cannot be read');
  if (!s.ingress?.replicas) return badge('down', 'No running ingress has reported this source');
  if (s.alerts.length) return badge('failing', `Firing: ${s.alerts.map(a => a.rule).join(', ')}`);
  if (s.quarantined) return badge('warning', 'Refused requests wait in quarantine');
  if (s.ingress.secret_files_failing) return badge('warning', 'A secret file cannot be read');
  if (s.deliveries?.deliveries === 0) return badge('quiet', 'Nothing has arrived in the last day');
  if (s.deliveries && s.deliveries.rejected + s.deliveries.unavailable === s.deliveries.deliveries) return badge('refused', 'No request of the last day was accepted');
  return badge('ok', 'An ingress receives for it, and no alert about it fires');
}

const linked = (n, page, values) => n ? h('a', {href: to(page, values)}, number(n)) : number(n);

/** counts has the heading and the cell of each number about a source. */
export const counts = (since, why) => [
  ['Deliveries', s => linked(s.deliveries?.deliveries, 'events', {source: s.source, since})],
  ['Refused', s => linked(s.deliveries?.rejected, 'events', {source: s.source, outcome: 'rejected', since})],
  ['Not stored', s => linked(s.deliveries?.unavailable, 'events', {source: s.source, outcome: 'unavailable', since})],
  ['In quarantine', s => linked(why.kafka ? null : s.quarantined, 'quarantine', {source: s.source})],
];

const heldText = ({events, records}) => `${plural(events, 'event')} held by processors, and ${plural(records, 'row')} by the sink`;

async function forget({source, quarantined}) {
  const path = `sources/${encodeURIComponent(source)}/forget`;
  const held = await post(path + '?dry_run=true');
  const consequences = [
    `It has ${heldText(held)}. Each processor then decides about them by its present config, so one that does not take this source passes over them for good. The sink writes its rows without payloads.`,
    quarantined > 0 && ` This also discards ${plural(quarantined, 'request')} in quarantine.`,
  ];
  if (!await ask(`Forget ${source}?`, consequences, 'Forget', 'danger')) return null;
  await post(path);
  return `Forgot ${source}.`;
}

/** heldNotice says what waits for a source that some config lacks, and offers the way out. */
export function heldNotice(s) {
  const waiting = s.held.events > 0 && h('a.button', {href: to('waiting', {source: s.source, status: 'held'})}, 'Show events');
  if (s.configured) {
    return s.held.events + s.held.records > 0 &&
      notice('bad', `${s.source} has ${heldText(s.held)}`, 'Their config lacks this source, and the console’s has it. Give every role the same sources.', waiting);
  }
  return notice('bad', `The config lacks ${s.source}`,
    [`It has ${heldText(s.held)}. Put the source back, or give its new name `, h('code', `renamed_from: [${s.source}]`), '. If it is gone for good, forget it.'],
    waiting, act('', 'Forget…', () => forget(s), `Forget ${s.source}`));
}

export const sources = {
  title: () => 'Sources',
  every: 5000,
  head: () => header('Sources', 'Where webhooks arrive. Deliveries are counted over the last day.'),
  load: loadSources,
  draw: ({sources, since, missing: why}) => [
    sourcesMissing(why),
    sources.map(heldNotice),
    card(null, null, sources.length ? table(sources,
      ['Source', s => h('a', {href: to('source', {name: s.source})}, h('b', s.source))],
      ['Health', s => health(s, why)],
      ['Provider', s => s.provider],
      ['URL', s => s.ingress ? h('code', s.ingress.url, s.has_tenants && '/TENANT') : '–', 'wide'],
      ...counts(since, why).map(column => [...column, 'number']),
    ) : empty('sources', 'The config has no sources', 'Give the console the same ', h('code', 'sources'), ' section as the ingress.')),
  ],
};
