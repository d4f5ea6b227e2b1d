import {get, post, who} from './api.js';
import {h, to} from './dom.js';
import {bytes, number, plural, time} from './format.js';
import {act, ask, card, empty, field, filters, header, notice, prose, select, table} from './ui.js';

/** discard drops a tenant's requests, or all of a source's. */
const discard = (size, label, {source, tenant}, requests) => act(size, label, async () =>
  await ask(`Discard ${plural(requests, 'request')}?`, 'No secret can release them afterwards. If the provider sent them, their events are lost unless it sends them again.', 'Discard', 'danger') &&
  `Discarded ${plural((await post('quarantine/discard', {source, tenant})).count, 'request')}.`, `Discard the requests of ${tenant || source}`);

let waiting = 0, asking = false;

/** refreshQuarantine counts for the overview, which does not wait for it. The overview itself says when Kafka is down. */
export function refreshQuarantine() {
  if (asking) return;
  asking = true;
  get('quarantine', {limit: 1}).then(all => all.requests, () => 0).then(requests => { [waiting, asking] = [requests, false]; });
}

export const quarantineNotice = () => waiting > 0 &&
  notice('warn', `${plural(waiting, 'refused request')} in quarantine`, 'The right secret will release them as events.', h('a.button', {href: to('quarantine')}, 'Show'));

export const quarantine = {
  title: () => 'Quarantine',
  every: 3000,
  head: q => [
    header('Quarantine', 'Requests whose signature matched no secret. Each is kept for three days, and becomes an event if a new secret verifies it. Nothing that they hold is shown.'),
    filters('quarantine', f => f,
      field('Source', select('source', who.sources, q.source, 'Any')),
      field('Tenant', h('input', {name: 'tenant', value: q.tenant, spellcheck: 'false'})),
      h('button', {type: 'submit'}, 'Filter')),
  ],
  load: q => get('quarantine', q),
  draw(all, q) {
    if (!all.groups.length) {
      return card(null, null, Object.keys(q).length
        ? empty('search', 'No quarantined request matches', h('a', {href: to('quarantine')}, 'Clear the filters'))
        : empty('check', 'No requests are in quarantine', 'A request lands here when its signature is well formed and matches no secret.'));
    }
    return [
      all.sources.map(s => notice('warn', prose(s.summary), prose(s.advice + '.'), discard('', 'Discard', {source: s.source, tenant: q.tenant}, s.requests))),
      card(null, null, table(all.groups,
        ['Source', g => h('a', {href: to('source', {name: g.source, tenant: g.tenant})}, g.source)],
        ['Tenant', g => h('span.clip', {title: g.tenant}, g.tenant), 'wide'],
        ['Requests', g => h('a', {href: to('events', {outcome: 'rejected', source: g.source, tenant: g.tenant})}, number(g.requests)), 'number'],
        ['Size', g => bytes(g.bytes), 'number'],
        ['Not kept', g => g.tenant ? '' : number(g.not_kept), 'number'],
        ['Oldest', g => g.oldest && time(g.oldest), 'muted'],
        ['Newest', g => g.newest && time(g.newest), 'muted'],
        ['Action', g => g.tenant && discard('small', 'Discard', g, g.requests), 'number'],
      ), all.more_groups > 0 && h('footer', h('span.muted', `${plural(all.more_groups, 'smaller group')} not shown. Filter by tenant to find one.`))),
    ];
  },
};
