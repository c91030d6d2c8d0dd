/* The thread pool. */
#ifndef SIXPHASE_POOL_H
#define SIXPHASE_POOL_H

#endif
