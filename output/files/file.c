#include "output/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

#define MAX_LINKS 40
#define WAIT_FOR_READER (5 * SECOND)
#define OPEN_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* The file that an output path refers to, and how to write it. */
struct resolved_path {
    struct stat status; /* all zeros if nothing is there yet */
    char *rename_to;    /* the path with final symlinks followed; NULL to write in place */
};

static bool is_stdout(const char *path)
{
    return strcmp(path, FILE_STDOUT) == 0;
}

static char *path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    int directory_length = slash && name[0] != '/' ? (int)(slash + 1 - path) : 0;
    return xformat("%.*s%s", directory_length, path, name);
}

static bool is_in_procfs(const char *path)
{
    struct statfs filesystem;
    char *directory = path_beside(path, ".");
    bool found = statfs(directory, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
    free(directory);
    return found;
}

/* Unlike realpath(), follows a link to a file that does not exist yet. Returns NULL for a link in
 * /proc, such as /dev/fd/3: the holder of that descriptor would not see a replacement file. */
static char *follow_links(const char *path)
{
    char *current = xstring(path);
    for (int links = 0; current && links < MAX_LINKS; links++) {
        char target[PATH_MAX + 1] = "";
        if (readlink(current, target, PATH_MAX) < 0)
            break;
        char *next = is_in_procfs(current) ? NULL : path_beside(current, target);
        free(current);
        current = next;
    }
    return current;
}

/* stat() runs before we follow links ourselves, so that fs.protected_symlinks still rejects another
 * user's link in /tmp. */
static int resolve_path(const char *path, struct resolved_path *resolved)
{
    *resolved = (struct resolved_path){0};
    bool exists = stat(path, &resolved->status) == 0;
    if (!exists && errno != ENOENT)
        return -errno;
    if (S_ISDIR(resolved->status.st_mode))
        return -EISDIR;
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0)
        return -errno;
    if (!exists || S_ISREG(resolved->status.st_mode))
        resolved->rename_to = follow_links(path);
    return 0;
}

/* Creates a temporary file in the directory of `path`. mkstemp() is not used because its mode
 * ignores the umask. The caller frees `*temporary`, even on failure. */
static int create_beside(const char *path, char **temporary)
{
    char name[64];
    uint64_t unique = hash_mix(clock_now()) ^ (uint64_t)getpid();
    snprintf(name, sizeof name, ".cmemprof-%016" PRIx64 ".tmp", unique);
    *temporary = path_beside(path, name);
    int fd = open(*temporary, OPEN_FLAGS | O_CREAT | O_EXCL, 0666);
    return fd < 0 ? -errno : fd;
}

static int explain(const char *path, int result, struct failure *why)
{
    if (result >= 0)
        return 0;
    return fail(why, -result, "cannot write %s: %s", is_stdout(path) ? "to stdout" : path,
                result == -ETIMEDOUT ? "nothing took the data in time" : strerror(-result));
}

static int check_stdout(void)
{
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    /* An inherited descriptor is never close-on-exec. If stdout is, it was closed at startup and is
     * now the /dev/null of descriptors_fill_standard(). */
    bool inherited = fcntl(STDOUT_FILENO, F_GETFD) == 0;
    return inherited && (flags & O_ACCMODE) != O_RDONLY ? 0 : -EBADF;
}

static int check_path(const char *path)
{
    struct resolved_path resolved;
    int result = resolve_path(path, &resolved);
    /* Opening and closing a FIFO would give its reader an end of file. */
    if (result < 0 || S_ISFIFO(resolved.status.st_mode))
        return result;

    char *temporary = NULL;
    int fd =
        resolved.rename_to ? create_beside(resolved.rename_to, &temporary) : open(path, OPEN_FLAGS);
    if (fd < 0)
        result = resolved.rename_to ? fd : -errno;
    else
        close(fd);
    if (fd >= 0 && temporary)
        unlink(temporary);
    free(temporary);
    free(resolved.rename_to);
    return result;
}

int file_check(const char *path, struct failure *why)
{
    return explain(path, is_stdout(path) ? check_stdout() : check_path(path), why);
}

