/* Running out of memory in files, crypto, compression and DNS. */
#include "starving/starving.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOB DONE, NULL
#define TEXT(literal) literal, sizeof(literal) - 1

static void whole_files(void) {
    const char *path = scratch_path("whole");
    AWAIT(six_fs_write_file(loop, path, sample, 10, false, SIX_WRITE_TRUNCATE, 0600, JOB));
    AWAIT(six_fs_write_file(loop, path, sample, SAMPLE_SIZE, true, SIX_WRITE_ATOMIC, 0600, JOB));
    AWAIT(six_fs_copy(loop, path, scratch_path("copy"), SIX_WRITE_ATOMIC, JOB));
    AWAIT(six_fs_read_file(loop, scratch_path("copy"), UINT64_MAX, JOB));
    MAKE(six_buffer, bytes, six_fs_read_file_sync(path, UINT64_MAX, out, held()));
    note_bytes(six_buffer_data(bytes), six_buffer_size(bytes));
}

static void folders(void) {
    AWAIT(six_fs_mkdir(loop, scratch_path("tree/a/b"), 0700, true, JOB));
    write_file(scratch_path("tree/a/file"), "", 0);
    AWAIT(six_fs_rename(loop, scratch_path("tree/a/file"), scratch_path("tree/a/moved"), JOB));
    AWAIT(six_fs_stat(loop, scratch_path("tree/a/moved"), true, JOB));
    AWAIT(six_fs_readdir(loop, scratch_path("tree/a"), JOB));
    AWAIT(six_fs_remove(loop, scratch_path("tree"), true, JOB));
    note("%d", access(scratch_path("tree"), F_OK));
}

static void open_file(void) {
    uint32_t flags = SIX_OPEN_READ | SIX_OPEN_WRITE | SIX_OPEN_CREATE | SIX_OPEN_TRUNCATE;
    AWAIT(six_fs_open(loop, scratch_path("open"), flags, 0600, JOB));
    AWAIT(six_file_write(last_object, sample, 1000, false, -1, JOB));
    AWAIT(six_file_truncate(last_object, 500, JOB));
    AWAIT(six_file_read(last_object, 1000, 0, JOB));
    AWAIT(six_file_stat(last_object, JOB));
    AWAIT(six_file_close(last_object, JOB));
}

static void file_streams(void) {
    write_file(scratch_path("source"), sample, SAMPLE_SIZE);
    MAKE(six_stream, from, six_fs_read_stream(loop, scratch_path("source"), 0, UINT64_MAX, out));
    MAKE(six_stream, to,
         six_fs_write_stream(loop, scratch_path("to"), SIX_WRITE_ATOMIC, 0600, out));
    AWAIT(six_pipe_new(from, to, 0, DONE, NULL));
    AWAIT(six_fs_read_file(loop, scratch_path("to"), UINT64_MAX, JOB));
}

static six_status set_flag(uintptr_t flag, const six_value *args, size_t count) {
    /* An overflow tells that changes are lost. */
    if (count && args->bits == SIX_CHANGE_OVERFLOW) {
        note_failure();
    }
    *(bool *)flag |= !count || contains((six_slice){args[1].data, args[1].bits}, "new/file");
    return SIX_OK;
}

static void watch(void) {
    static bool ready, changed;
    ready = changed = false;
    unlink(scratch_path("watched/old/new/file"));
    rmdir(scratch_path("watched/old/new"));
    mkdir(scratch_path("watched"), 0700);
    mkdir(scratch_path("watched/old"), 0700);
    MAKE(six_watch, watcher, six_fs_watch(loop, scratch_path("watched"), true, out));
    TRY(follow(watcher) ? six_on(watcher, "ready", set_flag, (uintptr_t)&ready) : SIX_ENOMEM);
    TRY(six_on(watcher, "change", set_flag, (uintptr_t)&changed));
    RUN_UNTIL (ready || has_failed())
        ;
    check_ok(mkdir(scratch_path("watched/old/new"), 0700));
    write_file(scratch_path("watched/old/new/file"), "", 0);
    RUN_UNTIL (changed || has_failed())
        ;
}

