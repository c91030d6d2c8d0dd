// Node's side of core.c: prints the CPU nanoseconds of one emit, timer or immediate.
const { EventEmitter } = require("node:events");

let total = 0;

const works = {
  // The listener adds up its argument, and the sum is checked, so no call can be dropped.
  emit(count) {
    const emitter = new EventEmitter();
    emitter.on("data", (value) => {
      total += value;
    });
    for (let i = 0; i < count; i++) emitter.emit("data", i & 1 ? 2 : 0);
  },

  timer(count) {
    const never = () => process.exit(1);
    for (let i = 0; i < count; i++) {
      clearTimeout(setTimeout(never, 1000));
      total++;
    }
  },

  immediate(count) {
    return new Promise((resolve) => {
      const step = () => (++total < count ? setImmediate(step) : resolve());
      setImmediate(step);
    });
  },
};

async function time(work, count) {
  total = 0;
  const before = process.cpuUsage();
  await work(count);
  const { user, system } = process.cpuUsage(before);
  if (total !== count) throw new Error(`did ${total} of ${count}`);
  return ((user + system) * 1000) / count;
}

async function main(name, count) {
  for (let i = 0; i < 5; i++) await time(works[name], count / 10);
  console.log(await time(works[name], count));
}

main(process.argv[2], Number(process.argv[3]));
