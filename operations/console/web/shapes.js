import {get, who} from './api.js';
import {h, to} from './dom.js';
import {number, time} from './format.js';
import {card, empty, eventLink, field, filters, header, select, table, tabs} from './ui.js';

const viewOf = q => q.view === 'fields' ? 'fields' : 'changes';
const search = ({source, type, field}) => ({source, type, field});
const typeLink = (source, type) => h('div', h('a', {href: to('shapes', {view: 'fields', source, type})}, type || '(no type)'));

const changesTable = changes => table(changes,
  ['Change', c => [h('div', c.summary), c.ended_at && h('small.muted', 'The old shape was back ', time(c.ended_at))]],
  ['Source', c => c.source],
  ['Types', c => c.event_types.length > 3
    ? h('details', h('summary', `${number(c.event_types.length)} types`), c.event_types.map(type => typeLink(c.source, type)))
    : c.event_types.map(type => typeLink(c.source, type))],
  ['Used by', c => c.used_by.length ? c.used_by.map(key => h('div', h('code', key))) : h('span.muted', c.field ? 'Nothing in the config' : '–')],
  ['First event', eventLink],
  ['Since', c => time(c.first_at), 'muted'],
);

const fieldsTable = fields => table(fields,
  ['Field', f => h('code', f.field)],
  ['JSON type', f => f.json_type],
  ['Source', f => f.source],
  ['Type', f => typeLink(f.source, f.event_type)],
  ['First seen', f => time(f.first_seen), 'muted'],
  ['Last seen', f => time(f.last_seen), 'muted'],
  ['First event', eventLink],
);

function nothing(q) {
  if (Object.values(search(q)).some(Boolean)) {
    return empty('search', 'Nothing matches', h('a', {href: to('shapes', {view: q.view})}, 'Clear the filters'));
  }
  return viewOf(q) === 'fields'
    ? empty('shapes', 'No field has been seen', 'Fields are learned from the webhooks whose payloads are stored.')
    : empty('check', 'No shape has changed', 'A change is listed when a field that was nearly always there is gone or has another type, or when the API version changes.');
}

export const shapes = {
  title: () => 'Shapes',
  every: 30000,
  head: q => [
    header('Shapes', 'The fields that each provider sends, and how they have changed.',
      tabs('View', ['changes', 'fields'], viewOf(q), view => to('shapes', {...search(q), view}))),
    filters('shapes', f => ({...f, view: q.view}),
      field('Source', select('source', who.sources, q.source, 'Any')),
      field('Type', h('input', {name: 'type', value: q.type, spellcheck: 'false'})),
      field('Field', h('input', {name: 'field', value: q.field, spellcheck: 'false'})),
      h('button', {type: 'submit'}, 'Filter')),
  ],
  load: q => get(viewOf(q) === 'fields' ? 'shapes' : 'shapes/changes', search(q)),
  draw({changes, fields, more}, q) {
    const rows = changes ?? fields;
    if (!rows?.length) return card(null, null, nothing(q));
    return card(null, null, changes ? changesTable(changes) : fieldsTable(fields),
      more && h('footer', h('span.muted', `These are the first ${number(rows.length)}. Filter to see the others.`)));
  },
};
