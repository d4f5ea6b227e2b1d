import {h, svg} from './dom.js';
import {tick, time} from './format.js';
import {keep} from './patch.js';

/** ceiling is the next round number whose half is round too. */
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return unit * [1, 2, 4, 6, 8, 10].find(step => step * unit >= n);
}

/** runs cuts points into lines where there is no value, or no point for a while. */
function runs(points, value, longestGap) {
  const all = [];
  let last = -Infinity;
  for (const point of points) {
    const at = Date.parse(point.at);
    if (value(point) == null) continue;
    if (at - last > longestGap) all.push([]);
    all.at(-1).push([at, value(point)]);
    last = at;
  }
  return all;
}

/** spansDays is true of a period in which a time of day needs its date. */
export const spansDays = ({since, until}) => Date.parse(until) - Date.parse(since) > 22 * 3600_000;

const cursorOf = event => event.currentTarget.querySelector('.cursor');

/**
 * chart draws series of {name, tone, value(point)} over a period. The pointer or the arrow keys read off a point.
 * The axis reaches at least to floor, so that noise stays small.
 */
export function chart({label, since, until, points, series, format, floor, stepped, marks = []}) {
  const [from, span] = [Date.parse(since), Date.parse(until) - Date.parse(since)];
  const lines = series.map(s => runs(points, s.value, span / 20));
  const top = ceiling(Math.max(floor, ...lines.flat(2).map(([, value]) => value)));
  const x = at => (100 * (at - from) / span).toFixed(2);
  const y = value => (100 - 100 * value / top).toFixed(2);
  const path = run => run.map(([at, value], i) => i && stepped ? `H${x(at)}V${y(value)}` : `${i ? 'L' : 'M'}${x(at)} ${y(value)}`).join('') + 'h0';

  function show(cursor, index) {
    const shown = Math.max(0, Math.min(points.length - 1, index));
    const point = points[shown];
    if (!point) return;
    cursor.dataset.shown = shown;
    const at = Date.parse(point.at);
    const near = marks.filter(mark => Math.abs(Date.parse(mark.at) - at) < span / 80).slice(0, 3);
    cursor.hidden = false;
    cursor.style.left = x(at) + '%';
    cursor.replaceChildren(h(`.tip.${x(at) > 50 ? 'before' : 'after'}`, time(point.at),
      series.map(s => h('div', h(`i.dot.${s.tone}`), s.name, h('b', format(s.value(point))))),
      near.map(mark => h('small', `${mark.kind.replace('_', ' ')} ${mark.processor || mark.source}`))));
  }
  const hide = event => { cursorOf(event).hidden = true; };
  const plot = h('.plot', {
    tabindex: 0, role: 'group', 'aria-label': `${label}: use the arrow keys to read the chart`, onpointerleave: hide, onblur: hide,
    onpointermove(event) {
      const {left, width} = event.currentTarget.getBoundingClientRect();
      const at = from + span * (event.clientX - left) / width;
      const distances = points.map(point => Math.abs(Date.parse(point.at) - at));
      show(cursorOf(event), distances.indexOf(Math.min(...distances)));
    },
    onkeydown(event) {
      const move = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      const cursor = cursorOf(event);
      if (move) show(cursor, Number(cursor.dataset.shown ?? points.length) + move);
    },
  }, svg('svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true'},
    svg('path', {class: 'grid', d: 'M0 0H100M0 50H100M0 100H100'}),
    svg('path', {class: 'marks', d: marks.map(mark => `M${x(Date.parse(mark.at))} 0V100`).join('')}),
    series.map((s, i) => svg('g', {class: s.tone}, lines[i].map(run => [
      i === 0 && svg('path', {class: 'area', d: `${path(run)}V100H${x(run[0][0])}Z`}),
      svg('path', {class: 'line', d: path(run)}),
    ]))).reverse()), keep(h('.cursor', {hidden: true, 'aria-live': 'polite'}), label));

  return h('.chart',
    h('.axis.y', {'aria-hidden': 'true'}, [top, top / 2, 0].map(value => h('span', value ? format(value) : '0'))), plot,
    h('.axis.x', {'aria-hidden': 'true'}, [0, 0.5, 1].map(part => h('span', tick(from + part * span, spansDays({since, until}))))));
}
