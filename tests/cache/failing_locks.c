/* Preloaded, it makes every lock on a file fail, as on NFS without a lock server. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

typedef int Fcntl(int, int, ...);

int fcntl64(int descriptor, int command, ...) {
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW) {
        errno = ENOLCK;
        return -1;
    }
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    Fcntl *real = (Fcntl *)dlsym(RTLD_NEXT, "fcntl64");
    return real(descriptor, command, argument);
}

/* An SQLite that was built for an older C library calls it by this name. */
int fcntl(int descriptor, int command, ...) __attribute__((alias("fcntl64")));
