/* Compression. */
#ifndef SIXPHASE_ZLIB_H
#define SIXPHASE_ZLIB_H

#endif
