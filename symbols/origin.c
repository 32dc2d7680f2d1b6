#include "symbols/origin.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

static int open_root(struct origin *origin)
{
    pthread_mutex_lock(&origin->lock);
    int root = fcntl(origin->root, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&origin->lock);
    if (root >= 0)
        return root;

    struct stat status;
    root = open(origin->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0 || (fstat(root, &status) == 0 && status.st_dev == origin->device &&
                     status.st_ino == origin->inode))
        return root;
    close(root);
    return -1;
}

int origin_open_file(struct origin *origin, const char *path)
{
    if (origin->is_ours)
        return files_open_regular(OUR_ROOT, path);
    int root = open_root(origin);
    if (root < 0)
        return -1;
    int fd = files_open_regular(root, path);
    close(root);
    return fd;
}

void origin_close(struct origin *origin)
{
    pthread_mutex_lock(&origin->lock);
    int root = origin->root;
    origin->root = -1;
    pthread_mutex_unlock(&origin->lock);
    if (root >= 0)
        close(root);
}

bool origin_is_closed(struct origin *origin)
{
    pthread_mutex_lock(&origin->lock);
    bool is_closed = origin->root < 0;
    pthread_mutex_unlock(&origin->lock);
    return is_closed;
}
