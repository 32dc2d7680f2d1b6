#include "procfs/privileges.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "procfs/status.h"

bool privileges_were_withheld(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    struct stat file;
    if (stat(path, &file) < 0)
        return false;
    bool has_capabilities = getxattr(path, "security.capability", NULL, 0) > 0;
    struct statvfs mount;
    if (!(has_capabilities || file.st_mode & (S_ISUID | S_ISGID)) || statvfs(path, &mount) < 0 ||
        mount.f_flag & ST_NOSUID)
        return false;
    struct status status = status_read(pid);
    return !status.error && !status.no_new_privileges &&
           ((file.st_mode & S_ISUID && status.uid[ID_EFFECTIVE] != file.st_uid) ||
            (file.st_mode & S_ISGID && status.gid[ID_EFFECTIVE] != file.st_gid) ||
            (has_capabilities && !status.permitted_capabilities));
}
