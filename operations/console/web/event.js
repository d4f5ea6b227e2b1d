import {get, who} from './api.js';
import {h, to} from './dom.js';
import {bytes, millis, plural, sentence, time} from './format.js';
import {discard, replayOne} from './letters.js';
import {payloadCard} from './payload.js';
import {replayButton} from './replay.js';
import {badge, card, empty, header, missing, notice, tone} from './ui.js';
import {actions, nextTry, statuses} from './waiting.js';

export const event = {
  title: q => q.tenant ? `${q.id} (${q.tenant})` : q.id,
  section: 'events',
  every: 2000,
  async load({id, source, tenant}) {
    const page = await get('event', {id, source, tenant});
    return {...page, waiting: await waitingCopies(page)};
  },
  draw(page) {
    const e = page.event;
    // An open dead letter and a waiting event have actions of their own, which keep the idempotency key.
    const replayable = !page.missing.clickhouse && who.processors.some(processor => !unfinished(page).includes(processor));
    return [
      header(e.event_type || 'Event', h('span.mono', e.event_id), replayable && replayButton(page, '', 'Replay to…')),
      missing(page.missing, 'dead letters and retries are missing', 'this page shows only what the dead letter keeps'),
      advice(page),
      h('dl.card.facts', Object.entries({
        Object: e.object_id && h('a.id', {href: to('object', {id: e.object_id, source: e.source, tenant: e.tenant})}, e.object_id),
        Kind: e.object_kind, Source: e.source, Tenant: e.tenant, Received: time(e.received_at, true), Version: version(e.version),
        Trace: traces(page.attempts),
        Size: bytes(e.payload_bytes), 'Partition and offset': e.delivery_id && `${e.kafka_partition} · ${e.kafka_offset}`,
      }).map(([name, value]) => value && h('div', h('dt', name), h('dd', value)))),
      h('.pair', content(page), history(page)),
    ];
  },
};

// Each copy that the provider sent has a trace of its own. Those of the copies that were only duplicates are left out.
function traces(attempts) {
  const ids = new Set(attempts.filter(a => a.trace_id && a.outcome !== 'duplicate').map(a => a.trace_id));
  return ids.size > 0 && [...ids].map(id => h('div.mono', id));
}

// No provider's counter has 19 digits, and every time in nanoseconds since 2001 has.
const version = v => v?.length === 19 ? time(new Date(Number(v.slice(0, 13))).toISOString()) : v;

const openLetters = page => page.dead_letters.filter(letter => letter.status === 'open');
const unfinished = page => [...openLetters(page), ...page.waiting].map(e => e.processor);
const latestAttempts = page => Object.values(Object.fromEntries(page.attempts.filter(a => a.outcome !== 'duplicate').map(a => [a.processor, a])));

/** waitingCopies reads the processors' states, which costs more than all the rest, only if the event may wait. */
async function waitingCopies(page) {
  const {event_id: id, source, tenant} = page.event;
  const latest = latestAttempts(page);
  if (page.missing.kafka || latest.length > 0 && !latest.some(a => a.outcome === 'failed' || a.outcome === 'deferred')) return [];
  const {routes} = await get('waiting', {id, source, tenant, limit: 100}).catch(error => {
    page.missing.kafka = error.message;
    return {routes: []};
  });
  return routes.filter(r => (r.tenant ?? '') === tenant).flatMap(r => r.events.map(e => ({...e, route: r.key})));
}

const waitingNotice = e => notice('warn', e.status === 'retrying' ? `${e.processor} is still retrying this event` : `${e.processor} has not finished this event`,
  e.status === 'retrying' ? ['Next try: ', nextTry(e), '. Every try has the same idempotency key.'] : statuses[e.status] + '.',
  actions({route: e.route, processor: e.processor, id: e.event_id}, {[e.status]: 1}, '', e.event_id));

function advice(page) {
  const resent = page.deliveries.some(d => d.outcome === 'duplicate') || page.attempts.some(a => a.outcome === 'duplicate' && a.origin === 'webhook');
  return [
    page.waiting.map(waitingNotice),
    openLetters(page).map(letter => notice('bad', `${letter.processor} gave up after ${plural(letter.attempts, 'attempt')}`,
      [letter.error.replace(/\.?$/, '. '), 'Fix the handler, then replay: the call has the same idempotency key.'],
      discard({ids: [letter.id]}, 1), replayOne(letter, 'primary'))),
    page.dead_letters.filter(letter => letter.status === 'discarded' && !letter.erased).map(letter => notice('accent', `${letter.resolved_by} discarded the dead letter of ${letter.processor}`,
      'For 14 days it can still be replayed, with the same idempotency key.', replayOne(letter, ''))),
    resent && notice('accent', 'The provider sent this event more than once',
      'A resend, also one from the provider’s dashboard, has the same event ID. It is a duplicate: it gets 200, and no handler is called. To run a handler again, replay the event.',
      !unfinished(page).length && replayButton(page, 'primary', 'Replay…')),
    latestAttempts(page).filter(a => a.outcome === 'stale').map(a => notice('accent', `${a.processor} skipped this event as stale`,
      'It had handled a newer version of the object. To deliver this one all the same, replay it and tick the box.', replayButton(page, '', 'Replay…', a.processor))),
  ];
}

function content(page) {
  const c = page.content;
  if (who.role === 'viewer') return card('Payload', null, empty('info', 'Hidden', 'The role viewer does not see payloads.'));
  const absent = {
    none: 'The config keeps this payload out of ClickHouse and the console.',
    erased: 'It was erased.',
    expired: 'It is older than clickhouse.retention.payloads.',
  }[c.kept];
  if (absent) return card('Payload', null, empty('info', 'Not kept', absent));
  return payloadCard(page, c.kept === 'redacted' && badge('redacted', 'Secret fields are hidden here. Handlers and replays get the whole event.'));
}

function history({deliveries, copies, attempts, dead_letters: letters}) {
  const joined = (...parts) => parts.filter(Boolean).join(' · ');
  const entries = [
    ...deliveries.map(d => ({
      at: d.received_at, title: 'Delivery', word: d.outcome,
      about: joined(`Answered ${d.status} in ${millis(d.latency_ms)}`, d.reason, d.hung_up && 'the sender had hung up', d.remote && `from ${d.remote}`),
    })),
    ...copies.filter(c => c.origin !== 'webhook').map(c => ({
      at: c.received_at, word: c.origin, title: c.replay_for ? `Sent again to ${c.replay_for}` : 'Found at the provider',
      about: c.replayed_by && `By ${c.replayed_by}`,
    })),
    ...attempts.map(a => ({
      at: a.at, title: joined(a.processor, a.attempt && `attempt ${a.attempt}`), word: a.outcome, response: a.response,
      about: joined(a.error || a.status && `HTTP ${a.status}`, a.latency_ms && `took ${millis(a.latency_ms)}`, a.stale && 'a newer version came first', a.outcome === 'deferred' && 'spent no attempt'),
    })),
    ...letters.filter(l => l.resolved_at).map(l => ({at: l.resolved_at, title: `Dead letter of ${l.processor}`, word: l.status, about: `By ${l.resolved_by}`})),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return card('Deliveries and attempts', null, h('ol.timeline', entries.map((entry, i) => h(`li.${tone(entry.word)}`,
    h('.line', h('strong', entry.title), badge(entry.word), h('span.when', time(entry.at, true))),
    entry.about && h('p.muted', sentence(entry.about)),
    // An answer that repeats is shown once, where it was last given.
    entry.response && entry.response !== entries[i + 1]?.response && h('pre.answer', entry.response.trim())))));
}
