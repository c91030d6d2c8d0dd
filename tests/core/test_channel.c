/* Messages between processes. The child is a shell that sends the channel's bytes back. */
#include "support/sockets.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIRROR "cat <&$fd >&$fd"

static six_process *process;
static six_channel *channel;
static int received;

static void start(six_command *command) {
    assert_ok(six_command_set_flags(command, SIX_SPAWN_CHANNEL));
    assert_ok(six_spawn(loop, command, &process));
    assert_ok(six_process_channel(process, &channel));
    assert_ok(six_on(channel, "error", note_outcome, WORD("error")));
    six_object_release(command);
    six_object_release(process);
    six_object_release(channel);
    received = 0;
}

static void start_shell(const char *script) {
    char line[1024];
    (void)snprintf(line, sizeof line, "fd=${SIXPHASE_CHANNEL%%%%:*}; %s", script);
    six_command *command = NULL;
    assert_ok(six_command_new("bash", &command));
    assert_ok(six_command_add_argument(command, "-c"));
    assert_ok(six_command_add_argument(command, line));
    start(command);
}

typedef struct {
    uint64_t seed;
    six_value values[4096];
    size_t used;
} generator;

static six_value generate(generator *self, int depth) {
    static const char letters[] = "a\0\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80";
    static const size_t ends[] = {0, 1, 2, 4, 7, 11};
    static const char zeros[100000];
    six_value value = {.kind = (int32_t)(next_random(&self->seed) % (depth ? 7 : 6))};
    uint32_t random = next_random(&self->seed);
    if (value.kind == SIX_LIST) {
        six_value *items = self->values + self->used;
        value = (six_value){SIX_LIST, random % 4 == 2 ? SIX_PAIRS : 0, random % 4, items, NULL};
        self->used += value.bits;
        for (size_t i = 0; i < value.bits; i++) {
            items[i] = generate(self, value.tag && i == 0 ? 0 : depth - 1);
        }
    } else if (value.kind == SIX_TEXT || value.kind == SIX_BYTES) {
        value.data = value.kind == SIX_TEXT ? letters : zeros;
        value.bits = value.kind == SIX_TEXT ? ends[random % COUNT(ends)] : random % sizeof zeros;
    } else if (value.kind != SIX_NULL) {
        value.bits = value.kind == SIX_BOOL ? random % 2 : self->seed;
    }
    return value;
}

static void assert_same(const six_value *got, const six_value *sent) {
    assert_true(got->kind == sent->kind && got->tag == sent->tag && got->bits == sent->bits);
    if (got->kind == SIX_TEXT || got->kind == SIX_BYTES) {
        assert_int_equal(memcmp(got->data, sent->data, got->bits), 0);
    }
    for (size_t i = 0; got->kind == SIX_LIST && i < got->bits; i++) {
        assert_same((const six_value *)got->data + i, (const six_value *)sent->data + i);
    }
}

static six_value generate_numbered(int number) {
    static generator self;
    self.seed = (uint64_t)number;
    self.used = 0;
    return generate(&self, 5);
}

static six_status check_generated(uintptr_t user, const six_value *args, size_t count) {
    six_value expected = generate_numbered(received++);
    assert_same(args, &expected);
    return SIX_OK;
}

static void random_values_come_back_whole_and_in_order(void **state) {
    start_shell(MIRROR);
    assert_ok(six_on(channel, "message", check_generated, 0));
    for (int i = 0; i < 500; i++) {
        six_value message = generate_numbered(i);
        assert_true(six_channel_send(channel, &message, -1) >= 0);
    }
    RUN_UNTIL (received == 500)
        ;
}

static void values_that_cannot_travel_are_refused(void **state) {
    start_shell(MIRROR);
    six_value circle = {.kind = SIX_LIST, .bits = 1, .data = &circle};
    six_value null = {.kind = SIX_NULL};
    const six_value invalid[] = {{.kind = SIX_HOST},
                                 {.kind = SIX_OBJECT, .data = loop},
                                 {.kind = SIX_BYTES, .bits = 1},
                                 {.kind = SIX_LIST, .tag = SIX_PAIRS, .bits = 1, .data = &null},
                                 text_value("\xc3"),
                                 text_value("\xc0\x80"),
                                 text_value("\xed\xa0\x80"),
                                 text_value("\xf4\x90\x80\x80")};
    for (size_t i = 0; i < COUNT(invalid); i++) {
        assert_status(six_channel_send(channel, &invalid[i], -1), SIX_EINVAL);
    }
    assert_status(six_channel_send(channel, NULL, -1), SIX_EINVAL);
    assert_status(six_channel_send(channel, &circle, -1), SIX_EMSGSIZE);
    assert_status(six_channel_send(channel, &null, 999), SIX_EBADF);
}

