/* Files: whole, open, streamed and watched. */
#include "support/jobs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGE = 1500000 };

static six_status put(const char *path, const char *text, int32_t how) {
    return six_fs_write_file(loop, path, text, strlen(text), false, how, 0666, KEEP);
}

#define assert_file(path, text) assert_result(six_fs_read_file(loop, path, UINT64_MAX, KEEP), text)
#define assert_listing(path, text) assert_result(six_fs_readdir(loop, path, KEEP), text)

static void whole_files_are_written_in_each_way(void **state) {
    assert_job(put("a", "one", SIX_WRITE_EXCLUSIVE), SIX_OK);
    assert_job(put("a", "two", SIX_WRITE_EXCLUSIVE), SIX_EEXIST);
    assert_job(put("a", " two", SIX_WRITE_APPEND), SIX_OK);
    assert_file("a", "one two");
    assert_job(put("a", "", SIX_WRITE_TRUNCATE), SIX_OK);
    assert_file("a", "");
    assert_job(put("a", "three", SIX_WRITE_ATOMIC), SIX_OK);
    assert_result(six_fs_read_file(loop, "a", 5, KEEP), "three");
    assert_job(six_fs_read_file(loop, "a", 4, KEEP), SIX_EFBIG);
    assert_job(six_fs_read_file(loop, "/dev/zero", 100000, KEEP), SIX_EFBIG);
    assert_job(six_fs_read_file(loop, "b", 4, KEEP), SIX_ENOENT);
    assert_string_equal(outcome.message, "cannot read b: no such file or directory");
    assert_status(put("a", "", 9), SIX_EINVAL);
}

static void blocking_forms_need_no_loop(void **state) {
    six_buffer *buffer;
    six_error *error;
    assert_ok(six_fs_write_file_sync("a", "text", 4, SIX_WRITE_ATOMIC, 0600, NULL));
    assert_ok(six_fs_read_file_sync("a", 100, &buffer, &error));
    assert_null(error);
    assert_int_equal(six_buffer_size(buffer), 4);
    six_object_release(buffer);
    assert_ok(six_fs_read_file_sync("/proc/self/comm", 100, &buffer, NULL));
    assert_int_equal(six_buffer_size(buffer), strlen("test_fs\n"));
    six_object_release(buffer);
    assert_status(six_fs_read_file_sync(".", 100, &buffer, &error), SIX_EISDIR);
    assert_string_equal(six_error_subject(error), ".");
    six_object_release(error);
}

static void failed_atomic_write_leaves_the_old_file(void **state) {
    struct rlimit before;
    assert_job(put("a", "old", SIX_WRITE_ATOMIC), SIX_OK);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5, before.rlim_max});
    six_status status = wait_for_outcome(put("a", "more than fits", SIX_WRITE_ATOMIC));
    setrlimit(RLIMIT_FSIZE, &before);
    assert_status(status, SIX_EFBIG);
    assert_file("a", "old");
    assert_listing(".", "[[a 1]]");
}

static void trees_are_made_copied_and_removed_without_following_links(void **state) {
    assert_job(six_fs_mkdir(loop, "a/b/c", 0777, false, KEEP), SIX_ENOENT);
    assert_job(six_fs_mkdir(loop, "a/b//c/", 0777, true, KEEP), SIX_OK);
    assert_job(six_fs_mkdir(loop, "kept", 0777, false, KEEP), SIX_OK);
    assert_job(put("a/b/f", "text", SIX_WRITE_TRUNCATE), SIX_OK);
    assert_int_equal(symlink("../../kept", "a/b/link"), 0);
    assert_job(six_fs_copy(loop, "a/b/f", "kept/f", SIX_WRITE_EXCLUSIVE, KEEP), SIX_OK);
    assert_job(six_fs_copy(loop, "kept/f", "a/b/link/f", SIX_WRITE_TRUNCATE, KEEP), SIX_EINVAL);
    assert_job(six_fs_rename(loop, "a/b/f", "a/b/g", KEEP), SIX_OK);
    assert_job(six_fs_rename(loop, "a/b/f", "a/b/g", KEEP), SIX_ENOENT);
    assert_listing("a/b", "[[c 2] [g 1] [link 3]]");
    assert_listing("a/b/c", "[]");
    assert_job(six_fs_remove(loop, "a", false, KEEP), SIX_ENOTEMPTY);
    assert_job(six_fs_remove(loop, "a/b/..", true, KEEP), SIX_EINVAL);
    assert_job(six_fs_remove(loop, "a/b/link/", true, KEEP), SIX_ENOTDIR);
    assert_job(six_fs_remove(loop, "a/", true, KEEP), SIX_OK);
    assert_listing(".", "[[kept 2]]");
    assert_file("kept/f", "text");
}

static six_file *open_new(void) {
    uint32_t flags = SIX_OPEN_READ | SIX_OPEN_WRITE | SIX_OPEN_CREATE;
    assert_job(six_fs_open(loop, "a", flags, 0666, KEEP), SIX_OK);
    return outcome.object;
}

