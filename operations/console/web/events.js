import {get, seesPayloads, who} from './api.js';
import {h, to} from './dom.js';
import {millis, plural, time} from './format.js';
import {pager} from './pager.js';
import {badge, card, empty, eventLink, exportButton, field, filters, header, objectLink, select, table, tone} from './ui.js';

const outcomes = ['succeeded', 'failed', 'deferred', 'dead', 'stale', 'duplicate', 'accepted', 'rejected', 'unavailable', 'handshake'];
const origins = ['webhook', 'reconciled', 'replay'];

// A time field works in the reader's zone, and an address in UTC, so that a link means the same to everyone.
const toField = utc => Date.parse(utc) ? new Date(Date.parse(utc) - new Date(utc).getTimezoneOffset() * 60000).toISOString().slice(0, 16) : '';
const fromField = local => local && new Date(local).toISOString();

const deliveredStale = v => v.stale && v.outcome !== 'stale';

export function verdicts(e) {
  if (!e.outcomes.length) return h('span.muted', {title: 'No processor has decided on this copy: it is waiting, or none selects it'}, 'stored');
  return e.outcomes.map(v => h('.verdict', badge(v.outcome), deliveredStale(v) && badge('stale', 'A newer version had been handled first'),
    h('span.muted', {title: v.detail}, [v.processor || 'ingress', v.detail].filter(Boolean).join(' · '))));
}

const origin = e => e.origin !== 'webhook' && badge(e.origin);

const cursors = ({previous, next}) => ({newer: previous && {cursor: previous}, older: next && {cursor: next}});

// The address may name what the list lacks, such as a processor that was removed. The form must not drop it.
const including = (choices, chosen) => [...new Set([...choices, chosen])].filter(Boolean);

const textField = (label, name, value, placeholder) => field(label, h('input', {name, value, placeholder, spellcheck: 'false'}));

/** search turns the page's address into the API's parameters. */
function search({id, mentions, ...rest}) {
  return {...rest, [seesPayloads() ? 'mentions' : 'id']: mentions || id};
}

const match = e => e.about !== undefined && (e.about
  ? h('span.badge.accent', {title: 'The ID is this event’s own, or its object’s'}, 'about it')
  : h('span.badge.plain', {title: 'The ID is in this event’s payload'}, 'mentions it'));

export const events = {
  title: () => 'Events',
  head: ({cursor, ...q}) => [
    header('Events', 'Search by ID, type, outcome, origin and time.', exportButton('events.csv', search(q))),
    filters('events', f => ({...f, since: fromField(f.since), until: fromField(f.until)}),
      textField(seesPayloads() ? 'Any ID in an event' : 'Event or object ID', 'id', q.mentions || q.id, 'evt_…, sub_… or cus_…'),
      textField('Type', 'type', q.type, 'invoice.*'),
      field('Outcome', select('outcome', outcomes, q.outcome, 'Any')),
      field('Source', select('source', including(who.sources, q.source), q.source, 'Any')),
      textField('Tenant', 'tenant', q.tenant),
      field('Processor', select('processor', including(who.processors, q.processor), q.processor, 'Any')),
      field('Origin', select('origin', origins, q.origin, 'Any')),
      q.run && textField('Reconcile run', 'run', q.run),
      q.object && textField('Object', 'object', q.object),
      field('From', h('input', {type: 'datetime-local', name: 'since', value: toField(q.since)})),
      field('To', h('input', {type: 'datetime-local', name: 'until', value: toField(q.until)})),
      h('button.primary', {type: 'submit'}, 'Search')),
  ],
  load: q => get('events', search(q)),
  draw(page, q) {
    const {events} = page;
    if (!events.length) {
      return card(null, null, Object.keys(q).length
        ? empty('search', 'Nothing matches', 'An ID must be whole, and in the right case. One that is redacted, or only in an expired payload, is not found. If the provider says that it sent the event, look among the ',
          h('a', {href: to('events', {outcome: 'rejected'})}, 'rejected requests'), ', or ', h('a', {href: to('events')}, 'clear the filters'), '.')
        : empty('events', 'No events yet', 'Point a provider at the ingress, or run ', h('code', 'hookline send'), ' for a signed sample.'));
    }
    return card(null, null, table(events,
      ['Time', e => time(e.at), 'muted'],
      ['Event', e => e.event_id ? eventLink(e) : h('span.muted', 'not read')],
      ['Type', e => h('.verdict', h('span.clip', {title: e.event_type}, e.event_type), origin(e))],
      ['Object', e => [objectLink(e), match(e) && h('div', match(e))]],
      ['Source', e => [e.source || h('span.muted', 'unknown'), !e.event_id && e.tenant && h('span.muted.clip', {title: e.tenant}, ` ${e.tenant}`)]],
      ['Outcome', verdicts, 'fill'],
    ), pager('events', q, cursors(page)));
  },
};

/** tally counts each event once, however often it came or was replayed. */
function tally(rows) {
  const arrivals = rows.filter(e => e.origin !== 'replay');
  const events = new Set(arrivals.map(e => JSON.stringify([e.source, e.tenant, e.event_id]))).size;
  const [duplicates, replays] = [arrivals.length - events, rows.length - arrivals.length];
  return [plural(events, 'event'), duplicates && plural(duplicates, 'duplicate'), replays && plural(replays, 'replay')].filter(Boolean).join(', ');
}

/** notable is the outcome that colours an entry of the timeline. */
function notable({outcomes}) {
  const words = outcomes.map(v => v.outcome === 'succeeded' && v.stale ? 'stale' : v.outcome);
  return words.find(word => word !== 'succeeded') ?? words[0];
}

export const object = {
  title: q => q.id,
  section: 'events',
  every: 5000,
  head: q => header(h('span.mono', q.id), 'The timeline of this object: each event about it, in the order of arrival.'),
  load: q => get('events', {object: q.id, source: q.source, tenant: q.tenant, cursor: q.cursor, limit: 200}),
  draw(page, q) {
    const {events} = page;
    if (!events.length) return card(null, null, empty('search', 'No events about this object', 'They have expired, or the ID is not whole.'));
    const inOrder = events.toReversed();
    return card(tally(events) + (page.next || page.previous ? ' on this page' : ''), null, h('ol.timeline', inOrder.map((e, i) =>
      h(`li.${tone(notable(e))}`,
        h('.line', h('strong', e.event_type), origin(e), eventLink(e),
          h('span.when', i > 0 && `+${millis(Date.parse(e.at) - Date.parse(inOrder[i - 1].at))} · `, time(e.at, true))),
        verdicts(e)))), pager('object', q, cursors(page)));
  },
};
