import {get, who} from './api.js';
import {h, to} from './dom.js';
import {number, time} from './format.js';
import {badge, card, empty, field, filters, header, select, table} from './ui.js';

const statuses = {
  refused: 'Its last request was refused',
  failing: 'A processor’s calls for it fail',
  silent: 'It has sent nothing for over twice its longest pause of the last 14 days',
  ok: 'Nothing is wrong',
};

const counted = (n, t, page, more) => n ? h('a', {href: to(page, {source: t.source, tenant: t.tenant, ...more})}, number(n)) : '0';

export const tenants = {
  title: () => 'Tenants',
  every: 30000,
  head: q => [
    header('Tenants', 'The tenants whose requests are refused, whose events fail, or that have gone silent. Counts are of the last day.'),
    filters('tenants', f => f,
      field('Tenant', h('input', {name: 'tenant', value: q.tenant, spellcheck: 'false'})),
      field('Source', select('source', who.sources, q.source, 'Any')),
      field('Status', select('status', Object.keys(statuses), q.status, 'Any but ok')),
      h('button', {type: 'submit'}, 'Filter')),
  ],
  load: q => get('tenant-health', q),
  draw({tenants, more}, q) {
    if (!tenants.length) {
      return card(null, null, Object.keys(q).length
        ? empty('search', 'No tenant matches', 'A tenant is known here for 14 days after its last request. ', h('a', {href: to('tenants')}, 'Clear the filters'))
        : empty('check', 'No tenant fails or has gone silent', h('a', {href: to('tenants', {status: 'ok'})}, 'Show the others')));
    }
    return card(null, null, table(tenants,
      ['Tenant', t => h('a.id', {href: to('events', {source: t.source, tenant: t.tenant}), title: t.tenant}, t.tenant)],
      ['Source', t => h('a.quiet', {href: to('source', {name: t.source, tenant: t.tenant})}, t.source)],
      ['Status', t => h('.verdict', badge(t.status, statuses[t.status]), h('span.muted', t.failing_processors.join(', '))), 'wide'],
      ['Last accepted', t => t.last_accepted ? time(t.last_accepted) : '–', 'muted'],
      ['Accepted', t => number(t.accepted), 'number'],
      ['Refused', t => counted(t.refused, t, 'events', {outcome: 'rejected'}), 'number'],
      ['Failed calls', t => counted(t.failed_calls, t, 'events', {outcome: 'failed'}), 'number'],
      ['Dead letters', t => counted(t.dead, t, 'dead-letters'), 'number'],
    ), more && h('footer', h('span.muted', 'These are the worst 200. The view ', h('code', 'tenant_health'), ' has all.')));
  },
};
