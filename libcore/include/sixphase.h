/* sixphase: an event loop, emitters, streams, an HTTP server and a cluster, behind one C ABI. */
#ifndef SIXPHASE_H
#define SIXPHASE_H

#include <sixphase/base.h>
#include <sixphase/cluster.h>
#include <sixphase/crypto.h>
#include <sixphase/dns.h>
#include <sixphase/emitter.h>
#include <sixphase/fs.h>
#include <sixphase/health.h>
#include <sixphase/http.h>
#include <sixphase/loop.h>
#include <sixphase/net.h>
#include <sixphase/object.h>
#include <sixphase/pipe.h>
#include <sixphase/pool.h>
#include <sixphase/process.h>
#include <sixphase/static.h>
#include <sixphase/status.h>
#include <sixphase/stream.h>
#include <sixphase/timer.h>
#include <sixphase/tls.h>
#include <sixphase/udp.h>
#include <sixphase/value.h>
#include <sixphase/watcher.h>
#include <sixphase/websocket.h>
#include <sixphase/zlib.h>

#endif
