import {h, to} from './dom.js';

/** pager links to the pages on either side of this one. newer and older are what each adds to the address, if there is such a page. */
export function pager(page, q, {newer, older}, [toFirst, back, on] = ['Newest', 'Newer', 'Older']) {
  const turning = Object.keys({...newer, ...older});
  const first = Object.fromEntries(Object.entries(q).filter(([name]) => !turning.includes(name)));
  const link = (label, values) => h('a.button', {href: to(page, {...first, ...values})}, label);
  return (newer || older) && h('footer', newer && [link(toFirst), link(back, newer)], older && link(on, older));
}
