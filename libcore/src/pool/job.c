/* The jobs of one loop: their ids, their way to the pool and back, and cancelling them. */
#include "pool/pool.h"

/* A hidden handle, so that closing the loop cancels its jobs and waits for them. */
typedef struct {
    sx_handle handle;
    six_pool *pool;
    sx_link jobs;
    sx_slots ids;
    sx_task wake;
} job_table;

static job_table *table_of(const sx_job *job) { return job->loop->parts[SX_PART_POOL]; }

static void cancel_all(sx_object *object) {
    job_table *table = (job_table *)object;
    for (sx_link *link = table->jobs.next; link != &table->jobs; link = link->next) {
        sx_job_cancel(SX_CONTAINER(link, sx_job, sibling));
    }
    sx_unlink(&table->wake.link);
}

static void table_closed(sx_object *object) {
    job_table *table = (job_table *)object;
    sx_loop_of(table)->parts[SX_PART_POOL] = NULL;
    sx_slots_free(&table->ids);
    six_object_release(table->pool);
}

static const sx_class table_class = {SX_HANDLE_CLASS, .name = "jobs", .stop = cancel_all,
                                     .closed = table_closed};

static void wake_pool(sx_task *task) { sx_pool_wake(SX_CONTAINER(task, job_table, wake)->pool); }

static six_status get_table(six_loop *loop, job_table **out) {
    if (!sx_is_open(loop)) {
        return SIX_ECLOSED;
    }
    if (!loop->parts[SX_PART_POOL]) {
        six_pool *pool;
        SX_TRY(six_pool_new(&pool));
        job_table *table = sx_handle_new(loop, &table_class, sizeof *table);
        if (!table) {
            six_object_release(pool);
            return SIX_ENOMEM;
        }
        table->pool = pool;
        sx_link_init(&table->jobs);
        sx_task_init(&table->wake, wake_pool);
        loop->parts[SX_PART_POOL] = table;
    }
    *out = loop->parts[SX_PART_POOL];
    return SIX_OK;
}

void sx_job_disown(sx_job *job) {
    job_table *table = table_of(job);
    job->state = SX_JOB_IDLE;
    sx_slots_remove(&table->ids, job->id);
    sx_unlink(&job->sibling);
    sx_handle_set_active(&table->handle, !sx_list_empty(&table->jobs));
    sx_handle_unhold(&table->handle);
}

static void finish(sx_task *task) {
    sx_job *job = SX_CONTAINER(task, sx_job, task);
    sx_job_disown(job);
    job->finish(job);
}

six_status sx_job_adopt(six_loop *loop, sx_job *job) {
    job_table *table;
    SX_TRY(get_table(loop, &table));
    job->id = sx_slots_add(&table->ids, job);
    if (!job->id) {
        return SIX_ENOMEM;
    }
    job->loop = loop;
    job->state = SX_JOB_HELD;
    atomic_store_explicit(&job->cancelled, false, memory_order_relaxed);
    sx_task_init(&job->task, finish);
    sx_list_append(&table->jobs, &job->sibling);
    sx_handle_set_active(&table->handle, true);
    sx_handle_hold(&table->handle);
    return SIX_OK;
}

six_status sx_job_submit(sx_job *job, bool bounded) {
    job_table *table = table_of(job);
    SX_TRY(sx_pool_add(table->pool, job, bounded));
    job->state = SX_JOB_SUBMITTED;
    /* Waking a thread costs more than most file jobs, so those of one turn go together, as writes
     * do. */
    if (job->lane == SIX_LANE_FILE && job->loop->running) {
        sx_task_queue(&job->loop->flush, &table->wake);
    } else {
        sx_pool_wake(table->pool);
    }
    return SIX_OK;
}

void sx_job_end(sx_job *job, six_status status) {
    job->status = status;
    job->state = SX_JOB_ENDED;
    sx_task_queue(&job->loop->ready, &job->task);
}

bool sx_job_cancel(sx_job *job) {
    atomic_store_explicit(&job->cancelled, true, memory_order_relaxed);
    if (job->state == SX_JOB_HELD ||
        (job->state == SX_JOB_SUBMITTED && sx_pool_withdraw(table_of(job)->pool, job))) {
        sx_job_end(job, SIX_ECANCELED);
        return true;
    }
    return false;
}

void sx_job_start_for(sx_handle *handle, sx_job *job) {
    six_status status = sx_job_adopt(sx_loop_of(handle), job);
    if (status == SIX_OK && (status = sx_job_submit(job, false)) < 0) {
        sx_job_disown(job);
    }
    if (status == SIX_OK) {
        sx_handle_hold(handle);
    } else if (status == SIX_ECLOSED) {
        sx_handle_close(handle);
    } else {
        sx_handle_fail(handle, six_error_new(status, "start a pool thread", NULL, NULL));
    }
}

int32_t six_job_cancel(six_loop *loop, six_job id) {
    SX_ENTER(loop, &sx_loop_class);
    const job_table *table = loop->parts[SX_PART_POOL];
    sx_job *job = table ? sx_slots_get(&table->ids, id) : NULL;
    return job ? sx_job_cancel(job) : SIX_ESTALE;
}

six_status six_loop_pool(six_loop *loop, six_pool **out) {
    SX_ENTER(loop, &sx_loop_class);
    job_table *table;
    SX_TRY(out ? get_table(loop, &table) : SIX_EINVAL);
    six_object_retain(table->pool);
    *out = table->pool;
    return SIX_OK;
}

six_status six_loop_set_pool(six_loop *loop, six_pool *pool) {
    SX_ENTER(loop, &sx_loop_class);
    SX_TRY(sx_pool_check(pool));
    job_table *table;
    SX_TRY(get_table(loop, &table));
    if (!sx_list_empty(&table->jobs)) {
        return SIX_EBUSY;
    }
    six_object_retain(pool);
    six_object_release(table->pool);
    table->pool = pool;
    return SIX_OK;
}
