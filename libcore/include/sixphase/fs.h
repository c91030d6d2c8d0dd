/* Files, on the thread pool. */
#ifndef SIXPHASE_FS_H
#define SIXPHASE_FS_H

#endif
