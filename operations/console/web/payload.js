import {getBlob} from './api.js';
import {h, icon} from './dom.js';
import {keep} from './patch.js';
import {longList, longText, parseJSON, tree} from './tree.js';
import {button, notice, prose, toast} from './ui.js';

// A form is known by its shape, since a dead letter that stands in for ClickHouse shows no headers. Base64's padding does not pass for one.
const formField = /^[\w.~*%+[\]-]+=[^\s=]*$/;
const isForm = text => text.split('&').every(field => formField.test(field)) && text.indexOf('=') < text.length - 1;

/** fields shows a form. A value that is a JSON object or array, as Slack sends, is a tree. */
const fields = text => h('dl.payload.fields', longList([...new URLSearchParams(text)], 'field', ([name, value]) => {
  const json = parseJSON(value);
  return [h('dt.name', longText(name)), h('dd', json?.brackets ? tree(json) : longText(value))];
}));

/** laidOut returns the payload's readable view and its format, or nothing if it has none. */
function laidOut(text) {
  const json = parseJSON(text);
  if (json) return {view: h('.payload', tree(json)), format: 'json'};
  return isForm(text) ? {view: fields(text), format: 'txt'} : {format: 'txt'};
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h('a', {href, download: name}).click();
  URL.revokeObjectURL(href);
}

/** parts returns the buttons and the views of a whole payload. */
function parts(text, fetchBytes, fileName) {
  const {view, format} = laidOut(text);
  const raw = h('pre.payload', {hidden: !!view}, longText(text));
  function showRaw({currentTarget: self}) {
    raw.hidden = !raw.hidden;
    view.hidden = !raw.hidden;
    self.ariaPressed = !raw.hidden;
  }
  const copy = () => navigator.clipboard.writeText(text).then(() => toast('Copied the payload.'));
  const download = async () => save(await fetchBytes(), `${fileName}.${format}`);
  return {
    views: [view, raw].filter(Boolean),
    buttons: [
      view && h('button.small', {type: 'button', 'aria-pressed': 'false', onclick: showRaw}, 'Raw'),
      navigator.clipboard && button('small', 'Copy', copy),
      button('small', [icon('download'), 'Download'], download),
    ].filter(Boolean),
  };
}

/** payloadCard shows the payload and headers of an event's page. The page holds only the start of a large one, so that is fetched. */
export function payloadCard({event: e, content, truncated}, ...badges) {
  const fetchBytes = () => getBlob('event/payload', {id: e.event_id, source: e.source, tenant: e.tenant});
  const tools = h('.tools', badges);
  const body = h('div', h('.loading', {role: 'progressbar', 'aria-label': 'Loading the payload'}));
  const card = h('section.card.payload-card', h('header', h('h2', 'Payload'), tools), body,
    content.headers && [h('h2.sub', 'Headers'), h('pre.headers', content.headers)]);
  async function fill() {
    try {
      const text = truncated ? await (await fetchBytes()).text() : content.payload;
      const {buttons, views} = parts(text, fetchBytes, e.event_id);
      tools.append(...buttons);
      body.replaceChildren(...views);
    } catch (error) {
      body.replaceChildren(h('.payload', notice('warn', 'The payload cannot be loaded', prose(error.message), button('small', 'Try again', fill))));
    }
  }
  // Each refresh draws a card that is then dropped, so only the one that reaches the page is filled.
  queueMicrotask(() => card.isConnected && fill());
  return keep(card, content.headers + content.payload);
}
