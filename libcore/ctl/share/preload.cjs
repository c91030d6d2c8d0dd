// sixctl loads this into a Node app in cluster mode, before the app's own code. It takes the app's
// listening sockets from the primary, and drains them when the process is replaced.
'use strict';

function install() {
  const fs = require('fs');
  const net = require('net');
  const path = require('path');
  const { getSystemErrorName } = require('util');

  const servers = new Set();
  const exclusive = new WeakSet();
  const permissions = new WeakMap();
  const waiting = new Map();
  const uses = new Map();
  let tickets = 0;
  let connections = 0;
  let requests = 0;
  let stopSignal = null;
  let told = null;
  let keepAlive = null;

  function tell(event, fields) {
    if (process.connected) process.send({ cmd: 'NODE_SIXCTL', event, ...fields }, () => {});
  }

  function release() {
    clearInterval(keepAlive);
  }

  function review() {
    if (stopSignal === null || told === 'drained') return;
    if (connections === 0) {
      told = 'drained';
      // The process must live to get the signal, and then be free to end by itself.
      const name = Object.entries(require('os').constants.signals).find(([, n]) => n === stopSignal);
      if (name && process.listenerCount(name[0])) process.prependOnceListener(name[0], release);
      if (process.connected) tell('drained');
      else process.kill(process.pid, stopSignal);
    } else if (requests === 0 && told === null) {
      tell((told = 'idle'));
    }
  }

  function onConnection(socket) {
    connections++;
    socket.once('close', () => {
      connections--;
      review();
    });
  }

  function onResponseClosed() {
    requests--;
    review();
  }

  // An idle connection is never closed under its client: its next answer says that it is the last.
  function onRequest(response) {
    if (!response?.once) return;
    if (stopSignal !== null) response.shouldKeepAlive = false;
    requests++;
    response.once('close', onResponseClosed);
  }

  // Listeners would not do: libraries remove those of 'request', and HTTP/2 acts on their presence.
  function observe(server) {
    const { emit } = server;
    servers.add(server);
    server.emit = function (name, first, second) {
      if (name === 'connection') onConnection(first);
      else if (name === 'request' || name === 'checkContinue') onRequest(second);
      return emit.apply(this, arguments);
    };
  }

  // The server still looks open, so that the app's own handler of the signal can close it.
  function stopAccepting(server) {
    const handle = server._handle;
    if (!handle) return;
    const address = {};
    const nothing = () => {};
    const standIn = { close: nothing, ref: nothing, unref: nothing };
    if (handle.getsockname) {
      handle.getsockname(address);
      standIn.getsockname = (out) => (Object.assign(out, address), 0);
    }
    server._handle = standIn;
    handle.close();
  }

  function drain(signal) {
    if (stopSignal !== null) return;
    stopSignal = signal;
    keepAlive = setInterval(() => {}, 60000);
    servers.forEach(stopAccepting);
    review();
  }

  function refusal(errno, address, port) {
    const code = getSystemErrorName(errno);
    const place = port < 0 ? address : `${address ?? '::'}:${port}`;
    const fields = { code, errno, syscall: 'listen', address, port };
    return Object.assign(new Error(`listen ${code}: ${place}`), fields);
  }

  const { listen, _listen2: bindAndListen } = net.Server.prototype;

  net.Server.prototype.listen = function (...args) {
    if (args[0]?.exclusive || args[0]?.ipv6Only) exclusive.add(this);
    // Node applies these only to a socket that it has by the time that listen returns.
    permissions.set(this, (args[0]?.readableAll ? 0o444 : 0) | (args[0]?.writableAll ? 0o222 : 0));
    return listen.apply(this, args);
  };

  // Node calls this once it has read the arguments of listen and looked the host up.
  net.Server.prototype._listen2 = function (address, port, family, backlog, fd, ...rest) {
    const proceed = () => bindAndListen.call(this, address, port, family, backlog, fd, ...rest);
    const abstract = port < 0 && address?.startsWith('\0');
    if (this._handle || typeof fd === 'number' || abstract || exclusive.has(this) || !process.connected) {
      return proceed();
    }
    const host = port < 0 ? path.resolve(address) : (address ?? '');
    // The nth server on port 0 is the same port in every instance.
    const serial = port ? 0 : (uses.get(host) ?? 0);
    if (!port) uses.set(host, serial + 1);
    const place = { host, port: port || 0, serial };
    const hold = setInterval(() => {}, 60000);
    waiting.set(++tickets, (errno, handle) => {
      clearInterval(hold);
      if (errno) return this.emit('error', refusal(errno, address, port));
      if (port < 0 && permissions.get(this)) {
        fs.chmodSync(host, fs.statSync(host).mode | permissions.get(this));
      }
      if (!servers.has(this)) observe(this);
      const { close } = handle;
      handle.close = function (...args) {
        if (stopSignal === null) tell('closed', place);
        return close.apply(this, args);
      };
      this._handle = handle;
      proceed();
      if (stopSignal !== null) stopAccepting(this);
      tell('listening');
    });
    tell('listen', { ticket: tickets, ...place });
  };

  process.on('internalMessage', (message, handle) => {
    if (message.cmd !== 'NODE_SIXCTL') return;
    if (message.drain) return drain(message.drain);
    const answer = waiting.get(message.ticket);
    waiting.delete(message.ticket);
    answer(message.errno, handle);
  });

  // A listener of 'disconnect' would keep an app alive that has nothing left to do.
  setInterval(() => {
    if (!process.connected && servers.size) drain(2);
  }, 1000).unref();
}

// The app's own children and threads inherit the flag, but not the variable.
if (process.env.SIXCTL_PRELOAD && process.send) {
  delete process.env.SIXCTL_PRELOAD;
  process.execArgv = process.execArgv.filter((word) => !word.endsWith('/run/preload.cjs'));
  install();
}
