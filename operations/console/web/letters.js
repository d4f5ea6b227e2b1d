import {get, post, seesPayloads, who} from './api.js';
import {h, icon, to} from './dom.js';
import {plural, time} from './format.js';
import {act, ask, badge, card, checkbox, empty, eventLink, exportButton, field, filters, header, objectLink, select, table, tabs} from './ui.js';

const replayable = status => status === 'open' || status === 'discarded';
const nothingLeft = 'Nothing was left to do: that has been resolved already.';
const whyStale = 'A newer version of the object came first, or may have, so the processor would skip the event as stale and call no handler.';

async function send(choice) {
  const {count, stale} = await post('dead-letters/replay', choice);
  const replayed = count ? `Replayed ${plural(count, 'dead letter')}.` : '';
  if (!stale) return replayed || nothingLeft;
  return {kind: 'warn', count, stale, text: `${replayed} Left ${plural(stale, 'stale letter')} alone.`.trim()};
}

const force = async (choice, count) => await ask(`Force ${plural(count, 'stale letter')} through?`,
  `${whyStale} A forced replay is delivered, marked as stale, and may overwrite newer data.`, 'Force replay', 'danger') && send({...choice, force: true});

/** replayOne asks only about a stale letter: the handler gets the key that it had, so this is one more retry. */
export const replayOne = (letter, kind) => act(kind, [icon('replay'), 'Replay'], async () => {
  const choice = {ids: [letter.id], status: letter.status};
  const told = await send(choice);
  return told.stale ? force(choice, 1) : told;
}, `Replay ${letter.event_id} to ${letter.processor}`);

const replay = (choice, kind, label) => act(kind, [icon('replay'), label], async () => {
  const {count, stale} = await post('dead-letters/replay', {...choice, dry_run: true});
  if (!count) return stale ? force(choice, stale) : nothingLeft;
  const answer = await ask(`Replay ${plural(count, 'dead letter')}?`,
    'Each goes back to its processor from Kafka, oldest first, with the same idempotency key. One that fails again becomes a new dead letter.',
    'Replay', 'primary', stale > 0 && [
      h('p', h('b', `${stale.toLocaleString('en')} more will be left alone. `), whyStale),
      checkbox('force', `Force the ${plural(stale, 'stale letter')} through too`),
    ]);
  return answer && send({...choice, force: !!answer.force});
});

export const discard = (choice, count, label = 'Discard') => act('', label, async () => {
  if (!await ask(`Discard ${plural(count, 'dead letter')}?`, 'No handler is called. For 14 days you can still find and replay them under Discarded.', 'Discard', 'danger')) return null;
  const done = await post('dead-letters/discard', choice);
  return done.count ? `Discarded ${plural(done.count, 'dead letter')}.` : nothingLeft;
});

/** cause is a letter's own answer in one line, or its error. A stack trace names its cause first, unless its last line is not indented. */
function cause({error, response = ''}) {
  const lines = response.split('\n').filter(line => line.trim());
  return lines.length > 1 && /^\w/.test(lines.at(-1)) ? lines.at(-1) : lines.join(' ') || error;
}

export const letters = {
  title: () => 'Dead letters',
  every: 3000,
  head: q => [
    header('Dead letters', 'Events that a processor gave up on, grouped by error.',
      tabs('Status', ['open', 'replayed', 'discarded'], q.status ?? 'open', status => to('dead-letters', {...q, group: '', status})), exportButton('dead-letters.csv', q)),
    filters('dead-letters', f => ({...f, status: q.status}),
      seesPayloads() && field('Error', h('input', {name: 'error', value: q.error, placeholder: 'Text in the error or the answer'})),
      field('Source', select('source', who.sources, q.source, 'Any')),
      field('Tenant', h('input', {name: 'tenant', value: q.tenant, spellcheck: 'false'})),
      field('Processor', select('processor', who.processors, q.processor, 'Any')),
      h('button', {type: 'submit'}, 'Filter')),
  ],
  load: q => get('dead-letters', {...q, limit: q.group ? 1000 : 5}),
  draw(all, {status = 'open', ...q}) {
    const open = status === 'open';
    if (!all.count) {
      return card(null, null, Object.keys(q).length
        ? empty('search', `No ${status} dead letter matches`, h('a', {href: to('dead-letters', {status})}, 'Clear the filters'))
        : empty(open ? 'check' : 'letters', `No ${status} dead letters`,
          open ? 'An event lands here when a processor has spent its attempts on it. An outage of the handler makes lag instead.' : 'A resolved letter is kept for 14 days.'));
    }
    const everything = {...q, status, through: all.last, count: all.count};
    return [
      all.groups.length > 1 && h('.summary', h('span', `${plural(all.count, 'letter')} in ${plural(all.groups.length + all.more_groups, 'group')}`),
        replayable(status) && h('.tools', open && discard(everything, all.count, 'Discard all'), replay(everything, '', 'Replay all'))),
      all.groups.map(g => group(g, {...q, group: g.key}, status)),
      all.more_groups > 0 && h('p.muted', `${plural(all.more_groups, 'smaller group')} not shown. Filter by error to find one.`),
    ];
  },
};

function group(g, q, status) {
  const [latest, choice, open] = [g.letters[0], {...q, status, through: g.last, count: g.count}, status === 'open'];
  return h('section.card.group', {'data-key': g.key},
    h('header', h(`span.tally.${open ? 'bad' : 'plain'}`, g.count.toLocaleString('en')),
      h('div', h('h2', latest.error), h('p.muted', h('b', g.processor), ` · ${g.types.join(', ')} · `, time(g.first), g.count > 1 && [' to ', time(g.last)])),
      replayable(status) && h('.tools', open && discard(choice, g.count), replay(choice, open ? 'primary' : '', `Replay ${g.count.toLocaleString('en')}`))),
    latest.response && h('pre.answer', latest.response.trim()),
    table(g.letters,
      ['Died', l => time(l.at), 'muted'],
      ['Event', eventLink],
      ['Type', l => h('span.clip', l.event_type)],
      ['Object', objectLink],
      ['Error', l => h('span.cause', {title: [l.error, l.response].join('\n').trim()}, cause(l)), 'wide'],
      open ? ['Attempts', l => l.attempts, 'number'] : ['Resolved', l => [badge(l.status), ` by ${l.resolved_by}, `, time(l.resolved_at)], 'number'],
      ...replayable(status) ? [['Action', l => !l.erased && replayOne(l, 'small'), 'number']] : []),
    g.count > g.letters.length && h('footer', g.letters.length < 1000
      ? h('a', {href: to('dead-letters', {...q, status})}, `Show ${g.count > 1000 ? 'the latest 1,000' : 'all ' + g.count}`)
      : h('span.muted', 'These are the latest 1,000. The CSV has all.')));
}
