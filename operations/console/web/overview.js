import {get} from './api.js';
import {chart, spansDays} from './chart.js';
import {coverage, refreshCoverage} from './coverage.js';
import {h, icon, to} from './dom.js';
import {lastFailure, millis, number, percent, plural, ratio, routeName, seconds, tick, time} from './format.js';
import {pauseButton} from './pause.js';
import {quarantineNotice, refreshQuarantine} from './quarantine.js';
import {badge, card, empty, header, missing, notice, prose, table, tabs, tone} from './ui.js';

export const overview = {
  title: () => 'Overview',
  every: 3000,
  head: ({range = '15m'}) => header('Overview', null, h('span.live', 'Live'),
    tabs('Period', ['15m', '1h', '6h', '24h', '7d'], range, range => to('', {range}))),
  load: ({range}) => {
    refreshCoverage();
    refreshQuarantine();
    return get('overview', {range});
  },
  draw: o => [
    missing(o.missing, 'lag, dead letters and alerts are missing, and nothing can be paused or replayed',
      'charts of traffic, search and timelines are missing. Status, dead letters and pauses still work'),
    o.standing?.alerts.length > 0 && h('.card.alerts', o.standing.alerts.map(alert)),
    quarantineNotice(),
    o.traffic && arrivalNotice(o),
    h('.metrics', trafficMetrics(o), standingMetrics(o)),
    o.standing && [processors(o.standing.processors), failingRoutes(o.standing.processors)],
    o.traffic && h('.pair', types(o), sources(o)),
    coverage(),
  ],
};

/** alert leads to the page that its rule chose, unless that is this one. */
function alert({rule, severity, summary, page, started_at: since}) {
  const href = page !== to('') && page;
  return h(`${href ? 'a' : 'div'}.${tone(severity)}`, {href},
    icon('warn'), h('b', rule), h('span', prose(summary)), h('span.when', 'since ', time(since)), href && icon('arrow'));
}

const unknownPaths = ({traffic, since}) => h('a', {href: to('events', {outcome: 'rejected', since})}, plural(traffic.unknown_paths, 'request'));

/** arrivalNotice explains a period in which no source had a request. */
function arrivalNotice(o) {
  const {total, sources, unknown_paths: astray} = o.traffic;
  if (total.deliveries > 0) return null;
  const path = h('code', `/webhooks/${sources[0]?.source ?? 'SOURCE'}`);
  if (astray > 0) return notice('warn', 'Requests arrive, but at the wrong path', [unknownPaths(o), ' went to a path that no source has. Check that your provider has an address such as ', path, '.']);
  return total.calls === 0 && notice('accent', 'No webhook has arrived in this period',
    ['Give your provider the address ', path, ' of the ingress, or try ', h('code', 'hookline send'), '.']);
}

/** metric is a number that leads to what it counts, above its chart. */
function metric(o, {label, value, about, href, alarming, lacking, ...drawn}) {
  return h('section.card.metric',
    h('a', {href}, h('h2', label, icon('arrow')), h(`strong.${alarming ? 'bad' : ''}`, lacking ? '–' : value), h('span.muted', !lacking && about)),
    lacking ? h('.lacking', `Needs ${lacking}`) : chart({label, since: o.since, until: o.until, marks: o.changes, ...drawn}));
}

const key = (tone, ...text) => h('span.key', h(`i.dot.${tone}`), text);

function trafficMetrics(o) {
  const {total = {}, steps = [], sources = []} = o.traffic ?? {};
  const step = (Date.parse(steps[1]?.at) - Date.parse(steps[0]?.at)) / 1000;
  // The last step is still filling, and would draw as a fall in traffic.
  const perMinute = point => point === steps.at(-1) ? null : point.deliveries * 60 / step;
  const shared = {points: steps, lacking: !o.traffic && 'ClickHouse'};
  const count = outcome => sources.reduce((sum, s) => sum + s[outcome], 0);
  const refused = count('unavailable') >= count('rejected') ? 'unavailable' : 'rejected';
  // The headline is the worse rate: while deliveries are refused, the few calls that are left all succeed.
  const [worse, other] = [
    {of: 'calls', tone: 'bad', rate: ratio(total.failed_calls, total.calls), outcome: 'failed'},
    // A delivery whose sender hung up has failed, though it was accepted.
    {of: 'deliveries', tone: 'warn', rate: ratio(total.failed_deliveries, total.deliveries), outcome: count(refused) ? refused : 'accepted'},
  ].sort((a, b) => (b.rate ?? -1) - (a.rate ?? -1));
  return [
    metric(o, {
      ...shared, label: 'Volume', value: number(total.deliveries), about: `deliveries since ${tick(o.since, spansDays(o))}, charted per minute`, href: to('events', {since: o.since}),
      format: number, floor: 10, series: [{name: 'Per minute', tone: 'accent', value: perMinute}],
    }),
    metric(o, {
      ...shared, label: 'Failure rate', value: percent(worse.rate), alarming: worse.rate > 0.02,
      about: [key(worse.tone, `of ${worse.of}`), key(other.tone, percent(other.rate), ` of ${other.of}`)],
      href: to('events', {outcome: worse.rate ? worse.outcome : 'failed', since: o.since}), format: percent, floor: 0.04,
      series: [
        {name: 'Calls', tone: 'bad', value: p => ratio(p.failed_calls, p.calls)},
        {name: 'Deliveries', tone: 'warn', value: p => ratio(p.failed_deliveries, p.deliveries)},
      ],
    }),
    metric(o, {
      ...shared, label: 'p95 latency', value: millis(total.handler_p95_ms), href: to('events', {outcome: 'succeeded', since: o.since}), format: millis, floor: 10,
      about: [key('accent', 'handlers'), key('teal', millis(total.answer_p95_ms), ' to answer')],
      series: [{name: 'Handlers', tone: 'accent', value: p => p.handler_p95_ms}, {name: 'Answers', tone: 'teal', value: p => p.answer_p95_ms}],
    }),
  ];
}

