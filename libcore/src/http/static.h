/* Responses whose bodies are files. They are read on the loop's thread, as the page cache allows.
 */
#pragma once

#include "http/negotiation.h"

#include <sys/stat.h>

/* A body: `size` bytes from `offset`, in `data` or else in the borrowed `fd`. */
typedef struct {
    const char *data;
    int fd;
    uint64_t offset;
    uint64_t size;
} sx_extent;

/* What tells one version of a file from another. */
typedef struct {
    sx_date modified;
    size_t tag_size;
    char tag[3 * SX_NUMBER_SIZE];
} sx_validators;

/* file_response.c */
void sx_validators_init(sx_validators *validators, const struct stat *info);
/* Adds to `draft`, and answers with what the request's conditions and range call for. It finishes
 * the exchange as sx_respond does. */
six_status sx_serve_file(sx_exchange *exchange, sx_draft *draft, sx_extent body,
                         const sx_validators *validators);
/* six_http_send_file, once the exchange is found. */
six_status sx_send_file(sx_exchange *exchange, int32_t status, const sx_headers *headers, int fd,
                        uint64_t offset, six_slice name);

/* file_sender.c. As sx_respond, or the rest of a response that has begun. */
six_status sx_send_extent(sx_exchange *exchange, int32_t status, const sx_headers *headers,
                          sx_extent body);
void sx_sender_run(sx_exchange *exchange);

/* file_cache.c */
typedef struct sx_file_cache sx_file_cache;

/* A file that was found. It is valid until sx_found_close, or until another is found. */
typedef struct {
    sx_extent body;
    sx_validators validators;
} sx_found;

sx_file_cache *sx_file_cache_new(void);
void sx_file_cache_free(sx_file_cache *cache);
/* `path` is terminated, and its first `root_size` bytes are the folder that it must not leave, with
 * a slash. What was learnt at the same `now` is trusted. Errors: SIX_EISDIR, SIX_ENOENT for all
 * else that may not be served, or the system's if it is short of something. */
six_status sx_file_find(sx_file_cache *cache, uint64_t now, six_slice path, size_t root_size,
                        sx_found *out);
void sx_found_close(const sx_found *found);

/* mounts.c. Returns whether a mount has answered, and so finished, the exchange. */
bool sx_mounts_answer(sx_exchange *exchange);
void sx_mounts_free(sx_http_server *server);
