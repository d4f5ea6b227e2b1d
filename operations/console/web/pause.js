import {post} from './api.js';
import {h, icon} from './dom.js';
import {time} from './format.js';
import {act, ask, field} from './ui.js';

const path = (name, action) => `processors/${encodeURIComponent(name)}/${action}`;
const describe = pause => pause.by + (pause.reason ? ` (${pause.reason})` : '');

async function pause(name) {
  const answer = await ask(`Pause ${name}?`, 'Its calls stop on every replica. Events are still received, and wait in Kafka until you resume it.',
    'Pause', 'primary', field('Reason, for whoever finds it paused', h('input', {name: 'reason', maxlength: 500, autocomplete: 'off'})));
  if (!answer) return null;
  const {earlier} = await post(path(name, 'pause'), answer);
  if (!earlier.length) return `Paused ${name}.`;
  return {kind: 'warn', text: `Processor ${name} was already paused by ${earlier.map(describe).join(' and ')}. Your name and reason are kept too.`};
}

async function resume(name, pauses) {
  const bySeveral = pauses.some(p => p.by !== pauses[0].by);
  if (bySeveral && !await ask(`Resume ${name}?`, 'Several people have paused it, and this ends all of their pauses.', 'Resume', 'danger',
    pauses.map(p => h('p', h('b', p.by), ', ', time(p.at), p.reason && `: ${p.reason}`)))) return null;
  await post(path(name, 'resume'), {pauses: pauses.length});
  return `Resumed ${name}.`;
}

export function pauseButton({processor: name, pause: first, later_pauses: later = []}) {
  if (!first) return act('small', [icon('pause'), 'Pause'], () => pause(name), `Pause ${name}`);
  return act('small.primary', [icon('play'), 'Resume'], () => resume(name, [first, ...later]), `Resume ${name}`);
}