function standingMetrics(o) {
  const {now = {}, processors = []} = o.standing ?? {};
  const shared = {points: o.samples, lacking: !o.standing && 'Kafka', format: number, floor: 2, stepped: true};
  const behind = processors.reduce((sum, p) => sum + p.unread + p.waiting, 0);
  const bound = processors.every(p => p.unread_exact) ? '' : 'up to ';
  return [
    metric(o, {
      ...shared, label: 'Lag', value: seconds(now.lag_seconds), about: `${bound}${plural(behind, 'event')} unread or waiting`, href: to('events'),
      format: seconds, floor: 20, stepped: false, series: [{name: 'Oldest event', tone: 'teal', value: p => p.lag_seconds}],
    }),
    metric(o, {
      ...shared, label: 'Open dead letters', value: number(now.open_dead_letters), alarming: now.open_dead_letters, href: to('dead-letters'),
      about: now.open_dead_letters ? 'to replay or discard' : 'nothing to replay', series: [{name: 'Open', tone: 'bad', value: p => p.open_dead_letters}],
    }),
    metric(o, {
      ...shared, label: 'Firing alerts', value: number(now.firing_alerts), alarming: now.firing_alerts, href: to('activity'),
      about: now.firing_alerts ? 'listed above' : 'all quiet', series: [{name: 'Firing', tone: 'warn', value: p => p.firing_alerts}],
    }),
  ];
}

const counted = (n, href) => n ? h('a.count.bad', {href}, number(n)) : h('span.muted', '0');

const unread = p => p.unread_exact ? number(p.unread)
  : h('span', {title: 'This counts other processors’ events too'}, h('span.muted', 'up to '), number(p.unread));

const processors = all => card('Processors', null, all.length ? table(all,
  ['Name', p => [h('a.name', {href: to('events', {processor: p.processor})}, p.processor), p.advice.map(line => h('p.advice', prose(line)))], 'wide'],
  ['State', p => badge(p.state)],
  ['Replicas', p => p.replicas, 'number'],
  ['Unread', unread, 'number'],
  ['Waiting', p => p.waiting ? h('a.quiet', {href: to('waiting', {processor: p.processor})}, number(p.waiting)) : '0', 'number'],
  ['Lag', p => seconds(p.lag_seconds), 'number'],
  ['Dead letters', p => counted(p.open_dead_letters, to('dead-letters', {processor: p.processor})), 'number'],
  ['Action', p => !p.removed && pauseButton(p), 'number'],
) : empty('info', 'No processors', 'Events are stored, but nothing handles them. Add a processor to the config.'));

function failingRoutes(processors) {
  const mostShown = 10;
  const routes = processors.flatMap(({processor, failing = []}) => failing.slice(0, mostShown).map(route => ({...route, processor})));
  const more = processors.reduce((sum, p) => sum + p.failing_routes, 0) - routes.length;
  return routes.length > 0 && card('Failing routes', null, table(routes,
    ['Route', r => h('a.name', {href: to('waiting', {processor: r.processor, source: r.source, tenant: r.tenant, type: r.type})}, routeName(r)), 'wide'],
    ['Processor', r => r.processor],
    ['Failing since', r => time(r.since), 'muted'],
    ['Last failure', lastFailure],
    ['Waiting', r => number(r.waiting), 'number'],
  ), more > 0 && h('footer', h('a', {href: to('waiting')}, `At least ${plural(more, 'more route')}`)));
}

function types({traffic, since}) {
  const mostShown = 10;
  const search = (t, outcome) => to('events', {processor: t.processor, source: t.source, type: t.event_type, outcome, since});
  const list = rows => table(rows,
    ['Type', t => [h('a.id.quiet', {href: search(t)}, t.event_type || '(none)'), h('small.muted', `${t.source} → ${t.processor}`)], 'wide'],
    ['Calls', t => number(t.calls), 'number'],
    ['Failed', t => t.failed_calls ? h('a.count.bad', {href: search(t, 'failed')}, percent(t.failed_calls / t.calls)) : h('span.muted', '0%'), 'number'],
    ['p95', t => millis(t.handler_p95_ms), 'number']);
  const rest = traffic.types.slice(mostShown);
  return card('Calls by event type', null,
    traffic.types.length ? list(traffic.types.slice(0, mostShown)) : empty('overview', 'No calls in this period', 'Types that fail will be listed first.'),
    rest.length > 0 && h('details.more', h('summary', plural(rest.length + traffic.more_types, 'more row')), list(rest),
      traffic.more_types > 0 && h('p.advice', `Not shown: ${plural(traffic.more_types, 'row')} with fewer failures or calls.`)));
}

function sources(o) {
  const search = (s, outcome) => to('events', {source: s.source, outcome, since: o.since});
  return card('Deliveries by source', null, table(o.traffic.sources,
    ['Source', s => h('a.name', {href: search(s)}, s.source), 'wide'],
    ['All', s => number(s.deliveries), 'number'],
    ['Duplicate', s => h('a.quiet', {href: search(s, 'duplicate')}, number(s.duplicates)), 'number'],
    ['4xx', s => counted(s.rejected, search(s, 'rejected')), 'number'],
    ['5xx', s => counted(s.unavailable, search(s, 'unavailable')), 'number'],
    ['p95', s => millis(s.answer_p95_ms), 'number']),
  o.traffic.unknown_paths > 0 && h('footer', h('p.muted', 'Not counted: ', unknownPaths(o), ' to a path that no source has.')));
}
