/* Reading the records of a DNS answer. */
#pragma once

#include "pool/request.h"

bool sx_is_record_type(int32_t type);

/* Adds a row to `request` for each answer of `type`. Fails with SIX_ENODATA if there is none. */
six_status sx_records_read(sx_request *request, int type, const uint8_t *message, size_t size);
