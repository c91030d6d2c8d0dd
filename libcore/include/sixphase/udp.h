/* UDP sockets. */
#ifndef SIXPHASE_UDP_H
#define SIXPHASE_UDP_H

#endif
