/* What a client accepts, what a body is, and editing a response's head to say so. */
#pragma once

#include "http/exchange.h"

/* These return the first field with a lower-case name. Its data is null if there is none. */
six_slice sx_request_field(const sx_exchange *exchange, six_slice name);
six_slice sx_response_field(const sx_headers *headers, six_slice name);

/* Whether any field called `name` has `word` in its list. */
bool sx_response_lists(const sx_headers *headers, six_slice name, six_slice word);

/* Whether an Accept-Encoding field allows `coding`. */
bool sx_accepts_coding(six_slice accepted, six_slice coding);

six_slice sx_media_type_of(six_slice file_name);
bool sx_is_compressible(six_slice media_type);

/* A copy of a head's list of fields, with room for more. It borrows their text. */
enum { SX_DRAFT_ROOM = 8, SX_DRAFT_FEW = 32 };
typedef struct {
    sx_headers headers;
    six_header *items;
    six_header few[SX_DRAFT_FEW];
} sx_draft;

six_status sx_draft_init(sx_draft *draft, const sx_headers *from);
/* The field must be valid, and not one that sx_headers_check takes note of. */
void sx_draft_add(sx_draft *draft, six_slice name, six_slice value);
void sx_draft_remove(sx_draft *draft, six_slice name);
void sx_draft_free(sx_draft *draft);
