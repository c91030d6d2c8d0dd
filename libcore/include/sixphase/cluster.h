/* A primary and its workers. */
#ifndef SIXPHASE_CLUSTER_H
#define SIXPHASE_CLUSTER_H

#endif
