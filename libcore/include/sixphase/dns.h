/* Names and DNS records. */
#ifndef SIXPHASE_DNS_H
#define SIXPHASE_DNS_H

#endif
