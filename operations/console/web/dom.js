import {listen} from './patch.js';

// Every node is made here, and text only ever becomes a text node.

// Control characters and those that reorder text are shown as escapes, so that no ID can pass for another.
const unseen = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const visible = text => text.replace(unseen, c => '\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'));

function fill(node, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith('on')) listen(node, name.slice(2), value);
    else if (name === 'style') Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? '' : value);
  }
  for (const child of rest.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(visible(String(child)));
  }
  return node;
}

/** h('a.quiet', {href}, 'text', node) makes an element. A child that is false, null or '' is left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag || 'div');
  node.classList.add(...classes.filter(Boolean));
  return fill(node, rest);
}

export const svg = (tag, ...rest) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), rest);

const icons = {
  overview: 'M3 12h4l3-8 4 16 3-8h4',
  search: 'M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5',
  events: 'M8 6h13M8 12h13M8 18h13M3.500 6h.01M3.500 12h.01M3.500 18h.01',
  letters: 'M3 13l3-8h12l3 8v6H3zM3 13h5l1.500 3h5l1.500-3h5',
  waiting: 'M6 3h12M6 21h12M8 3v4l4 5-4 5v4M16 3v4l-4 5 4 5v4',
  sources: 'M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4',
  tenants: 'M9 4a3.500 3.500 0 1 0 0 7 3.500 3.500 0 0 0 0-7zM2.500 20a6.500 6 0 0 1 13 0M16 4.500a3.500 3.500 0 0 1 0 6M18 14.500a6 6 0 0 1 3.500 5.500',
  quarantine: 'M12 3l8 3v6c0 4.500-3.500 7.500-8 9-4.500-1.500-8-4.500-8-9V6zM12 8v4M12 15.500h.01',
  erase: 'M9 20l-5.500-5.500L14 4l7 7-9 9zM8.500 9.500l7 7M12 20h9',
  shapes: 'M9 4H8a2 2 0 0 0-2 2v4l-2 2 2 2v4a2 2 0 0 0 2 2h1M15 4h1a2 2 0 0 1 2 2v4l2 2-2 2v4a2 2 0 0 1-2 2h-1',
  reconcile: 'M4 10a8 8 0 0 1 14-3l2 2M20 4v5h-5M20 14a8 8 0 0 1-14 3l-2-2M4 20v-5h5',
  activity: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2',
  replay: 'M4 9a8.500 8.500 0 1 1-.3 5M4 4v5h5',
  pause: 'M9 5v14M15 5v14',
  play: 'M7 5l12 7-12 7z',
  warn: 'M12 4l9.500 16h-19zM12 10v4M12 17h.01',
  info: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5M12 8h.01',
  check: 'M5 12.500l4.500 4.500L19 7.500',
  theme: 'M20 14.500A8.500 8.500 0 1 1 9.500 4a7 7 0 0 0 10.500 10.500z',
  out: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
  download: 'M12 4v11M7.500 11l4.500 4.500 4.500-4.500M5 20h14',
  arrow: 'M9 6l6 6-6 6',
};
export const icon = name => svg('svg', {class: 'icon', viewBox: '0 0 24 24', 'aria-hidden': 'true'}, svg('path', {d: icons[name]}));

/** query leaves out what is empty. */
export function query(values = {}) {
  const text = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return text && '?' + text;
}

export const to = (page, values) => `#/${page}${query(values)}`;
