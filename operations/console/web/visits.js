// A visit is one entry of the browser's history. Back and Forward show its page as it was left.

// Each holds a page's nodes, which can be a thousand rows.
const mostKept = 20;
const visits = new Map();

history.scrollRestoration = 'manual';

// An action can change what any page shows.
addEventListener('acted', () => visits.forEach(visit => { visit.outdated = true; }));

/** currentVisit returns what is kept for this entry of the history. For a new entry that is an empty object. */
export function currentVisit() {
  if (!history.state?.visit) history.replaceState({visit: crypto.getRandomValues(new Uint32Array(2)).join()}, '');
  const id = history.state.visit;
  const visit = visits.get(id) ?? {};
  visits.delete(id);
  visits.set(id, visit);
  if (visits.size > mostKept) visits.delete(visits.keys().next().value);
  return visit;
}

/** placeIn notes what the nodes in main forget when they leave the document. */
export const placeIn = main => ({
  top: scrollY,
  focused: main.contains(document.activeElement) ? document.activeElement : main,
  boxes: [...main.querySelectorAll('.scroll, .answer')].map(box => [box, box.scrollLeft, box.scrollTop]),
});

export function returnTo({top, focused, boxes}) {
  for (const [box, left, top] of boxes) box.scrollTo(left, top);
  focused.focus({preventScroll: true});
  scrollTo(0, top);
}
