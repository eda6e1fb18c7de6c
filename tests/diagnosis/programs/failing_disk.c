/* Preloaded. A write to a file under FAILING_FOLDER stores half of its bytes. Then the disk is
 * full; or, with KILLS set, the process is killed. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void *data, size_t size) {
    char link[64], path[4096] = "";
    const char *folder = getenv("FAILING_FOLDER");
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (!folder || readlink(link, path, sizeof path - 1) < 0 || strstr(path, folder) != path)
        return syscall(SYS_write, file, data, size);
    syscall(SYS_write, file, data, size / 2);
    if (getenv("KILLS")) kill(getpid(), SIGKILL);
    errno = ENOSPC;
    return -1;
}
