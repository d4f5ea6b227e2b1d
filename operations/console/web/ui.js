import {download, seesPayloads, who} from './api.js';
import {h, icon, to} from './dom.js';
import {sentence, time} from './format.js';

const tones = {
  good: ['ok', 'release', 'succeeded', 'accepted', 'running', 'resume', 'alert_resolved', 'breaker_close'],
  warn: ['silent', 'failed', 'deferred', 'paused', 'pause', 'rejected', 'warning', 'skip_gap', 'retrying', 'give_up'],
  bad: ['refused', 'failing', 'dead', 'open', 'unavailable', 'stopped', 'down', 'removed', 'breaker-open', 'breaker_open', 'alert_firing', 'critical', 'holding', 'held'],
  accent: ['replay', 'replayed', 'reconciled', 'retry'],
};
export const tone = word => Object.keys(tones).find(name => tones[name].includes(word)) ?? 'plain';
export const badge = (word, title) => h(`span.badge.${tone(word)}`, {title}, word.replace(/[_-]/, ' '));

export const header = (title, about, ...tools) =>
  h('header.page', h('div', h('h1', title), about && h('p', about)), h('.tools', tools));

export const card = (title, tools, ...body) => h('section.card', title && h('header', h('h2', title), h('.tools', tools)), body);

export const empty = (name, title, ...help) => h('.empty', icon(name), h('h3', title), h('p', help));

export const notice = (kind, title, text, ...tools) =>
  h(`.notice.${kind}`, icon(kind === 'accent' ? 'info' : 'warn'), h('div', h('strong', title), text && h('p', text)), h('.tools', tools));

const inLocalTime = text => text.split(/\b(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)/).map((part, i) => i % 2 && Date.parse(part) ? time(part) : part);

/** prose shows `this` as code, and the server's times in the reader's zone. */
export const prose = text => sentence(text).split('`').map((part, i) => i % 2 ? h('code', part) : inLocalTime(part));

/** table takes columns of [heading, cell of a row, class]. */
export const table = (rows, ...columns) => h('.scroll', h('table',
  h('thead', h('tr', columns.map(([name, , kind = '']) => h(kind === 'number' ? 'th.number' : 'th', {scope: 'col'}, name)))),
  h('tbody', rows.map(row => h('tr', columns.map(([, cell, kind = '']) => h(`td.${kind}`, cell(row))))))));

export const tabs = (label, choices, chosen, href) => h('nav.tabs', {'aria-label': label},
  choices.map(choice => h('a', {href: href(choice), 'aria-current': choice === chosen && 'true'}, sentence(choice))));

/** eventLink names the tenant too, since two tenants' events can have one ID. */
export const eventLink = e => h('div', h('a.id', {href: to('event', {id: e.event_id, source: e.source, tenant: e.tenant}), title: e.event_id}, e.event_id),
  e.tenant && h('div', h('small.muted.clip', {title: `Tenant ${e.tenant}`}, e.tenant)));
export const objectLink = e => e.object_id && h('a.id.quiet', {href: to('object', {id: e.object_id, source: e.source, tenant: e.tenant}), title: e.object_id}, e.object_id);

/** missing says what a page lacks, and why. */
export const missing = (why, withoutKafka, withoutClickHouse) => [
  why.kafka && notice('bad', `Kafka cannot be read, so ${withoutKafka}`, prose(why.kafka)),
  why.clickhouse && notice('warn', `ClickHouse has no answer, so ${withoutClickHouse}`, prose(why.clickhouse)),
];

export function toast(text, kind = 'good') {
  const node = h(`.toast.${kind}`, icon(kind === 'good' ? 'check' : 'warn'), h('span', prose(text)));
  document.getElementById('toasts').append(node);
  setTimeout(() => node.remove(), kind === 'good' ? 5000 : 15000);
}

/** button runs one action at a time. What the action returns, a text or {text, kind}, is told to the user, and the page is read again. */
export function button(kind, label, action, attributes) {
  return h(`button.${kind}`, {type: 'button', ...attributes, async onclick({currentTarget: self, detail: clicks}) {
    // The page may have been drawn again between the two clicks of a double click, with Resume where Pause was.
    if (self.ariaBusy || clicks > 1) return;
    self.ariaBusy = 'true';
    try {
      const told = await action();
      if (told) {
        toast(told.text ?? told, told.kind);
        dispatchEvent(new Event('acted'));
      }
    } catch (error) {
      toast(error.message, 'bad');
    }
    self.ariaBusy = null;
  }}, label);
}

/** act is a button that only an operator can press. */
export const act = (kind, label, action, name) =>
  button(kind, label, action, {'aria-label': name, disabled: who.read_only, title: who.read_only && 'This needs the role operator'});

export const exportButton = (path, values) => button('', [icon('download'), 'CSV'], () => download(path, values),
  {'aria-label': 'Export as CSV', disabled: !seesPayloads(), title: !seesPayloads() && 'This needs the role support'});

export const field = (label, control) => h('label.field', h('span', label), control);
export const checkbox = (name, label, required) => h('label.check', h('input', {type: 'checkbox', name, required}), label);
export const select = (name, choices, chosen, any) => h('select', {name},
  any && h('option', {value: ''}, any), choices.map(choice => h('option', {selected: choice === chosen}, choice)));

/** ask resolves to the dialog's fields, or to null if it is cancelled. With no verb, it only tells. */
export const ask = (title, text, verb, kind, ...fields) => new Promise(resolve => {
  let answer = null;
  const dialog = h('dialog', {'aria-label': title, onclose() {
    dialog.remove();
    resolve(answer);
  }}, h('form', {onsubmit(event) {
    event.preventDefault();
    answer = Object.fromEntries(new FormData(event.target));
    dialog.close();
  }}, h('h2', title), h('p', text), fields,
  h('.tools', h('button', {type: 'button', onclick: () => dialog.close()}, verb ? 'Cancel' : 'Close'), verb && h(`button.${kind}`, {type: 'submit'}, verb))));
  document.body.append(dialog);
  dialog.showModal();
});

/** filters is a form whose fields become the page's address. */
export const filters = (page, adjust, ...fields) => h('form.filters', {
  role: 'search',
  onchange: ({target}) => target.matches('select') && target.form.requestSubmit(),
  onsubmit(event) {
    event.preventDefault();
    const address = to(page, adjust(Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()]))));
    if (address === location.hash) dispatchEvent(new Event('acted'));
    location.hash = address;
  },
}, fields);
