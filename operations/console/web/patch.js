// A refresh draws the whole page anew, and then changes only what differs in the page on screen. Nodes that
// stay keep their scroll position, focus, selection and folding, so no page needs code for those.
//
// A node that stays takes the listeners of its newly drawn twin. A listener must therefore find nodes
// through its event, and not through variables of the function that drew them.

const listeners = new WeakMap();
const versions = new WeakMap();

/** listen adds a listener that patch can move to another node. */
export function listen(node, type, listener) {
  listeners.set(node, [...listeners.get(node) ?? [], [type, listener]]);
  node.addEventListener(type, listener);
}

/** keep marks a node that changes itself. A refresh leaves it alone while its version is the same. */
export function keep(node, version) {
  versions.set(node, version);
  return node;
}

/** identity tells a node from its siblings, so that the focus stays on the same event when rows are added above it. */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  if (node.dataset.key) return node.dataset.key;
  const isItem = node.matches('tr, li, section, .notice, .alerts > *');
  const title = isItem && node.querySelector('h2, a, strong, b')?.textContent;
  const at = isItem && node.querySelector(':scope > :first-child time')?.dateTime;
  const kind = node.matches('div') && node.classList[0];
  return JSON.stringify([node.nodeName, kind, title, at, node.getAttribute('aria-label'), node.getAttribute('name')]);
}

/** pair returns, for each drawn node, the shown one that it stands for, if there is one. */
function pair(shown, drawn) {
  const unpaired = Map.groupBy(shown.toReversed(), identity);
  const twins = drawn.map(node => unpaired.get(identity(node))?.pop());
  // A card's title can hold a count or the latest error, so the cards that are left pair up in order.
  // One with a key pairs with no other, or the focus would pass to a button for other events.
  const isPlainCard = node => node.nodeName === 'SECTION' && !node.dataset.key;
  const paired = new Set(twins);
  const cards = shown.filter(node => isPlainCard(node) && !paired.has(node));
  return twins.map((twin, i) => twin ?? (isPlainCard(drawn[i]) ? cards.shift() : undefined));
}

// The reader, or an action in progress, sets these.
const readersAttributes = ['open', 'aria-busy'];

function copyAttributes(shown, drawn) {
  for (const name of new Set([...shown.getAttributeNames(), ...drawn.getAttributeNames()])) {
    const value = drawn.getAttribute(name);
    if (value === shown.getAttribute(name) || readersAttributes.includes(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else if (name === 'style') shown.style.cssText = value; // the content security policy refuses the attribute
    else shown.setAttribute(name, value);
  }
}

function copyListeners(shown, drawn) {
  for (const [type, listener] of listeners.get(shown) ?? []) shown.removeEventListener(type, listener);
  listeners.delete(shown);
  for (const [type, listener] of listeners.get(drawn) ?? []) listen(shown, type, listener);
}

/** update makes shown look like drawn, and returns the one of them that belongs on the page. */
function update(shown, drawn) {
  if (versions.has(shown) || versions.has(drawn)) return versions.get(shown) === versions.get(drawn) ? shown : drawn;
  if (shown instanceof Element) {
    copyAttributes(shown, drawn);
    copyListeners(shown, drawn);
    patch(shown, drawn);
  } else if (shown.data !== drawn.data) {
    shown.data = drawn.data;
  }
  return shown;
}

const inUse = node => node.contains(document.activeElement) || node.contains(getSelection().anchorNode) ||
  node instanceof Element && [...node.querySelectorAll('.scroll, .answer')].some(box => box.scrollLeft || box.scrollTop);

/** patch makes the children of shown look like those of drawn. */
export function patch(shown, drawn) {
  const [before, after] = [[...shown.childNodes], [...drawn.childNodes]];
  const wanted = pair(before, after).map((twin, i) => twin ? update(twin, after[i]) : after[i]);
  const staying = new Set(wanted);
  before.filter(node => !staying.has(node)).forEach(node => node.remove());
  let next = shown.firstChild;
  for (const node of wanted) {
    // A node that is moved loses its state, so the others go around one that is in use.
    while (node !== next && node.parentNode === shown && inUse(node)) {
      const inTheWay = next;
      next = next.nextSibling;
      shown.append(inTheWay);
    }
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}
