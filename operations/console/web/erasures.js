import {get, post, who} from './api.js';
import {h, to} from './dom.js';
import {number, plural, time} from './format.js';
import {act, ask, badge, card, empty, field, header, notice, select, table} from './ui.js';

const previewed = 8;
const date = text => h('time', {datetime: text}, new Date(text).toLocaleString('en', {dateStyle: 'medium', timeStyle: 'short'}));

const unfinishedTable = events => table(events,
  ['Processor', e => e.processor], ['State', e => badge(e.state)], ['Event', e => h('span.clip', {title: e.event_id}, e.event_id)], ['Type', e => e.event_type]);
const andMore = (total, shown) => total > shown && h('p.muted', `And ${number(total - shown)} more.`);

/** preview shows what an erasure would take, and asks what to do with unfinished work. */
function preview(found) {
  const [events, unfinished] = [found.events.slice(0, previewed), found.unfinished.slice(0, previewed)];
  return [
    events.length > 0 && table(events, ['Received', e => time(e.received_at), 'muted'], ['Source', e => e.source], ['Event', e => h('span.clip', {title: e.event_id}, e.event_id)]),
    andMore(found.event_count, events.length),
    found.quarantined_requests > 0 && h('p', `The quarantine has ${plural(found.quarantined_requests, 'request')} with a value.`),
    unfinished.length > 0 && [
      h('h3', 'Unfinished work'), unfinishedTable(unfinished), andMore(found.unfinished_count, unfinished.length),
      h('p', 'Dead letters are discarded. Replay one first if it must still be handled.'),
      field('Waiting and unread events', select('unfinished', ['finish', 'drop'], 'finish')),
    ],
  ];
}

// The values go only into the body of a request, never into the page's address.
async function erase() {
  const asked = await ask('Erase a customer', 'Nothing is erased until you have seen what matches.', 'Search', 'primary',
    field('Customer IDs, email addresses or phone numbers, one a line',
      h('textarea', {name: 'values', rows: 6, required: true, spellcheck: 'false', autocomplete: 'off'})),
    field('Source', select('source', who.sources, '', 'Any')),
    field('Tenant', h('input', {name: 'tenant', spellcheck: 'false', placeholder: 'Any'})));
  if (!asked) return;
  const choice = {values: asked.values.split('\n').map(value => value.trim()).filter(Boolean), source: asked.source, tenant: asked.tenant.trim()};
  const {found} = await post('erasures', {...choice, dry_run: true});
  const agreed = await ask(`Erase ${plural(found.event_count, 'event')}?`, 'Their payloads, headers and answers cannot be brought back.', 'Erase', 'danger', preview(found));
  if (!agreed) return;
  const {receipt} = await post('erasures', {...choice, unfinished: agreed.unfinished});
  location.hash = to('erasures', {id: receipt.id});
  return `Erased ${plural(found.event_count, 'event')}.`;
}

const checkButton = (size, receipt) => receipt.status !== 'confirmed' && act(size, 'Check again', async () => {
  const {status} = (await post('erasures', {confirm: receipt.id})).receipt;
  return status === 'confirmed' ? 'Confirmed: nothing is left.' : {text: 'Not confirmed yet. The receipt says what is left.', kind: 'warn'};
}, `Check erasure ${receipt.id} again`);

const meanings = {
  incomplete: ['warn', 'This run is under way, or was interrupted', 'It is safe to run again.'],
  pending: ['accent', 'Erased, and not confirmed yet', 'hookline shows nothing of these events. Check again once Kafka has dropped its copies.'],
  confirmed: ['accent', 'Confirmed', 'Nothing of these events is left in Kafka or ClickHouse.'],
};

const receiptOf = r => [
  notice(...meanings[r.status], checkButton('', r)),
  r.notes.map(note => notice('warn', note)),
  card(`Receipt ${r.id}`, null, table([
    ['Erased', [date(r.erased_at), ' by ', r.by]], ['Checked', date(r.checked_at)], ['Source', r.source || 'Any'], ['Tenant', r.tenant || 'Any'],
    ['Values', number(r.values)], ['Events', number(r.events)], ['Dead letters', number(r.dead_letters)], ['Quarantined requests', number(r.quarantined_requests)],
    ...Object.entries(r.rows).map(([name, rows]) => [`Rows of ${name}`, number(rows)]),
  ], ['What', ([name]) => name], ['Detail', ([, detail]) => detail, 'wide'])),
  r.topics.length > 0 && card('Copies in Kafka', null, table(r.topics,
    ['Topic', t => t.topic], ['Copies', t => number(t.copies), 'number'], ['Gone by', t => t.gone_by ? date(t.gone_by) : t.note, 'wide'])),
  r.unfinished.length > 0 && card(`Unfinished work, to ${r.drop ? 'drop' : 'finish'}`, null, unfinishedTable(r.unfinished),
    r.unfinished_count > r.unfinished.length && h('footer', andMore(r.unfinished_count, r.unfinished.length))),
];

export const erasures = {
  title: () => 'Erasures',
  every: 5000,
  head: () => header('Erasures', 'Remove the events that mention a customer, and keep them from coming back. A receipt holds no value.', act('danger', 'Erase…', erase)),
  load: () => get('erasures'),
  draw({receipts}, q) {
    if (!receipts.length) return card(null, null, empty('check', 'Nothing has been erased', 'Each erasure leaves its receipt here.'));
    const chosen = receipts.find(r => r.id === q.id);
    return [chosen && receiptOf(chosen), card(chosen && 'All erasures', null, table(receipts,
      ['Erasure', r => h('a.id', {href: to('erasures', {id: r.id})}, r.id)],
      ['Erased', r => time(r.erased_at), 'muted'],
      ['By', r => r.by, 'wide'],
      ['Events', r => number(r.events), 'number'],
      ['Status', r => badge(r.status)],
      ['Confirm after', r => r.confirm_after && date(r.confirm_after), 'muted'],
      ['Action', r => checkButton('small', r), 'number']))];
  },
};
