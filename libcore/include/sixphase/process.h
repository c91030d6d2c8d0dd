/* Child processes. */
#ifndef SIXPHASE_PROCESS_H
#define SIXPHASE_PROCESS_H

#endif
