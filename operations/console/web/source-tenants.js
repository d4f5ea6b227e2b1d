import {get, put, remove} from './api.js';
import {h, to} from './dom.js';
import {plural, time} from './format.js';
import {pager} from './pager.js';
import {act, ask, badge, card, empty, field, filters, prose, table} from './ui.js';

const tenantsPath = source => `sources/${encodeURIComponent(source)}/tenants`;
const tenantPath = (source, tenant) => `${tenantsPath(source)}/${encodeURIComponent(tenant)}`;

const findTenant = (source, tenant) => get(tenantPath(source, tenant)).catch(error => {
  if (error.status !== 404) throw error;
  return null;
});

// The address has the last name of each earlier page, with slashes between them, which no tenant's name has.
const earlierPages = q => q.after?.split('/') ?? [];

export async function loadTenants(q) {
  if (!q.tenant) return get(tenantsPath(q.name), {after: earlierPages(q).at(-1), limit: 25});
  const found = await findTenant(q.name, q.tenant);
  return {tenants: found ? [found] : []};
}

/** secretsIn takes a secret from each line, or from each PEM block. */
const secretsIn = text => text.match(/-----BEGIN[^]+?-----END[^\n]+/g) ?? text.split('\n').map(line => line.trim()).filter(Boolean);

const plain = {spellcheck: 'false', autocomplete: 'off', autocapitalize: 'off'};
const apiFields = {url: 'API URL', app_id: 'App ID', repository: 'GitHub repository', organization: 'GitHub organization', hook_id: 'GitHub hook ID'};

async function putTenant(source, existing, suggested) {
  const answer = await ask(existing ? `Replace ${existing.tenant}?` : `Add a tenant to ${source}`,
    existing ? 'This replaces all its secrets and its API access, so enter again whatever it should keep.' : 'Secrets are stored encrypted, and are never shown again.',
    existing ? 'Replace' : 'Add', 'primary',
    !existing && field('Name', h('input', {name: 'tenant', value: suggested, required: true, ...plain})),
    field('Signing secrets, one on each line', h('textarea', {name: 'secrets', rows: 3, required: true, ...plain})),
    h('details', {open: existing?.has_api}, h('summary', 'API access, for the reconciler and refetch'), h('.stack',
      field('API key', h('textarea', {name: 'key', rows: 1, ...plain})),
      Object.entries(apiFields).map(([name, label]) => field(label, h('input', {name, value: name === 'url' && existing?.api_url, ...plain}))))));
  if (!answer) return null;
  const {tenant = existing.tenant, secrets, ...access} = answer;
  const name = tenant.trim();
  const taken = !existing && await findTenant(source, name);
  if (taken && !await ask(`Replace ${name}?`, 'This tenant exists already. Its secrets and its API access would be replaced.', 'Replace', 'danger')) return null;
  const api = Object.entries(access).map(([key, value]) => [key, value.trim()]).filter(([, value]) => value);
  const stored = await put(tenantPath(source, name), {secrets: secretsIn(secrets), api: api.length ? Object.fromEntries(api) : undefined});
  return `Stored ${name}, which receives at ${stored.path}.`;
}

async function deleteTenant({source, tenant}) {
  if (!await ask(`Delete ${tenant}?`, 'Its requests are refused from now on, and its secrets cannot be brought back. Its events stay.', 'Delete', 'danger')) return null;
  await remove(tenantPath(source, tenant));
  return `Deleted ${tenant}.`;
}

const secretCount = t => t.encrypted_by === 'missing' ? badge('unavailable', 'The key that encrypted it is not in tenants.keys') : t.secret_count;

function rows(s, tenants, q) {
  if (!tenants.length) return empty('tenants', q.tenant ? 'No tenant has this name' : 'No tenants', 'A request is refused unless its path ends in a tenant’s name.');
  return table(tenants,
    ['Tenant', t => h('a.id', {href: to('events', {source: t.source, tenant: t.tenant}), title: t.tenant}, t.tenant)],
    ['URL', t => h('code', s.ingress ? `${s.ingress.url.replace(/\/+$/, '')}/${t.tenant}` : t.path), 'wide'],
    ['Secrets', secretCount, 'number'],
    ['API access', t => t.has_api ? 'yes' : 'no'],
    ['Updated', t => t.updated_at && time(t.updated_at), 'muted'],
    ['Action', t => h('.tools',
      act('small', 'Replace…', () => putTenant(t.source, t), `Replace ${t.tenant}`),
      act('small', 'Delete…', () => deleteTenant(t), `Delete ${t.tenant}`)), 'number']);
}

export function tenantsCard(s, {tenants, total, next, failure}, q) {
  if (failure) return card('Tenants', null, empty('warn', 'This cannot be shown now', prose(failure)));
  const earlier = earlierPages(q);
  const neighbours = {newer: earlier.length > 0 && {after: earlier.slice(0, -1).join('/')}, older: next && {after: [...earlier, next].join('/')}};
  const tools = [
    h('a', {href: to('tenants', {source: s.source})}, 'Their health'),
    act('primary', 'Add a tenant…', () => putTenant(s.source, null, tenants.length ? null : q.tenant)),
  ];
  return [
    filters('source', f => ({name: s.source, ...f}),
      field('Tenant', h('input', {name: 'tenant', value: q.tenant, placeholder: 'A whole name', ...plain})), h('button', {type: 'submit'}, 'Find')),
    card(total ? plural(total, 'tenant') : 'Tenants', tools, rows(s, tenants, q), pager('source', q, neighbours, ['First', 'Previous', 'Next'])),
  ];
}