static void the_queue_is_bounded_and_drains(void **state) {
    static const char megabyte[1 << 20];
    six_value message = {.kind = SIX_BYTES, .bits = sizeof megabyte, .data = megabyte};
    start_shell(MIRROR);
    int sent = 0;
    int drains = 0;
    while (six_channel_send(channel, &message, -1) >= 0) {
        sent++;
    }
    assert_in_range(sent, 32, 34);
    assert_status(six_channel_send(channel, &message, -1), SIX_ELIMIT);
    assert_ok(six_on(channel, "drain", COUNTER(drains)));
    assert_ok(six_on(channel, "message", COUNTER(received)));
    RUN_UNTIL (received == sent)
        ;
    assert_int_equal(drains, 1);
}

static void messages_precede_the_exit_though_a_grandchild_holds_the_channel(void **state) {
    start_shell("for i in 1 2; do printf '6\\1\\1\\0\\1\\0\\0\\0\\0' >&$fd; done; cat <&$fd &");
    assert_ok(six_on(channel, "message", note_call, WORD("message")));
    assert_ok(six_on(channel, "disconnect", note_call, WORD("disconnect")));
    assert_ok(six_on(process, "exit", note_call, WORD("exit")));
    assert_ok(six_loop_run(loop));
    assert_trace("message message disconnect exit");
}

static void bytes_that_are_no_message_fail_the_channel(void **state) {
    const char *scripts[] = {"echo hello >&$fd", "printf '6\\1\\1\\0\\2\\0\\0\\0\\1\\2' >&$fd",
                             "printf '6\\1\\1\\0\\6\\0\\0\\0\\5\\1\\0\\0\\0\\377' >&$fd",
                             "printf '6\\1\\1\\0\\2\\0\\0\\0\\0\\0' >&$fd",
                             "printf '6\\1\\1\\0\\2\\0\\0\\0\\1' >&$fd"};
    for (size_t i = 0; i < COUNT(scripts); i++) {
        start_shell(scripts[i]);
        assert_ok(six_on(channel, "message", note_call, WORD("message")));
        assert_ok(six_loop_run(loop));
    }
    assert_trace("error:EPROTO error:EPROTO error:EPROTO error:EPROTO error:ETRUNCATED");
}

/* Each third message has a descriptor, which is the pipe whose inode the message holds. */
static six_status check_descriptor(uintptr_t user, const six_value *args, size_t count) {
    struct stat info = {0};
    assert_int_equal((int)args[1].bits >= 0, received++ % 3 == 0);
    if ((int)args[1].bits >= 0) {
        assert_int_equal(fstat((int)args[1].bits, &info), 0);
        assert_int_equal(info.st_ino, ((const six_value *)args->data)->bits);
    }
    return SIX_OK;
}

static void descriptors_stay_with_their_messages(void **state) {
    static const char padding[150000];
    six_command *command = NULL;
    assert_ok(six_command_new(NULL, &command));
    start(command);
    assert_ok(six_on(channel, "message", check_descriptor, 0));
    uint64_t seed = 1;
    for (int i = 0; i < 120; i++) {
        int ends[2];
        struct stat info;
        assert_int_equal(pipe(ends), 0);
        fstat(ends[0], &info);
        size_t size = next_random(&seed) % (i % 2 ? 10 : sizeof padding);
        six_value parts[] = {integer_value((int64_t)info.st_ino),
                             {.kind = SIX_BYTES, .bits = size, .data = padding}};
        six_value message = {.kind = SIX_LIST, .bits = 2, .data = parts};
        assert_true(six_channel_send(channel, &message, i % 3 ? -1 : ends[0]) >= 0);
        close(ends[0]);
        close(ends[1]);
    }
    RUN_UNTIL (received == 120)
        ;
    assert_ok(six_channel_end(channel));
    assert_ok(six_loop_run(loop));
}

static six_status echo(uintptr_t user, const six_value *args, size_t count) {
    return six_channel_send(channel, args, (int32_t)args[1].bits) < 0 ? SIX_ECALLBACK : SIX_OK;
}

int main(void) {
    six_loop_new(&loop);
    bool is_child = six_parent_channel(loop, &channel) == SIX_OK;
    six_on(channel, "message", echo, 0);
    six_status status = six_loop_run(loop);
    six_object_release(channel);
    six_object_release(loop);
    if (is_child) {
        return status < 0;
    }
    const struct CMUnitTest tests[] = {
        LOOP_TEST(random_values_come_back_whole_and_in_order),
        LOOP_TEST(values_that_cannot_travel_are_refused),
        LOOP_TEST(the_queue_is_bounded_and_drains),
        LOOP_TEST(messages_precede_the_exit_though_a_grandchild_holds_the_channel),
        LOOP_TEST(bytes_that_are_no_message_fail_the_channel),
        LOOP_TEST(descriptors_stay_with_their_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