static void jobs_of_a_file_run_in_order(void **state) {
    six_file *file = open_new();
    six_job second;
    assert_ok(six_file_write(file, "ab", 2, true, -1, note_outcome, WORD("1"), NULL, NULL));
    assert_ok(six_file_write(file, "cd", 2, true, -1, note_outcome, WORD("2"), NULL, &second));
    assert_ok(six_file_write(file, "efg", 3, false, -1, note_outcome, WORD("3"), NULL, NULL));
    assert_ok(six_file_truncate(file, 4, note_outcome, WORD("4"), NULL, NULL));
    assert_int_equal(six_job_cancel(loop, second), 1);
    assert_result(six_file_read(file, UINT64_MAX, 1, KEEP), "bef");
    assert_trace("2:ECANCELED 1:OK 3:OK 4:OK");
    assert_job(six_file_sync(file, KEEP), SIX_OK);
    assert_ok(six_file_close(file, KEEP));
    assert_status(six_file_stat(file, KEEP), SIX_ECLOSED);
    assert_ok(wait_for_outcome(SIX_OK));
    assert_int_equal(six_object_is_open(file), 0);
    six_object_release(file);
}

static void closing_the_loop_ends_waiting_jobs_and_closes_files(void **state) {
    six_file *file = open_new();
    six_stream *stream;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    for (int i = 0; i < 50; i++) {
        assert_ok(six_file_stat(file, KEEP));
        assert_ok(six_fs_open(loop, "a", SIX_OPEN_READ, 0, KEEP));
    }
    assert_ok(six_fs_read_stream(loop, "pipe", 0, UINT64_MAX, &stream));
    assert_ok(six_stream_resume(stream));
    assert_ok(six_fs_read_file(loop, "pipe", 10, note_outcome, WORD("read"), note_release, NULL));
    assert_ok(six_object_close(loop));
    assert_trace("read:ECANCELED ~read");
    six_object_release(file);
    six_object_release(stream);
}

static void streams_write_and_read_a_large_file(void **state) {
    char *bytes = sample_bytes(LARGE, 1);
    six_stream *stream;
    assert_ok(six_fs_write_stream(loop, "a", SIX_WRITE_ATOMIC, 0666, &stream));
    assert_ok(six_on(stream, "finish", note_call, WORD("finish")));
    assert_ok(six_stream_write(stream, bytes, 10));
    assert_int_equal(six_stream_write(stream, bytes + 10, LARGE - 10), SIX_FULL);
    assert_ok(six_stream_end(stream));
    assert_ok(read_to_close(stream));
    assert_trace("finish");
    assert_ok(six_fs_read_stream(loop, "a", 7, LARGE - 9, &stream));
    assert_ok(read_to_close(stream));
    assert_int_equal(outcome.size, LARGE - 9);
    assert_memory_equal(outcome.data, bytes + 7, LARGE - 9);
    free(bytes);
}

static void streams_report_failures(void **state) {
    six_stream *stream;
    assert_ok(six_fs_read_stream(loop, "missing", 0, UINT64_MAX, &stream));
    assert_status(read_to_close(stream), SIX_ENOENT);
    assert_ok(six_fs_write_stream(loop, "/dev/full", SIX_WRITE_APPEND, 0666, &stream));
    assert_ok(six_stream_write(stream, "x", 1));
    assert_ok(six_stream_end(stream));
    assert_status(read_to_close(stream), SIX_ENOSPC);
    assert_string_equal(outcome.message, "cannot write /dev/full: no space left on device");
}

static void atomic_stream_that_is_not_ended_changes_nothing(void **state) {
    six_stream *stream;
    assert_job(put("a", "old", SIX_WRITE_TRUNCATE), SIX_OK);
    assert_ok(six_fs_write_stream(loop, "a", SIX_WRITE_ATOMIC, 0666, &stream));
    assert_ok(six_stream_write(stream, "new", 3));
    assert_ok(six_loop_run(loop));
    assert_ok(six_object_close(stream));
    assert_ok(read_to_close(stream));
    assert_file("a", "old");
    assert_listing(".", "[[a 1]]");
}

static six_status note_change(uintptr_t user, const six_value *args, size_t count) {
    note("%c%.*s", " +~-!"[args[0].bits], (int)args[1].bits, (const char *)args[1].data);
    return SIX_OK;
}

static void watch_follows_a_tree_as_it_changes(void **state) {
    six_watch *watch;
    assert_int_equal(mkdir("w", 0777) + mkdir("w/a", 0777), 0);
    assert_ok(six_fs_watch(loop, "w", true, &watch));
    assert_ok(six_on(watch, "ready", note_call, WORD("ready")));
    assert_ok(six_on(watch, "change", note_change, 0));
    RUN_UNTIL (*trace())
        ;
    assert_int_equal(mkdir("w/a/b", 0777) + close(creat("w/a/b/f", 0666)), 0);
    RUN_UNTIL (strstr(trace(), "+a/b/f"))
        ;
    assert_int_equal(rename("w/a", "w/c"), 0);
    RUN_UNTIL (strstr(trace(), "+c/b/f"))
        ;
    assert_int_equal(chmod("w/c/b/f", 0600), 0);
    assert_int_equal(rename("w", "elsewhere"), 0);
    assert_ok(six_loop_run(loop));
    assert_trace("ready +a/b +a/b/f -a +c +c/b +c/b/f ~c/b/f -");
    six_object_release(watch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(whole_files_are_written_in_each_way),
        FOLDER_TEST(blocking_forms_need_no_loop),
        FOLDER_TEST(failed_atomic_write_leaves_the_old_file),
        FOLDER_TEST(trees_are_made_copied_and_removed_without_following_links),
        FOLDER_TEST(jobs_of_a_file_run_in_order),
        FOLDER_TEST(closing_the_loop_ends_waiting_jobs_and_closes_files),
        FOLDER_TEST(streams_write_and_read_a_large_file),
        FOLDER_TEST(streams_report_failures),
        FOLDER_TEST(atomic_stream_that_is_not_ended_changes_nothing),
        FOLDER_TEST(watch_follows_a_tree_as_it_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
