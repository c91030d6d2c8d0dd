/* Looking up names: through the system, or by asking name servers. */
#ifndef SIXPHASE_DNS_H
#define SIXPHASE_DNS_H

#include <sixphase/pool.h>

SIX_BEGIN

/* A function with a `done` starts a job, as six_job describes. Names are ASCII. Thread: the loop's.
 */

/**
 * Finds a host's addresses as other programs do, hosts file included, on the pool.
 *
 * `family` is 4, 6, or 0 for both. Result: a list of (address: text, family) lists in the system's
 * order, or SIX_ENOTFOUND, or SIX_EDNS. It cannot stop once started.
 */
SIX_API six_status six_dns_lookup(six_loop *loop, const char *host, int32_t family,
                                  six_callback done, uintptr_t user, six_release release,
                                  six_job *out);

/** The types of record, and the fields of each. Every record's list ends with its TTL in seconds.
 */
enum {
    SIX_DNS_A = 1,     /**< address: text */
    SIX_DNS_NS = 2,    /**< name: text */
    SIX_DNS_CNAME = 5, /**< name: text */
    SIX_DNS_PTR = 12,  /**< name: text. The name asked for may be an IP address. */
    SIX_DNS_MX = 15,   /**< priority, exchange: text */
    SIX_DNS_TXT = 16,  /**< strings: a list of bytes */
    SIX_DNS_AAAA = 28, /**< address: text */
    SIX_DNS_SRV = 33   /**< priority, weight, port, target: text */
};

/** Name servers and a timeout. Changes apply to later queries, and closing it cancels them all. */
typedef struct six_resolver six_resolver;

/**
 * Asks a name server for records, on the loop. A null `resolver` is the loop's own, as a new one.
 *
 * Result: a list of records, each a list. It completes with SIX_ENOTFOUND, SIX_ENODATA,
 * SIX_ETIMEDOUT, SIX_ECONNREFUSED, SIX_EDNS, or SIX_EINVAL for a malformed name.
 *
 * Errors: SIX_ELIMIT with 16,384 of the resolver's queries unanswered.
 */
SIX_API six_status six_dns_resolve(six_loop *loop, six_resolver *resolver, const char *name,
                                   int32_t type, six_callback done, uintptr_t user,
                                   six_release release, six_job *out);

/** Makes a resolver that uses the servers in /etc/resolv.conf, and follows changes to that file. */
SIX_API six_status six_resolver_new(six_loop *loop, six_resolver **out);

/**
 * Sets up to 16 servers, as in "10.0.0.1,10.0.0.2:5353,[::1]:53", or with null the system's again.
 *
 * Errors: SIX_EINVAL for anything but IP addresses and ports.
 */
SIX_API six_status six_resolver_set_servers(six_resolver *resolver, const char *servers);

/** Sets how long a query may take with all its retries: at first 10 s. Errors: SIX_ERANGE for 0. */
SIX_API six_status six_resolver_set_timeout(six_resolver *resolver, uint64_t timeout_ns);

SIX_END

#endif
