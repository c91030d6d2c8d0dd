// Node's side of reads.c, with callbacks, which are faster than its promises.
const crypto = require("node:crypto");
const fs = require("node:fs");

const [work, path, count] = process.argv.slice(2);

function read(count, inFlight) {
  return new Promise((resolve) => {
    let started = 0;
    let finished = 0;
    const start = () => {
      started++;
      fs.readFile(path, onRead);
    };
    const onRead = (error, data) => {
      if (error || data.length !== 4096) throw error ?? new Error("a short read");
      if (++finished === count) resolve();
      else if (started < count) start();
    };
    while (started < inFlight) start();
  });
}

async function many(count) {
  const before = process.cpuUsage();
  await read(count, 64);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / count;
}

async function behind(iterations) {
  for (let i = 0; i < 8; i++) {
    crypto.pbkdf2("password", "salt", iterations, 32, "sha256", (error) => {
      if (error) throw error;
    });
  }
  await new Promise((resolve) => setTimeout(resolve, 20));
  const before = performance.now();
  await read(1, 1);
  return performance.now() - before;
}

many(10000)
  .then(() => ({ many, behind })[work](Number(count)))
  .then(console.log);
