/* The pool's threads and queues, as the jobs of a loop use them. */
#pragma once

#include "pool/job.h"

/* Returns SIX_EINVAL or SIX_EFORKED unless `pool` is a pool that this process may use. */
six_status sx_pool_check(const six_pool *pool);

/* Puts a job in its lane. It may not start before sx_pool_wake. Once it has run, its task is posted
 * to its loop. Unless `bounded` is set, a full lane takes it too. */
six_status sx_pool_add(six_pool *pool, sx_job *job, bool bounded);
void sx_pool_wake(six_pool *pool);

/* Takes a job out of its lane again. Returns false if it has started. */
bool sx_pool_withdraw(six_pool *pool, sx_job *job);
