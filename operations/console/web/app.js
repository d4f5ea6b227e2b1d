import {get, hasSession, signIn, signOut, who} from './api.js';
import {h, icon, to} from './dom.js';
import {route} from './router.js';
import {field, prose} from './ui.js';

const app = document.getElementById('app');
const root = document.documentElement;
root.style.colorScheme = localStorage.getItem('hookline.theme') ?? '';

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (root.style.colorScheme || system) === 'dark' ? 'light' : 'dark';
  // Choosing the system's theme goes back to following the system.
  localStorage.setItem('hookline.theme', root.style.colorScheme = next === system ? '' : next);
}

const brand = () => h('.brand', h('img', {src: 'logo.svg', alt: '', width: 28, height: 28}), 'hookline');

function showSignIn(problem) {
  app.replaceChildren(h('main.sign-in', h('form.card', {onsubmit(event) {
    event.preventDefault();
    signIn({token: event.target.token.value.trim()}).then(start, error => showSignIn(error.message));
  }}, brand(), h('h1', 'Sign in to the console'),
  field('Token', h('input', {type: 'password', name: 'token', required: true, autocomplete: 'current-password'})),
  problem && h('p.problem', {role: 'alert'}, prose(problem)),
  h('button.primary', {type: 'submit'}, 'Sign in'),
  h('p.muted', 'It is ', h('code', 'admin.token'), ' in the config. ', h('code', 'hookline dev'), ' also prints a link that signs you in.'))));
  app.querySelector('input').focus();
}

const sections = [
  ['', 'Overview', 'overview', 'o'], ['events', 'Events', 'events', 'e'], ['waiting', 'Waiting', 'waiting', 'w'],
  ['dead-letters', 'Dead letters', 'letters', 'd'], ['quarantine', 'Quarantine', 'quarantine', 'q'], ['tenants', 'Tenants', 'tenants', 't'],
  ['reconciles', 'Reconciles', 'reconcile', 'r'], ['erasures', 'Erasures', 'erase', 'x'], ['activity', 'Activity', 'activity', 'a'],
];

function showConsole() {
  const main = h('main', {tabindex: -1});
  const find = h('input', {name: 'id', placeholder: 'Find by ID', 'aria-label': 'Find an event or object by ID', 'aria-keyshortcuts': '/', spellcheck: 'false', autocomplete: 'off'});
  const links = sections.map(([page, name, picture, key]) => h('a', {href: to(page), title: `g then ${key}`}, icon(picture), name));
  app.replaceChildren(
    h('button.skip', {onclick: () => main.focus()}, 'Skip to the page'),
    h('aside', brand(),
      h('form.find', {role: 'search', onsubmit(event) {
        event.preventDefault();
        location.hash = to('events', {id: find.value.trim()});
        find.value = '';
      }}, icon('search'), find, h('kbd', '/')),
      h('nav', {'aria-label': 'Sections'}, links),
      h('footer', h('div', h('b', who.name), h('small.muted', who.installation, who.read_only && ' · read-only')),
        h('button.bare', {onclick: switchTheme, 'aria-label': 'Switch between light and dark', title: 'Light or dark'}, icon('theme')),
        h('button.bare', {onclick: signOut, 'aria-label': 'Sign out', title: 'Sign out'}, icon('out')))),
    main);

  let leaving, previousKey;
  function navigate() {
    leaving?.abort();
    leaving = new AbortController();
    const section = route(main, leaving.signal);
    links.forEach((link, i) => { link.ariaCurrent = sections[i][0] === section ? 'page' : null; });
  }
  addEventListener('hashchange', navigate);
  addEventListener('keydown', event => {
    if (event.target.closest('input, select, dialog') || event.ctrlKey || event.metaKey || event.altKey) return;
    const section = previousKey === 'g' && sections.find(([, , , key]) => key === event.key);
    if (section) location.hash = to(section[0]);
    if ((previousKey = event.key) === '/') {
      event.preventDefault();
      find.focus();
    }
  });
  navigate();
}

const linkCode = () => new URLSearchParams(location.hash.slice(1)).get('code');

async function start() {
  const code = linkCode();
  let problem;
  if (code) {
    history.replaceState(null, '', location.pathname);
    await signIn({code}).catch(error => { problem = error.message; });
  }
  if (!hasSession()) return showSignIn(problem);
  try {
    Object.assign(who, await get('session'));
  } catch (error) {
    return showSignIn(problem ?? (error.status === 401 ? 'Your session has ended.' : error.message));
  }
  who.sources ??= [];
  who.processors ??= [];
  showConsole();
}

// A link that is pasted into a tab with the console in it changes only the fragment.
addEventListener('hashchange', () => linkCode() && location.reload());
start();
