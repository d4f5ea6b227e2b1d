import {h} from './dom.js';
import {plural} from './format.js';

const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s{}[\],:"]+/g;

// These keep any payload quick to show. What is past them takes a click.
const linesUnfolded = 400;
const deepestUnfolded = 12;
const membersAtOnce = 200;
const charactersAtOnce = 100_000;

/**
 * parseJSON returns a tree of {name, text} and {name, brackets, members}, or null if the text is not JSON.
 * It keeps each value's text, since JSON.parse rounds large numbers, drops repeated keys and sorts numeric ones.
 */
export function parseJSON(text) {
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  const open = [{members: []}];
  let name;
  for (const [part] of text.matchAll(token)) {
    const parent = open.at(-1);
    if (part === '}' || part === ']') {
      open.pop();
    } else if (parent.brackets === '{}' && name === undefined) {
      name = part;
    } else {
      const brackets = {'{': '{}', '[': '[]'}[part];
      const value = brackets ? {name, brackets, members: []} : {name, text: part};
      parent.members.push(value);
      if (brackets) open.push(value);
      name = undefined;
    }
  }
  return open[0].members[0];
}

/** inParts draws the first part of a long list or text, and a button that draws the next. */
function inParts(all, size, noun, draw, from = 0) {
  const left = all.length - from - size;
  return [draw(all.slice(from, from + size)), left > 0 && h('button.small', {type: 'button', onclick({currentTarget: self}) {
    self.replaceWith(...h('div', inParts(all, size, noun, draw, from + size)).childNodes);
  }}, `Show more (${plural(left, noun)} left)`)];
}

export const longText = text => inParts(text, charactersAtOnce, 'character', part => part);
export const longList = (items, noun, draw) => inParts(items, membersAtOnce, noun, part => part.map(draw));

// Encoding it again turns \u5c71 into its character, and leaves quotes and line breaks escaped.
const readable = string => longText(JSON.stringify(JSON.parse(string)));

/** tree draws what parseJSON returned. A folded branch is drawn when it is first opened. */
export function tree(value, budget = {lines: linesUnfolded}, depth = 0) {
  const label = value.name !== undefined && [h('span.name', readable(value.name)), ': '];
  if (!value.brackets) return h('div', label, value.text.startsWith('"') ? h('span.string', readable(value.text)) : h('span.literal', longText(value.text)));
  if (!value.members.length) return h('div', label, value.brackets);

  const [opening, closing] = value.brackets;
  const noun = opening === '{' ? 'field' : 'item';
  const members = budget => h('div', h('.members', longList(value.members, noun, member => tree(member, budget, depth + 1))), closing);
  const open = budget.lines > 0 && depth < deepestUnfolded;
  if (open) budget.lines -= Math.min(value.members.length, membersAtOnce);
  return h('details', {open, ontoggle({currentTarget: self}) {
    if (self.childElementCount === 1) self.append(members({lines: linesUnfolded}));
  }}, h('summary', label, opening, h('span.folded', h('span.muted', ` ${plural(value.members.length, noun)} `), closing)), open && members(budget));
}
