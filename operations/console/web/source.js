import {get} from './api.js';
import {h, to} from './dom.js';
import {verdicts} from './events.js';
import {number, time} from './format.js';
import {moment, nextRun, reconcileNotices} from './records.js';
import {loadTenants, tenantsCard} from './source-tenants.js';
import {counts, health, heldNotice, loadSources, sourcesMissing} from './sources.js';
import {card, empty, eventLink, header, notice, prose, table} from './ui.js';

/** settled lets the rest of the page show while one part fails. */
const settled = request => request.catch(error => ({failure: error.message}));

const facts = (selector, pairs) => h(selector, pairs.filter(Boolean).map(([name, value]) => h('div', h('dt', name), h('dd', value))));

function summary(s, {since, missing: why}) {
  const url = s.ingress && [h('code.url', s.ingress.url, s.has_tenants && '/TENANT'),
    s.ingress.url.startsWith('/') && h('p.advice', 'Set ', h('code', 'ingress.public_url'), ' to see the whole address.')];
  return facts('dl.card.facts', [
    ['Health', health(s, why)],
    s.provider && ['Provider', s.provider],
    url && ['URL', url],
    s.ingress && ['Ingresses', number(s.ingress.replicas)],
    ...counts(since, why).map(([name, cell]) => [name, cell(s)]),
  ]);
}

function secretsCard({ingress}) {
  if (!ingress) return card('Secrets', null, empty('info', 'No ingress has reported this source', 'An ingress reports its URL and secrets a few seconds after it starts.'));
  return card('Secrets', h('span.muted', 'Up to a minute behind'), table(ingress.secrets,
    ['Secret', secret => h('code', secret.name), 'wide'],
    ['Ingresses', secret => `${secret.replicas} of ${ingress.replicas}`, 'number'],
    ['Last matched', secret => secret.last_match ? time(secret.last_match) : h('span.muted', 'no match known'), 'number']));
}

function reconcilerCard(s, {sources = [], failure}) {
  const state = sources.find(r => r.source === s.source);
  const runs = h('a', {href: to('reconciles')}, 'Runs');
  if (state) {
    return card('Reconciler', runs, facts('dl.facts', [['Reconciled through', moment(state.through)], ['Last run', moment(state.last_run)], ['Next run', nextRun(state)]]));
  }
  if (s.reconciled) return card('Reconciler', runs, facts('dl.facts', [['Cannot be shown now', prose(failure ?? 'Kafka cannot be read.')]]));
  return card('Reconciler', null, facts('dl.facts', [['Not reconciled', ['The source has no ', h('code', 'reconcile'), ' section.']]]));
}

function requestsCard(title, search, {events, failure}, none) {
  if (failure) return card(title, null, empty('warn', 'This cannot be shown now', prose(failure)));
  return card(title, h('a', {href: to('events', search)}, 'Show all'), events.length ? table(events,
    ['Time', e => time(e.at), 'muted'],
    ['Event', e => e.event_id ? eventLink(e) : h('span.muted', 'not read', e.tenant && ` · ${e.tenant}`)],
    ['Type', e => h('span.clip', {title: e.event_type}, e.event_type)],
    ['Outcome', verdicts, 'wide'],
  ) : empty('info', none));
}

const deliveriesOf = ({name, tenant}) => ({source: name, tenant, origin: 'webhook'});
const refusalsOf = ({name, tenant}) => ({source: name, tenant, outcome: 'rejected'});

export const source = {
  section: 'sources',
  title: q => q.name ?? 'Source',
  every: 5000,
  head: q => header(q.name, ['Deliveries are counted over the last day. ', h('a', {href: to('sources')}, 'All sources')]),
  async load(q) {
    const {sources, ...list} = await loadSources();
    const s = sources.find(s => s.source === q.name);
    if (!s) return {list};
    const recent = search => !list.missing.clickhouse && settled(get('events', {...search, since: list.since, limit: 5}));
    const [deliveries, refusals, reconciles, tenants] = await Promise.all([
      recent(deliveriesOf(q)), recent(refusalsOf(q)), settled(get('reconciles', {source: q.name, limit: 1})), s.has_tenants && settled(loadTenants(q))]);
    return {list, s, deliveries, refusals, reconciles, tenants};
  },
  draw({list, s, deliveries, refusals, reconciles, tenants}, q) {
    if (!s) return [sourcesMissing(list.missing), card(null, null, empty('search', 'The config has no such source', h('a', {href: to('sources')}, 'Show all sources')))];
    const ofTenant = q.tenant ? ` of ${q.tenant}` : '';
    return [
      sourcesMissing(list.missing),
      heldNotice(s),
      s.alerts.map(a => notice('warn', a.rule, prose(a.summary), a.page && h('a.button', {href: a.page}, 'Show'))),
      s.ingress?.secret_files_failing && notice('warn', 'A secret file cannot be read', 'Its last good secrets stay in use. The ingress’s log says why.'),
      reconciles.sources?.filter(r => r.source === s.source).map(reconcileNotices),
      summary(s, list),
      s.configured && (tenants ? [tenantsCard(s, tenants, q), reconcilerCard(s, reconciles)] : h('.pair', secretsCard(s), reconcilerCard(s, reconciles))),
      deliveries && requestsCard('Recent deliveries' + ofTenant, deliveriesOf(q), deliveries, 'None in the last day'),
      refusals && requestsCard('Recent refusals' + ofTenant, refusalsOf(q), refusals, 'None in the last day'),
    ];
  },
};
