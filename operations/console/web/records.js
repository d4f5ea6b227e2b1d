import {get} from './api.js';
import {h, to} from './dom.js';
import {millis, number, plural, time} from './format.js';
import {pager} from './pager.js';
import {badge, card, empty, header, missing, notice, prose, table} from './ui.js';

const limit = 200;

function neighbours(changes, {until, after}) {
  const full = changes.length === limit;
  return {
    newer: (after ? full : until) && {after: changes[0]?.at ?? until, until: ''},
    older: (after || full) && {until: changes.at(-1)?.at ?? after, after: ''},
  };
}

/** namedEvents links to the events that an action was for. */
const namedEvents = ({event_ids: ids = [], source, tenant}) => ids.map((id, i) =>
  [i ? ', ' : ': ', h('a.id', {href: to('event', {id, source, tenant}), title: id}, id)]);

export const activity = {
  title: () => 'Activity',
  every: 5000,
  head: () => header('Activity', 'What operators did, who saw payloads, and every alert, breaker and start.'),
  load: ({until, after}) => get('changes', {until, after, limit}),
  draw: (changes, q) => card(null, null, changes.length ? table(changes,
    ['Time', c => time(c.at), 'muted'],
    ['What', c => badge(c.kind)],
    ['Concerning', c => c.processor || c.source],
    ['By', c => c.actor || h('span.muted', c.host)],
    ['Detail', c => c.kind === 'start' ? `${c.detail.replaceAll(',', ', ')} · ${c.version} · config ${c.config_hash.slice(0, 8)}` : [c.detail, namedEvents(c)], 'wide'],
  ) : empty('activity', 'Nothing yet', 'Pauses, replays and discards are listed here under the name of whoever did them, once the sink has stored them.'),
  pager('activity', q, neighbours(changes, q))),
};

export const moment = at => at ? time(at) : h('span.muted', 'not yet');

export function nextRun({scheduled, running, due}) {
  if (running.length) return running.map(runUnderWay);
  if (!scheduled) return h('span.muted', 'not scheduled');
  if (!due) return h('span.muted', 'when a reconciler starts');
  return Date.parse(due) < Date.now() ? ['due since ', time(due)] : time(due);
}

const runUnderWay = ({tenant, tenants, actor, started_at: since}) => h('div', badge('running'), ' ', tenants ? `for ${plural(tenants, 'tenant')}`
  : [tenant && `for ${tenant} `, 'since ', time(since), actor && `, by ${actor}`]);

function noRuns(sources) {
  if (sources.some(s => s.running.length)) return empty('reconcile', 'A run is under way', 'It is listed here when it ends.');
  if (sources.some(s => s.last_run)) return empty('reconcile', 'No runs are stored', 'The sink has yet to store the last run, or it has expired.');
  if (sources.some(s => s.scheduled)) return empty('reconcile', 'No runs yet', 'A source’s first run follows its first webhook.');
  return empty('reconcile', 'No runs yet', 'Give a source its ', h('code', 'api'), ' and ', h('code', 'reconcile'),
    ' keys, and missed events come back by themselves. ', h('code', 'hookline reconcile SOURCE'), ' runs one now.');
}

export const reconcileNotices = s => [
  s.error && notice('warn', `The last run of ${s.source} failed`, prose(s.error)),
  s.loss && notice('bad', `Events of ${s.source} could not be recovered`, prose(s.loss)),
  s.caveat && notice('warn', `Some changes in ${s.source} are not checked`, prose(s.caveat)),
];

export const reconciles = {
  title: () => 'Reconciles',
  every: 5000,
  head: () => header('Reconciles', 'Each run compares a provider’s API with what arrived, and recovers what did not.'),
  load: () => get('reconciles'),
  draw({sources, runs, missing: why}) {
    return [
      missing(why, 'how far each source has got is missing', 'the runs are missing'),
      sources.map(reconcileNotices),
      sources.length > 0 && card('Sources', null, table(sources,
        ['Source', s => h('b', s.source), 'wide'],
        ['Reconciled through', s => moment(s.through), 'number'],
        ['Last run', s => moment(s.last_run), 'number'],
        ['Next run', nextRun, 'number'])),
      !why.clickhouse && card('Runs', null, runs.length ? table(runs,
        ['Started', r => time(r.started_at), 'muted'],
        ['Source', r => [r.source, r.tenant && h('span.muted', ' / ', r.tenant)]],
        ['Result', r => [badge(r.error ? 'failed' : 'succeeded'), r.blind && badge('blind', 'ClickHouse was down, so copies count as recovered'), r.error && h('p.advice', r.error)], 'wide'],
        ['Window', r => [time(r.window_from), ' to ', time(r.window_to)]],
        ['Checked', r => number(r.checked), 'number'],
        ['Already had', r => number(r.already_had), 'number'],
        ['Recovered', r => r.recovered ? h('a.count.accent', {href: to('events', {source: r.source, run: r.run_id})}, number(r.recovered)) : h('span.muted', 0), 'number'],
        ['Lost', r => h(r.lost ? 'b.count.bad' : 'span.muted', number(r.lost)), 'number'],
        ['Took', r => millis(Date.parse(r.finished_at) - Date.parse(r.started_at)), 'number'],
        ['By', r => r.actor || h('span.muted', 'schedule')],
      ) : noRuns(sources)),
    ];
  },
};
