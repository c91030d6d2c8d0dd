// Runs scenarios on Node itself: the oracle.
'use strict';
const EventEmitter = require('node:events');
const fs = require('node:fs');
const net = require('node:net');

const scenarios = fs.readFileSync(0, 'utf8').split(/^run\n/m).slice(0, -1);
let steps, trace, blocks, scheduled, emitter;

process.emitWarning = () => trace.push('warning');

function block(name) {
  if (!blocks.has(name)) {
    let calls = 0;
    blocks.set(name, (argument) => {
      trace.push(argument === undefined ? name : `${name}(${argument})`);
      const call = String(++calls);
      for (const [owner, when, operation, ...rest] of steps) {
        if (owner === name && when === call) operations[operation](...rest);
      }
    });
  }
  return blocks.get(name);
}

function cancel(id) {
  const item = scheduled.get(id);
  if (item) (item.refresh ? clearTimeout : clearImmediate)(item);
}

const operations = {
  timeout: (id, ms, name) => scheduled.set(id, setTimeout(block(name), Number(ms))),
  interval: (id, ms, name) => scheduled.set(id, setInterval(block(name), Number(ms))),
  immediate: (id, name) => scheduled.set(id, setImmediate(block(name))),
  cancel,
  ref: (id) => scheduled.get(id)?.ref(),
  unref: (id) => scheduled.get(id)?.unref(),
  refresh: (id) => scheduled.get(id)?.refresh(),
  tick: (name) => process.nextTick(block(name)),
  io: (name) => fs.stat(__filename, () => block(name)()),
  close: (name) => net.connect(__filename).on('close', () => block(name)()).destroy(),
  log: (word) => trace.push(word),
  on: (event, name) => emitter.on(event, block(name)),
  once: (event, name) => emitter.once(event, block(name)),
  prepend: (event, name) => emitter.prependListener(event, block(name)),
  prepend_once: (event, name) => emitter.prependOnceListener(event, block(name)),
  off: (event, name) => emitter.off(event, block(name)),
  clear: (event) => emitter.removeAllListeners(event),
  clear_all: () => emitter.removeAllListeners(),
  emit(event, word) {
    try {
      trace.push(emitter.emit(event, word) ? 'heard' : 'unheard');
    } catch (error) {
      if (error.code !== 'ERR_UNHANDLED_ERROR') throw error;
      trace.push('unhandled');
    }
  },
  count: (event) => trace.push(`count=${emitter.listenerCount(event)}`),
  names: () => trace.push(`names=${emitter.eventNames()}`),
  limit: (limit) => emitter.setMaxListeners(Number(limit)),
};

process.on('beforeExit', () => {
  if (trace) {
    fs.writeSync(1, `${trace.join(' ')}\n`);
    [...scheduled.keys()].forEach(cancel);
    trace = null;
  }
  if (scenarios.length) {
    steps = scenarios.shift().trim().split('\n').map((line) => line.split(' '));
    [trace, blocks, scheduled, emitter] = [[], new Map(), new Map(), new EventEmitter()];
    setImmediate(block('main'));
  }
});