bool file_is_terminal(const char *path)
{
    if (is_stdout(path))
        return isatty(STDOUT_FILENO);
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISCHR(status.st_mode) ? open(path, OPEN_FLAGS) : -1;
    if (fd < 0)
        return false;
    bool terminal = isatty(fd);
    close(fd);
    return terminal;
}

bool file_is_replaceable(const char *path)
{
    struct stat status;
    return !is_stdout(path) && (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

bool file_is_regular(const char *path)
{
    struct resolved_path resolved;
    if (is_stdout(path) || resolve_path(path, &resolved) < 0)
        return false;
    bool regular = resolved.rename_to && S_ISREG(resolved.status.st_mode);
    free(resolved.rename_to);
    return regular;
}

static int write_all(int fd, const struct buffer *contents)
{
    for (size_t done = 0; done < contents->count;) {
        ssize_t written = write(fd, contents->items + done, contents->count - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0)
            return -ENOSPC;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

/* Some file systems report a full disk only at fsync() or close(). */
static int write_and_close(int fd, const struct buffer *contents)
{
    int result = write_all(fd, contents);
    if (result == 0 && fsync(fd) < 0 && errno != EINVAL && errno != EROFS)
        result = -errno;
    if (close(fd) < 0 && result == 0)
        result = -errno;
    return result;
}

/* A blocking open() would wait for ever on a FIFO whose reader has gone. */
static int write_in_place(const char *path, const struct resolved_path *resolved,
                          const struct buffer *contents)
{
    uint64_t deadline = clock_now() + WAIT_FOR_READER;
    int fd;
    while ((fd = open(path, OPEN_FLAGS | O_TRUNC)) < 0) {
        if (errno != ENXIO || !S_ISFIFO(resolved->status.st_mode))
            return -errno;
        if (clock_now() > deadline)
            return -ETIMEDOUT;
        poll(NULL, 0, 10);
    }
    return write_and_close(fd, contents);
}

/* Best effort: a profile with another owner or mode is better than none. */
static bool copy_permissions(int fd, const struct stat *old)
{
    bool same_mode = fchmod(fd, old->st_mode & ACCESSPERMS) == 0;
    return fchown(fd, old->st_uid, old->st_gid) == 0 && same_mode;
}

static int replace(const struct resolved_path *resolved, const struct buffer *contents)
{
    char *temporary;
    int fd = create_beside(resolved->rename_to, &temporary), result = fd;
    if (fd >= 0) {
        if (S_ISREG(resolved->status.st_mode))
            copy_permissions(fd, &resolved->status);
        result = write_and_close(fd, contents);
        if (result == 0 && rename(temporary, resolved->rename_to) < 0)
            result = -errno;
        if (result < 0)
            unlink(temporary);
    }
    free(temporary);
    return result;
}

static int write_path(const char *path, const struct buffer *contents)
{
    struct resolved_path resolved;
    int result = resolve_path(path, &resolved);
    if (result < 0)
        return result;
    if (resolved.rename_to)
        result = replace(&resolved, contents);
    /* A file that is mounted into a container cannot be renamed over. */
    if (!resolved.rename_to || result == -EBUSY)
        result = write_in_place(path, &resolved, contents);
    free(resolved.rename_to);
    return result;
}

int file_write(const char *path, const struct buffer *contents, struct failure *why)
{
    int result = is_stdout(path) ? write_all(STDOUT_FILENO, contents) : write_path(path, contents);
    return explain(path, result, why);
}

char *file_rescue(const char *stem, const char *extension, const struct buffer *contents)
{
    const char *directories[] = {secure_getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm", "."};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        if (!directories[i] || !*directories[i])
            continue;
        char *path = xformat("%s/%s.XXXXXX.%s", directories[i], stem, extension);
        int fd = mkostemps(path, (int)strlen(extension) + 1, O_CLOEXEC);
        if (fd >= 0 && write_and_close(fd, contents) == 0)
            return path;
        if (fd >= 0)
            unlink(path);
        free(path);
    }
    return NULL;
}
