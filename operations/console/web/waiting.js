import {get, post, seesPayloads, who} from './api.js';
import {h, icon, to} from './dom.js';
import {lastFailure, plural, routeName, time} from './format.js';
import {act, ask, badge, card, empty, eventLink, field, filters, header, notice, objectLink, prose, select, table} from './ui.js';

export const statuses = {
  retrying: 'A call has failed, and another will follow',
  queued: 'Its first call is running, or has yet to start',
  behind: 'An earlier event of its object has not finished',
  settling: 'Earlier versions of its object may still arrive',
  held: 'The processor’s config lacks its source',
};

async function request(action, {id, ...choice}) {
  const outcome = await post(`waiting/${action}`, {...choice, ids: id && [id]});
  const text = outcome.summary.join(' ') || 'Nothing was left to do: those events no longer wait.';
  return {text, kind: outcome.processors.some(p => p.unanswered || p.failed_again) ? 'warn' : 'good'};
}

/** actions has the buttons that can have an effect on events with these counts by status. */
export function actions(choice, {retrying = 0, queued = 0, behind = 0}, size, name) {
  const first = retrying + queued;
  const giveUp = async () => await ask(`Give up on ${plural(first + behind, 'event')}?`,
    'Each becomes a dead letter, which you can replay. The later events of its object go on without it.', 'Give up', 'danger') && request('give-up', choice);
  return h('.tools',
    first + behind > 0 && act(size, 'Give up', giveUp, `Give up on ${name}`),
    first > 0 && act(size || 'primary', [icon('replay'), 'Retry now'], () => request('retry', choice), `Retry ${name} now`));
}

export const waiting = {
  title: () => 'Waiting',
  every: 5000,
  head: q => [
    header('Waiting', 'Events that a processor has read and not finished, grouped by route: their source, tenant and type.'),
    filters('waiting', f => f,
      seesPayloads() && field('Error', h('input', {name: 'error', value: q.error, placeholder: 'Text in the error or the answer'})),
      field('Type', h('input', {name: 'type', value: q.type, placeholder: 'invoice.*'})),
      field('Event ID', h('input', {name: 'id', value: q.id})),
      field('Source', select('source', who.sources, q.source, 'Any')),
      field('Tenant', h('input', {name: 'tenant', value: q.tenant, spellcheck: 'false'})),
      field('Processor', select('processor', who.processors, q.processor, 'Any')),
      field('Status', select('status', Object.keys(statuses), q.status, 'Any')),
      h('button', {type: 'submit'}, 'Filter')),
  ],
  load: q => get('waiting', {...q, limit: q.route ? 1000 : 5}),
  draw(all, q) {
    if (!all.count) {
      return card(null, null, Object.keys(q).length
        ? empty('search', 'No waiting event matches', h('a', {href: to('waiting')}, 'Clear the filters'))
        : empty('check', 'No events are waiting', 'An event shows here while it is retried, settles, or is behind another of its object.'));
    }
    return [
      all.advice.map(line => notice('warn', prose(line))),
      all.routes.length > 1 && h('.summary', h('span', `${plural(all.count, 'event')} on ${plural(all.routes.length + all.more_routes, 'route')}`),
        h('.tools', act('', [icon('replay'), 'Retry all now'], () => request('retry', {...q, through: all.last})))),
      all.routes.map(r => route(r, {...q, route: r.key})),
      all.more_routes > 0 && h('p.muted', `${plural(all.more_routes, 'smaller route')} not shown. Filter by type or processor to find one.`),
    ];
  },
};

export function nextTry(e) {
  if (Date.parse(e.next_try) > Date.now()) return time(e.next_try);
  return e.status === 'retrying' || e.status === 'queued' ? 'Due' : '–';
}

function route(r, q) {
  const counts = Object.entries(r.statuses).map(([status, n]) => `${n.toLocaleString('en')} ${status}`).join(', ');
  const answer = r.events.find(e => e.response)?.response;
  const only = e => ({route: r.key, processor: r.processor, id: e.event_id});
  return h('section.card.group', {'data-key': r.key},
    h('header', h(`span.tally.${r.failing || r.statuses.held ? 'bad' : 'plain'}`, r.count.toLocaleString('en')),
      h('div', h('h2', routeName(r)), h('p.muted', h('b', r.processor), ` · ${counts}`,
        r.failing && [' · every call has failed since ', time(r.failing.since), ` (${lastFailure(r.failing)})`])),
      actions({...q, processor: r.processor, through: r.last, count: r.count}, r.statuses, '', routeName(r))),
    answer && h('pre.answer', answer.trim()),
    table(r.events,
      ['Received', e => time(e.received_at), 'muted'],
      ['Event', eventLink],
      ['Object', objectLink],
      ['Status', e => badge(e.status, statuses[e.status])],
      ['Last error', e => h('span.clip', {title: e.error}, e.error), 'wide'],
      ['Attempts', e => [e.attempts, e.deferrals > 0 && h('span.muted', {title: 'Failed calls that spent no attempt'}, ` +${e.deferrals}`)], 'number'],
      ['Next try', nextTry, 'muted'],
      ['Action', e => actions(only(e), {[e.status]: 1}, 'small', e.event_id), 'number']),
    r.count > r.events.length && h('footer', r.events.length < 1000
      ? h('a', {href: to('waiting', q)}, `Show ${r.count > 1000 ? 'the oldest 1,000' : 'all ' + r.count}`)
      : h('span.muted', 'These are the oldest 1,000. ', h('code', 'hookline waiting list'), ' has all.')));
}
