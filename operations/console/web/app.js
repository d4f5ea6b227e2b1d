import {get, signOut, who} from './api.js';
import {h, icon, to} from './dom.js';
import {route} from './router.js';
import {storedSession, takeNote} from './session.js';
import {brand, linkCode, showSignIn, signInFromAddress} from './signin.js';

const app = document.getElementById('app');
const root = document.documentElement;
root.style.colorScheme = localStorage.getItem('hookline.theme') ?? '';

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (root.style.colorScheme || system) === 'dark' ? 'light' : 'dark';
  // Choosing the system's theme goes back to following the system.
  localStorage.setItem('hookline.theme', root.style.colorScheme = next === system ? '' : next);
}

const sections = [
  ['', 'Overview', 'overview', 'o'], ['events', 'Events', 'events', 'e'], ['waiting', 'Waiting', 'waiting', 'w'],
  ['dead-letters', 'Dead letters', 'letters', 'd'], ['sources', 'Sources', 'sources', 's'],
  ['quarantine', 'Quarantine', 'quarantine', 'q'], ['tenants', 'Tenants', 'tenants', 't'],
  ['shapes', 'Shapes', 'shapes', 'h'], ['reconciles', 'Reconciles', 'reconcile', 'r'], ['erasures', 'Erasures', 'erase', 'x'], ['activity', 'Activity', 'activity', 'a'],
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
      h('footer', h('div', h('b', {title: who.name}, who.name), h('small.muted', `${who.role} · ${who.installation}`)),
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

/** showNote stays until it is closed, since its reader may be in another tab now. */
function showNote(text) {
  const note = h('.toast.warn', icon('warn'), h('span', text), h('button.small', {onclick: () => note.remove()}, 'Close'));
  document.getElementById('toasts').append(note);
}

async function start() {
  let note = takeNote();
  app.replaceChildren(h('main', h('.loading', {role: 'progressbar', 'aria-label': 'Loading'})));
  await signInFromAddress().catch(error => { note = error.message; });
  while (!who.name) {
    const identity = storedSession() && await get('session').catch(error => { note = error.message; });
    if (identity) {
      Object.assign(who, identity);
    } else {
      await showSignIn(app, note);
      note = null;
    }
  }
  who.sources ??= [];
  who.processors ??= [];
  showConsole();
  if (note) showNote(note);
}

// A link that is pasted into a tab with the console in it changes only the fragment.
addEventListener('hashchange', () => linkCode() && location.reload());
// A page that the browser kept for Back has missed any sign-out.
addEventListener('pageshow', event => event.persisted && location.reload());
start();
