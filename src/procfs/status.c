#include "procfs/status.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"
#include "procfs/file.h"

enum field_format {
    FIELD_TEXT,
    FIELD_LETTER,
    FIELD_PRESENCE,
    FIELD_LAST_PID,
    FIELD_IDS,
    FIELD_DECIMAL,
    FIELD_HEXADECIMAL,
    FIELD_KIBIBYTES,
};

#define FIELD(key, format, member)                                                                 \
    {                                                                                              \
        key, sizeof(key) - 1, format, offsetof(struct status, member)                              \
    }

static const struct field {
    const char *key;
    size_t key_length;
    enum field_format format;
    size_t offset;
} FIELDS[] = {
    FIELD("Name", FIELD_TEXT, name),
    FIELD("State", FIELD_LETTER, state),
    FIELD("Tgid", FIELD_LAST_PID, pid),
    FIELD("NStgid", FIELD_LAST_PID, namespace_pid),
    FIELD("NSpid", FIELD_LAST_PID, namespace_tid),
    FIELD("PPid", FIELD_LAST_PID, parent),
    FIELD("TracerPid", FIELD_LAST_PID, tracer),
    FIELD("Threads", FIELD_DECIMAL, threads),
    FIELD("voluntary_ctxt_switches", FIELD_DECIMAL, voluntary_switches),
    FIELD("CoreDumping", FIELD_DECIMAL, is_dumping_core),
    FIELD("Uid", FIELD_IDS, uid),
    FIELD("Gid", FIELD_IDS, gid),
    FIELD("CapPrm", FIELD_HEXADECIMAL, permitted_capabilities),
    FIELD("CapEff", FIELD_HEXADECIMAL, effective_capabilities),
    FIELD("CapBnd", FIELD_HEXADECIMAL, bounding_capabilities),
    FIELD("NoNewPrivs", FIELD_DECIMAL, no_new_privileges),
    FIELD("Seccomp", FIELD_DECIMAL, seccomp_mode),
    FIELD("Seccomp_filters", FIELD_DECIMAL, seccomp_filters),
    FIELD("SigPnd", FIELD_HEXADECIMAL, pending_signals),
    FIELD("SigBlk", FIELD_HEXADECIMAL, blocked_signals),
    FIELD("SigIgn", FIELD_HEXADECIMAL, ignored_signals),
    FIELD("SigCgt", FIELD_HEXADECIMAL, caught_signals),
    FIELD("VmSize", FIELD_PRESENCE, has_memory),
    FIELD("VmSize", FIELD_KIBIBYTES, size),
    FIELD("VmPeak", FIELD_KIBIBYTES, peak_size),
    FIELD("RssAnon", FIELD_KIBIBYTES, rss_anonymous),
    FIELD("RssFile", FIELD_KIBIBYTES, rss_file),
    FIELD("RssShmem", FIELD_KIBIBYTES, rss_shared),
    FIELD("VmSwap", FIELD_KIBIBYTES, swap),
    FIELD("VmLck", FIELD_KIBIBYTES, locked),
    FIELD("VmData", FIELD_KIBIBYTES, data),
};

static void parse_value(const struct field *field, const char *text, struct status *status)
{
    void *member = (char *)status + field->offset;
    switch (field->format) {
    case FIELD_TEXT:
        snprintf(member, sizeof status->name, "%.*s", (int)strcspn(text, "\n"), text);
        break;
    case FIELD_LETTER:
        *(char *)member = *text;
        break;
    case FIELD_PRESENCE:
        *(bool *)member = true;
        break;
    case FIELD_LAST_PID: /* NStgid lists one for each namespace, the innermost last */
        for (uint64_t pid; number_take(&text, 10, &pid);)
            *(pid_t *)member = (pid_t)pid;
        break;
    case FIELD_IDS:
        for (int kind = 0; kind < ID_KINDS; kind++)
            number_take(&text, 10, (uint64_t *)member + kind);
        break;
    case FIELD_DECIMAL:
        *(uint64_t *)member = number_at(text, 10);
        break;
    case FIELD_HEXADECIMAL:
        *(uint64_t *)member = number_at(text, 16);
        break;
    case FIELD_KIBIBYTES:
        *(uint64_t *)member = 1024 * number_at(text, 10);
        break;
    }
}

struct status status_parse(const char *text)
{
    struct status status = {0};
    for (const char *line = text; *line; line += *line == '\n') {
        size_t length = strcspn(line, ":\n");
        for (const struct field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
            if (field->key_length == length && line[length] == ':' &&
                memcmp(line, field->key, length) == 0) {
                const char *value = line + length + 1;
                parse_value(field, value + strspn(value, " \t"), &status);
            }
        }
        line = strchrnul(line, '\n');
    }
    return status;
}

struct status status_read_in(const char *directory_format, ...)
{
    char directory[PATH_MAX];
    va_list args;
    va_start(args, directory_format);
    vsnprintf(directory, sizeof directory, directory_format, args);
    va_end(args);

    char *text = procfs_read(NULL, "%s/status", directory);
    struct status status = text ? status_parse(text) : (struct status){.error = errno};
    free(text);
    return status;
}

struct status status_read(pid_t tid)
{
    return status_read_in("/proc/%d", tid);
}

/* The first process of a pid namespace ignores what it does not catch, but for two signals from
 * outside. For its faults, see ptrace/init_faults.h. */
bool status_ignores(const struct status *status, int signal)
{
    uint64_t by_default =
        status->namespace_pid == 1
            ? ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
            : SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    return (status->ignored_signals | (by_default & ~status->caught_signals)) & SIGNAL_BIT(signal);
}

bool status_dies_of(const struct status *status, int signal)
{
    const uint64_t stopping =
        SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);
    return !status->error && !status_ignores(status, signal) &&
           !((status->caught_signals | stopping) & SIGNAL_BIT(signal));
}
