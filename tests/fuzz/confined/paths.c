/* Keeping files and sockets inside the scratch folder, in which nothing makes a link. */
#include "confined/confined.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/un.h>

static bool is_inside(const char *path) {
    if (!is_in_input) {
        return true;
    }
    size_t size = strlen(scratch_folder());
    bool inside = strncmp(path, scratch_folder(), size) == 0 &&
                  (!path[size] || path[size] == '/') && !strstr(path + size, "..");
    errno = inside ? errno : EACCES;
    return inside;
}

static bool is_socket_inside(const struct sockaddr *address, socklen_t size) {
    struct sockaddr_un local = {0};
    memcpy(&local, address, size < sizeof local ? size : sizeof local - 1);
    errno = EACCES;
    return local.sun_family == AF_UNIX && is_inside(local.sun_path);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __real_open(const char *path, int flags, ...);
int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool is_own_command = strcmp(path, "/proc/self/cmdline") == 0;
    return is_own_command || is_inside(path) ? __real_open(path, flags, mode) : -1;
}

DIR *__real_opendir(const char *path);
DIR *__wrap_opendir(const char *path) { return is_inside(path) ? __real_opendir(path) : NULL; }

int __real_mkostemp(char *path, int flags);
int __wrap_mkostemp(char *path, int flags) {
    return is_inside(path) ? __real_mkostemp(path, flags) : -1;
}

int __real_mkdir(const char *path, mode_t mode);
int __wrap_mkdir(const char *path, mode_t mode) {
    return is_inside(path) ? __real_mkdir(path, mode) : -1;
}

int __real_unlink(const char *path);
int __wrap_unlink(const char *path) { return is_inside(path) ? __real_unlink(path) : -1; }

int __real_rename(const char *from, const char *to);
int __wrap_rename(const char *from, const char *to) {
    if (!is_inside(from) || !is_inside(to)) {
        return -1;
    }
    /* Some file systems wait for the disk when a file is replaced. */
    __real_unlink(to);
    return __real_rename(from, to);
}

six_status __wrap_six_fs_watch(six_loop *owner, const char *path, bool recursive, six_watch **out) {
    return SIX_EACCES;
}

int __real_bind(int fd, const struct sockaddr *address, socklen_t size);
int __wrap_bind(int fd, const struct sockaddr *address, socklen_t size) {
    struct sockaddr_in any_port = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bool is_any_port = size == sizeof any_port && memcmp(address, &any_port, size) == 0;
    return is_any_port || is_socket_inside(address, size) ? __real_bind(fd, address, size) : -1;
}

int __real_connect(int fd, const struct sockaddr *address, socklen_t size);
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size) {
    return is_socket_inside(address, size) ? __real_connect(fd, address, size) : -1;
}

/* No name server is asked. */
int __real_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **out);
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **out) {
    struct addrinfo numeric = *hints;
    numeric.ai_flags |= AI_NUMERICHOST;
    return __real_getaddrinfo(host, service, &numeric, out);
}
/* NOLINTEND(bugprone-reserved-identifier) */
