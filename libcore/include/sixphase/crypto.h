/* Hashes, keys and ciphers. */
#ifndef SIXPHASE_CRYPTO_H
#define SIXPHASE_CRYPTO_H

#endif
