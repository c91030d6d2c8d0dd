/* The rules of Node's EventEmitter. */
#include "support/scene.h"

static six_emitter *emitter;

static void begin(void) { assert_ok(six_emitter_new(&emitter)); }

static void add(const char *name, uint32_t flags, six_callback callback, const char *word) {
    assert_int_equal(six_emitter_add(emitter, name, flags, callback, WORD(word), NULL, NULL),
                     SIX_OK);
}

static int32_t emit(const char *name) { return six_emit(emitter, name, NULL, 0); }

static void end(const char *expected) {
    assert_trace(expected);
    six_object_release(emitter);
}

static const char b[] = "b";

static void listeners_run_in_order_and_emit_says_whether_there_were_any(void **state) {
    begin();
    assert_int_equal(emit("x"), 0);
    add("x", 0, note_call, "a");
    add("x", SIX_ONCE, note_call, "once");
    add("x", SIX_PREPEND, note_call, "front");
    add("x", SIX_PREPEND | SIX_ONCE, note_call, "very-front");
    assert_int_equal(emit("x"), 1);
    assert_int_equal(emit("x"), 1);
    assert_int_equal(emit("xy"), 0);
    end("very-front front a once front a");
}

static void off_removes_only_the_last_match(void **state) {
    begin();
    add("x", 0, note_call, b);
    add("x", 0, note_call, "a");
    add("x", SIX_ONCE, note_call, b);
    assert_int_equal(six_off(emitter, "x", note_call, WORD(b)), 1);
    assert_int_equal(six_off(emitter, "x", note_and_fail, WORD(b)), 0);
    assert_int_equal(six_off(emitter, "y", note_call, WORD(b)), 0);
    emit("x");
    end("b a");
}

static six_status swap_listeners(uintptr_t user, const six_value *args, size_t count) {
    six_off(emitter, "x", note_call, WORD(b));
    add("x", 0, note_call, "new");
    return SIX_OK;
}

static void an_emit_calls_the_listeners_that_it_began_with(void **state) {
    begin();
    add("x", SIX_ONCE, swap_listeners, NULL);
    assert_ok(six_emitter_add(emitter, "x", 0, note_call, WORD(b), note_release, NULL));
    emit("x");
    emit("x");
    end("b ~b new");
}

static six_status emit_again(uintptr_t user, const six_value *args, size_t count) {
    int32_t result = emit("x");
    return result < 0 ? result : SIX_OK;
}

static void once_is_once_even_in_a_nested_emit(void **state) {
    begin();
    add("x", SIX_ONCE, emit_again, NULL);
    add("x", SIX_ONCE, note_call, "once");
    emit("x");
    end("once");
}

static void endless_nesting_is_stopped(void **state) {
    begin();
    add("x", 0, emit_again, NULL);
    assert_status(emit("x"), SIX_ELIMIT);
    end("");
}

static six_status note_change(uintptr_t sign, const six_value *args, size_t count) {
    char name[32] = "";
    memcpy(name, args[0].data, args[0].bits);
    note("%s%s=%s/%d", (const char *)sign, name, (const char *)args[1].bits,
         six_emitter_count(emitter, name));
    return SIX_OK;
}

static void new_listener_comes_before_the_change_and_remove_listener_after(void **state) {
    begin();
    add("removeListener", 0, note_change, "-");
    add("newListener", 0, note_change, "+");
    add("x", SIX_ONCE, note_call, "a");
    emit("x");
    end("+x=a/0 -x=a/0 a");
}

static void remove_all_goes_last_first_and_leaves_remove_listener_to_the_end(void **state) {
    begin();
    add("removeListener", 0, note_change, "-");
    add("removeListener", 0, note_call, "!");
    add("x", 0, note_call, "a");
    add("x", 0, note_call, "b");
    add("y", 0, note_call, "c");
    assert_ok(six_emitter_remove_all(emitter, NULL));
    assert_int_equal(six_emitter_count(emitter, "removeListener"), 0);
    end("-x=b/1 ! -x=a/0 ! -y=c/0 ! -removeListener=!/1");
}

static void an_error_needs_a_listener_and_a_monitor_is_none(void **state) {
    begin();
    assert_status(emit("error"), SIX_EUNHANDLED);
    add("errorMonitor", 0, note_call, "seen");
    assert_status(emit("error"), SIX_EUNHANDLED);
    add("error", 0, note_call, "handled");
    assert_int_equal(emit("error"), 1);
    assert_int_equal(emit("error"), 1);
    end("seen seen handled seen handled");
}

static void a_failure_stops_the_emit(void **state) {
    begin();
    add("x", 0, note_and_fail, "a");
    assert_status(emit("x"), SIX_ECALLBACK);
    assert_status(emit("x"), SIX_ECALLBACK);
    add("x", 0, note_call, "b");
    assert_status(emit("x"), SIX_ECALLBACK);
    add("newListener", 0, note_and_fail, "veto");
    assert_status(six_emitter_add(emitter, "y", 0, note_call, WORD("c"), note_release, NULL),
                  SIX_ECALLBACK);
    assert_int_equal(emit("y"), 0);
    end("a a a veto");
}

