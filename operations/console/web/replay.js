import {get, post} from './api.js';
import {h, icon} from './dom.js';
import {act, ask, checkbox, field, prose, select} from './ui.js';

// A request keeps its ID until the server has answered it, through a reload too, so that trying again runs the event once.
const storageKey = (name, processor) => 'hookline.replay.' + JSON.stringify([name.source, name.tenant, name.id, processor]);
const unanswered = (name, processor) => localStorage.getItem(storageKey(name, processor));

async function send(name, processor, force) {
  const [key, earlier] = [storageKey(name, processor), unanswered(name, processor)];
  const requestID = earlier ?? crypto.getRandomValues(new Uint32Array(4)).join('-');
  localStorage.setItem(key, requestID);
  try {
    await post('event/replay', {...name, processor, force, request_id: requestID});
  } catch (error) {
    const refused = error.status < 500;
    if (refused && !earlier) localStorage.removeItem(key);
    throw error;
  }
  localStorage.removeItem(key);
  return `Sent to ${processor} again.`;
}

/** cautions is what the user must know before a replay to one processor. */
const cautions = (name, {processor, stale}) => h('div',
  unanswered(name, processor) && h('p', h('b', 'Your last request got no answer. '), 'This sends the same request, so the event runs once, whether or not that one arrived.'),
  stale && h('p', h('b', `${processor} would skip this event as stale. `), 'A newer version of the object came first, or may have.'),
  stale && checkbox('force', 'Force it through, though it may overwrite newer data', true));

/** replayButton offers the processors that can take the event, and says why any other that selects it cannot. */
export const replayButton = ({event: e, attempts}, kind, label, preferred = attempts.at(-1)?.processor) => act(kind, [icon('replay'), label], async () => {
  const name = {id: e.event_id, source: e.source, tenant: e.tenant};
  const targets = await get('event/replay', name);
  const able = targets.filter(target => !target.refusal);
  const refusals = targets.map(target => target.refusal && h('p', prose(target.refusal), '.'));
  if (!able.length) return ask('No processor can take this event', !targets.length && 'The sources, types or filter of every processor leave it out.', null, null, refusals);

  const first = able.find(target => unanswered(name, target.processor)) ?? able.find(target => target.processor === preferred) ?? able[0];
  const choice = select('processor', able.map(target => target.processor), first.processor);
  const notes = h('.cautions', cautions(name, first));
  choice.addEventListener('change', () => notes.replaceChildren(cautions(name, able[choice.selectedIndex])));
  const answer = await ask('Replay this event?', 'It is read from Kafka, whole, and sent with a new idempotency key, so it takes effect again even if it has succeeded before.',
    'Replay', 'primary', field('Processor', choice), notes, refusals);
  return answer && send(name, answer.processor, !!answer.force);
});