static void crypto(void) {
    AWAIT(six_crypto_hash(loop, "sha256", sample, SAMPLE_SIZE, false, JOB));
    AWAIT(six_crypto_hmac(loop, "sha256", TEXT("key"), sample, 100, false, JOB));
    AWAIT(six_crypto_pbkdf2(loop, "sha256", TEXT("word"), TEXT("salt"), 2, 64, JOB));
    AWAIT(six_crypto_scrypt(loop, TEXT("word"), TEXT("salt"), 2, 1, 1, 1 << 20, 64, JOB));
    AWAIT(six_crypto_hkdf(loop, "sha256", TEXT("key"), TEXT("salt"), TEXT("info"), 64, JOB));
    AWAIT(six_crypto_random_bytes(loop, 64, JOB));
    AWAIT(six_crypto_encrypt(loop, "aes-128-gcm", sample, 16, sample, 12, TEXT("more"), sample, 100,
                             false, JOB));
    AWAIT(six_crypto_decrypt(loop, "aes-128-gcm", sample, 16, sample, 12, TEXT("more"),
                             last_bytes.data, last_bytes.size, false, JOB));
    MAKE(six_hash, hash, six_hmac_new("sha256", TEXT("key"), out));
    TRY(six_hash_update(hash, sample, 100));
    MAKE(six_buffer, digest, six_hash_digest(hash, out));
    note("%zu", six_buffer_size(digest));
}

static void first_crypto(void) { AWAIT(six_crypto_hash(loop, "sha256", TEXT("text"), false, JOB)); }

static void zlib_whole(void) {
    AWAIT(six_zlib_compress(loop, SIX_ZLIB_GZIP, 1, sample, SAMPLE_SIZE, false, JOB));
    AWAIT(six_zlib_decompress(loop, SIX_ZLIB_GZIP, UINT64_MAX, last_bytes.data, last_bytes.size,
                              false, JOB));
}

static void zlib_streams(void) {
    MAKE(six_stream, packer, six_zlib_compress_stream(loop, SIX_ZLIB_DEFLATE, 1, out));
    MAKE(six_stream, unpacker, six_zlib_decompress_stream(loop, SIX_ZLIB_DEFLATE, UINT64_MAX, out));
    const bool *closed = follow_reading(unpacker);
    TRY(closed && follow(packer) ? six_stream_write(packer, sample, 100) : SIX_ENOMEM);
    TRY(six_zlib_flush(packer));
    TRY(six_stream_write(packer, sample + 100, SAMPLE_SIZE - 100));
    TRY(six_stream_end(packer));
    AWAIT(six_pipe_new(packer, unpacker, 0, DONE, NULL));
    RUN_UNTIL (*closed)
        ;
}

/* The name server, which answers each query with one MX record. */
static int name_server;

static six_status answer(uintptr_t user, const six_value *args, size_t count) {
    static const uint8_t record[] = {0xc0, 12, 0, SIX_DNS_MX, 0, 1, 0,   0,    0,
                                     60,   0,  6, 0,          5, 1, 'm', 0xc0, 12};
    uint8_t message[512];
    struct sockaddr from;
    socklen_t from_size = sizeof from;
    ssize_t size = recvfrom(name_server, message, 256, MSG_DONTWAIT, &from, &from_size);
    if (size > 0) {
        message[2] |= 0x80;
        message[7] = 1;
        memcpy(message + size, record, sizeof record);
    }
    /* c-ares drops an answer that it has no memory for, and asks again only after seconds. */
    for (int i = 0; size > 0 && i < 10; i++) {
        sendto(name_server, message, (size_t)size + sizeof record, 0, &from, from_size);
    }
    return SIX_OK;
}

static void ask_name_server(int port) {
    char servers[32];
    (void)snprintf(servers, sizeof servers, "127.0.0.1:%d", port);
    MAKE(six_watcher, watcher, six_watcher_new(loop, name_server, SIX_READABLE, out));
    TRY(six_on(watcher, "readable", answer, 0));
    MAKE(six_resolver, resolver, six_resolver_new(loop, out));
    TRY(six_resolver_set_servers(resolver, servers));
    AWAIT(six_dns_resolve(loop, resolver, "a.test", SIX_DNS_MX, JOB));
}

static void dns(void) {
    AWAIT(six_dns_lookup(loop, "127.0.0.1", 4, JOB));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    name_server = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    check(name_server >= 0 && bind(name_server, (struct sockaddr *)&address, sizeof address) == 0);
    check_ok(getsockname(name_server, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    ask_name_server(ntohs(address.sin_port));
    close(name_server);
}

const scenario scenarios[] = {
    SCENARIO(whole_files, "sample:150000 sample:150000"),
    SCENARIO(folders, "b moved -1"),
    SCENARIO(open_file, "sample:500"),
    SCENARIO(file_streams, "sample:150000"),
    SCENARIO(watch, ""),
    {"first_crypto", first_crypto, "bytes", .is_first = true},
    {"crypto", crypto, "bytes bytes bytes bytes bytes bytes bytes sample:100 32", .sample = 1000},
    SCENARIO(zlib_whole, "bytes sample:150000"),
    SCENARIO(zlib_streams, "sample:150000"),
    SCENARIO(dns, "127.0.0.1 m.a.test"),
    {0}};