static void passing_the_limit_is_said_once_per_event(void **state) {
    begin();
    assert_int_equal(six_emitter_max_listeners(emitter), 10);
    for (int i = 1; i <= 13; i++) {
        assert_int_equal(six_on(emitter, "x", note_call, 0), i == 11 ? SIX_MANY : SIX_OK);
    }
    assert_ok(six_emitter_set_max_listeners(emitter, 1));
    assert_int_equal(six_on(emitter, "y", note_call, 0), SIX_OK);
    assert_int_equal(six_on(emitter, "y", note_call, 0), SIX_MANY);
    assert_ok(six_emitter_set_max_listeners(emitter, 0));
    for (int i = 0; i < 20; i++) {
        add("z", 0, note_call, NULL);
    }
    assert_status(six_emitter_set_max_listeners(emitter, -1), SIX_ERANGE);
    end("");
}

static six_status note_values(uintptr_t user, const six_value *args, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (args[i].kind == SIX_TEXT) {
            note("%.*s", (int)args[i].bits, (const char *)args[i].data);
        } else if (args[i].kind != SIX_ID) {
            note("%s", args[i].kind == SIX_HOST ? (const char *)args[i].bits
                       : args[i].bits           ? "yes"
                                                : "no");
        }
    }
    return SIX_OK;
}

static void names_and_listeners_can_be_listed(void **state) {
    begin();
    add("first", 0, note_call, b);
    add("second", 0, note_call, "c");
    add("second", SIX_PREPEND | SIX_ONCE, note_call, "d");
    add("gone", SIX_ONCE, note_values, NULL);
    emit("gone");
    six_off(emitter, "first", note_call, WORD(b));
    add("first", 0, note_call, b);
    assert_ok(six_emitter_names(emitter, note_values, 0));
    assert_ok(six_emitter_listeners(emitter, "second", note_values, 0));
    end("second first d yes c no");
}

static void an_interned_name_outlasts_its_listeners_and_carries_arguments(void **state) {
    uint32_t event;
    const six_value args[] = {{.kind = SIX_HOST, .bits = WORD("host")}, {.kind = SIX_BOOL}};
    begin();
    assert_ok(six_emitter_intern(emitter, "x", &event));
    for (int round = 0; round < 2; round++) {
        assert_int_equal(six_emit_interned(emitter, event, args, 2), 0);
        add("x", SIX_ONCE, note_values, NULL);
        assert_int_equal(six_emit_interned(emitter, event, args, 2), 1);
    }
    end("host no host no");
}

static int calls_before_leaving;

static six_status leave(uintptr_t how, const six_value *args, size_t count) {
    if (calls_before_leaving-- == 0) {
        if (strcmp((const char *)how, "remove") == 0) {
            assert_ok(six_emitter_remove_all(emitter, "x"));
        } else if (strcmp((const char *)how, "close") == 0) {
            assert_ok(six_object_close(emitter));
            assert_status(emit("x"), SIX_ECLOSED);
        } else {
            six_object_release(emitter);
            emitter = NULL;
        }
        note("%s", (const char *)how);
    }
    return SIX_OK;
}

/* The first emit of an event takes one path, and later ones another. */
static void a_listener_that_ends_itself_is_released_after_it_returns(void **state) {
    const char *ways[] = {"remove", "close", "release"};
    for (int i = 0; i < 6; i++) {
        begin();
        calls_before_leaving = i % 2;
        assert_ok(six_emitter_add(emitter, "x", 0, leave, WORD(ways[i / 2]), note_release, NULL));
        while (calls_before_leaving >= 0) {
            assert_int_equal(emit("x"), 1);
        }
        six_object_release(emitter);
    }
    assert_trace("remove ~remove remove ~remove close ~close close ~close release ~release release "
                 "~release");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(listeners_run_in_order_and_emit_says_whether_there_were_any),
        LOOP_TEST(off_removes_only_the_last_match),
        LOOP_TEST(an_emit_calls_the_listeners_that_it_began_with),
        LOOP_TEST(once_is_once_even_in_a_nested_emit),
        LOOP_TEST(endless_nesting_is_stopped),
        LOOP_TEST(new_listener_comes_before_the_change_and_remove_listener_after),
        LOOP_TEST(remove_all_goes_last_first_and_leaves_remove_listener_to_the_end),
        LOOP_TEST(an_error_needs_a_listener_and_a_monitor_is_none),
        LOOP_TEST(a_failure_stops_the_emit),
        LOOP_TEST(passing_the_limit_is_said_once_per_event),
        LOOP_TEST(names_and_listeners_can_be_listed),
        LOOP_TEST(an_interned_name_outlasts_its_listeners_and_carries_arguments),
        LOOP_TEST(a_listener_that_ends_itself_is_released_after_it_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
