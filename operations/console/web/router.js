import {h, to} from './dom.js';
import {erasures} from './erasures.js';
import {event} from './event.js';
import {events, object} from './events.js';
import {letters} from './letters.js';
import {keepLiveSign} from './live.js';
import {overview} from './overview.js';
import {patch} from './patch.js';
import {quarantine} from './quarantine.js';
import {activity, reconciles} from './records.js';
import {shapes} from './shapes.js';
import {source} from './source.js';
import {sources} from './sources.js';
import {tenants} from './tenants.js';
import {card, empty, notice, prose} from './ui.js';
import {currentVisit, placeIn, returnTo} from './visits.js';
import {waiting} from './waiting.js';

// A page has a title, a head that is drawn once, and a body that is loaded and drawn again every so often.
const pages = new Map(Object.entries({'': overview, events, event, object, waiting, 'dead-letters': letters, sources, source, quarantine, tenants, shapes, reconciles, erasures, activity}));

const identify = node => [node.tagName, node.getAttribute('href'), node.ariaLabel ?? node.name].join();

/** replace shows another page. It keeps the keyboard on a control that both pages have, and reports whether it could. */
function replace(parent, children) {
  const controls = () => [...parent.querySelectorAll('a, button, input, select, [tabindex]')];
  const was = document.activeElement;
  const alike = () => controls().filter(node => identify(node) === identify(was));
  const place = alike().indexOf(was);
  parent.replaceChildren(...h('div', children).childNodes);
  const now = alike()[place];
  now?.focus({preventScroll: true});
  return !!now;
}

let pressed = false;
addEventListener('pointerdown', () => { pressed = true; });
for (const end of ['pointerup', 'pointercancel', 'pointerleave']) addEventListener(end, () => { pressed = false; });

let touched = 0;
for (const use of ['pointermove', 'keydown']) addEventListener(use, () => { touched = Date.now(); });

/** busy is true while drawing again would move something from under the pointer. A pointer that was left lying does not count. */
const busy = () => document.hidden || document.querySelector('dialog, [aria-busy]') || Date.now() - touched < 15000 &&
  (pressed || document.querySelector('.cursor:not([hidden]), .group td button:hover'));

function failure(error) {
  const title = {404: 'Not found', 422: 'That cannot be searched for'}[error.status] ?? 'This cannot be shown now';
  return card(null, null, empty(error.status === 404 ? 'search' : 'warn', title, prose(error.message), h('br'),
    error.message.includes('query ClickHouse') && ['The ', h('a', {href: to('')}, 'overview'), ', pauses and ', h('a', {href: to('dead-letters')}, 'dead letters'), ' work without ClickHouse.']));
}

/** route shows the page that the address names in main, and returns the section that it belongs to. */
export function route(main, signal) {
  const [name, search] = location.hash.replace(/^#\/?/, '').split(/\?(.*)/);
  const [page, q] = [pages.get(name) ?? overview, Object.fromEntries(new URLSearchParams(search))];
  const visit = currentVisit();
  visit.stale ??= h('.stack');
  visit.body ??= h('.stack', h('.loading', {role: 'progressbar', 'aria-label': 'Loading'}));
  const {stale, body} = visit;
  document.title = `${page.title(q)} · hookline`;
  if (!replace(main, [page.head?.(q), stale, body])) main.focus({preventScroll: true});
  if (visit.place) returnTo(visit.place);
  else scrollTo(0, 0);
  signal.addEventListener('abort', () => { visit.place = placeIn(main); });

  let timer, turn = 0;
  const live = keepLiveSign(main.querySelector('.live'), page.every, signal);
  async function refresh(asked) {
    const mine = ++turn;
    clearTimeout(timer);
    const [data, error] = asked || !busy() ? await page.load(q).then(data => [data], error => [null, error]) : [];
    if (signal.aborted || mine !== turn) return;
    if (error) live.failed();
    if (error && visit.drawn) {
      patch(stale, h('div', notice('warn', 'This page is out of date, and keeps trying', prose(error.message))));
    } else if (error) {
      patch(body, h('div', failure(error)));
    } else if (data) {
      stale.replaceChildren();
      visit.outdated = false;
      if (JSON.stringify(data) !== visit.drawn && (asked || !busy())) {
        visit.drawn = JSON.stringify(data);
        patch(body, h('div', page.draw(data, q)));
      }
      if (JSON.stringify(data) === visit.drawn) live.shown(data);
    }
    const wait = page.every ?? (error && 5000);
    if (wait) timer = setTimeout(() => signal.aborted || refresh(false), wait);
  }
  addEventListener('acted', () => refresh(true), {signal});
  // A list that does not refresh by itself comes back with the same rows, which newer events would push off its page.
  if (page.every || !visit.drawn || visit.outdated || stale.firstChild) refresh(true);
  return page.section ?? name;
}
