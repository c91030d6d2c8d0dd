/* Piping one stream into another. */
#ifndef SIXPHASE_PIPE_H
#define SIXPHASE_PIPE_H

#endif
