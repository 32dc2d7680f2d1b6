#include "report/hints.h"

#include <stdarg.h>

#include "base/text.h"
#include "procfs/file.h"

/* Python's own allocator serves requests of up to this size, from arenas that it maps. */
#define PYMALLOC_LARGEST_BLOCK 512

/* Less than this is what an interpreter maps to start up. */
#define LEAST_ARENA_BYTES (4 << 20)

/* With PYTHONMALLOC=malloc, the interpreter's small blocks are more than this share of the rest. */
#define SMALL_BLOCK_SHARE 0.05

#define FIRST_PYTHON_WITH_PERF 12

enum runtime {
    RUNTIME_NONE,
    RUNTIME_PYTHON,
    RUNTIME_NODE,
    RUNTIME_JVM,
};

struct runtime_file {
    enum runtime runtime;
    long python_minor; /* as in 3.12; or 0 */
};

/* What the stacks of one process show. */
struct evidence {
    enum runtime runtime;
    long python_minor;
    bool runs_bytecode;                /* a stack passes through CPython's or V8's interpreter */
    bool has_named, has_nameless;      /* frames in generated code */
    bool has_cut;                      /* a stack ends early there */
    double small_blocks, mapped_bytes; /* that CPython itself allocated, and mapped */
};

static struct runtime_file identify_file(const char *path)
{
    const char *name = basename(path),
               *stem = text_after(name, "lib") ? text_after(name, "lib") : name;
    const char *minor = text_after(stem, "python3.");
    if (minor)
        return (struct runtime_file){RUNTIME_PYTHON, strtol(minor, NULL, 10)};
    if (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0 || text_after(name, "libnode.so"))
        return (struct runtime_file){RUNTIME_NODE, 0};
    return (struct runtime_file){strcmp(name, "libjvm.so") == 0 ? RUNTIME_JVM : RUNTIME_NONE, 0};
}

/* In a stripped libnode, as Debian's is, the interpreter has no name, but the way into it has. */
static bool is_interpreter(const struct profile *profile, const struct profile_location *location)
{
    if (!location->line_count)
        return false;
    uint32_t function = location->lines[location->line_count - 1].function;
    const char *name = profile_string(profile, profile_function(profile, function)->name);
    return text_after(name, "_PyEval_EvalFrame") || text_after(name, "Builtins_InterpreterEntry") ||
           text_after(name, "v8::internal::Execution::Call");
}

/* `files` is indexed by mapping id. */
static void note_frames(const struct profile *profile, const struct runtime_file *files,
                        const struct profile_stack *stack, struct evidence *evidence)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct profile_location *location = profile_location(profile, stack->locations[i]);
        struct runtime_file file = files[location->mapping];
        if (file.runtime) {
            evidence->runtime = file.runtime;
            evidence->python_minor = file.python_minor;
            evidence->runs_bytecode |= is_interpreter(profile, location);
        } else if (!location->mapping && !location->is_synthetic) {
            evidence->has_named |= location->line_count > 0;
            evidence->has_nameless |= location->line_count == 0;
            evidence->has_cut |= stack->end == STACK_UNWIND_FAILED && i + 2 == stack->depth;
        }
    }
}

static void note_python_memory(const struct profile *profile, const struct profile_sample *sample,
                               struct evidence *evidence)
{
    if (sample->is_mapping)
        evidence->mapped_bytes += (double)profile_sample_value(profile, sample, RESIDENT_SPACE);
    else if (sample->block_size <= PYMALLOC_LARGEST_BLOCK)
        evidence->small_blocks += (double)profile_sample_value(profile, sample, ALLOC_SPACE);
}

/* Returns an array by process. */
static struct evidence *gather_evidence(const struct profile *profile)
{
    struct evidence *all = xzalloc(profile->processes.count, sizeof *all);
    struct runtime_file *files = xzalloc(profile->mappings.count + 1, sizeof *files);
    bool has_runtime = false;
    for (uint32_t id = 1; id <= profile->mappings.count; id++) {
        files[id] = identify_file(profile_string(profile, profile_mapping(profile, id)->file));
        has_runtime |= files[id].runtime != RUNTIME_NONE;
    }
    for (size_t i = 0; has_runtime && i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        note_frames(profile, files, &sample->stack, &all[sample->process]);
        uint32_t leaf = profile_location(profile, sample->stack.locations[0])->mapping;
        if (files[leaf].runtime == RUNTIME_PYTHON)
            note_python_memory(profile, sample, &all[sample->process]);
    }
    free(files);
    return all;
}

/* Without a hook on mappings, the arenas are among the growth that blocks do not explain. */
static bool hides_python_objects(const struct profile *profile,
                                 const struct profile_process *process,
                                 const struct evidence *evidence)
{
    double arenas = evidence->mapped_bytes;
    size_t in_use = profile_find_type(profile, INUSE_SPACE);
    if (profile_find_type(profile, RESIDENT_SPACE) == NO_TYPE && in_use != NO_TYPE &&
        process->info.growth.known)
        arenas = (double)process->info.growth.anonymous - process->totals[in_use].high;
    return arenas >= LEAST_ARENA_BYTES && evidence->small_blocks < SMALL_BLOCK_SHARE * arenas;
}

static void PRINTF_LIKE(2, 3) add_hint(struct profile *profile, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    VEC_PUSH(&profile->hints, profile_add_string(profile, text));
    free(text);
}

static bool hint_at_python(struct profile *profile, const struct profile_process *process,
                           const struct evidence *evidence)
{
    bool hides_objects = hides_python_objects(profile, process, evidence);
    bool lacks_names = evidence->python_minor >= FIRST_PYTHON_WITH_PERF &&
                       evidence->runs_bytecode && !evidence->has_named && !evidence->has_nameless;
    if (hides_objects)
        add_hint(
            profile,
            "Python keeps its small objects in arenas of its own. To see each where it is made, "
            "start Python with PYTHONMALLOC=malloc.");
    if (lacks_names)
        add_hint(profile, "To see Python's functions in the stacks, start it with -X perf, or with "
                          "PYTHONPERFSUPPORT=1.");
    return hides_objects || lacks_names;
}

static bool hint_at_node(struct profile *profile, const struct profile_process *process,
                         const struct evidence *evidence)
{
    const char *command = process->info.command;
    if (evidence->has_named || !(evidence->has_nameless || evidence->runs_bytecode) ||
        (strstr(command, "--perf-basic-prof") && strstr(command, "--interpreted-frames-native")))
        return false;
    add_hint(profile,
             "To see JavaScript's functions in the stacks, start node with --perf-basic-prof "
             "--interpreted-frames-native-stack.");
    return true;
}

static bool sets_jvm_flag(const char *variable, const char *flag)
{
    return (text_after(variable, "JAVA_TOOL_OPTIONS=") ||
            text_after(variable, "JDK_JAVA_OPTIONS=") || text_after(variable, "_JAVA_OPTIONS=")) &&
           strstr(variable, flag);
}

/* The environment of a process that has ended is gone, but a launched one inherited ours. */
static bool has_jvm_flag(const struct profile *profile, const struct process_info *info,
                         const char *flag)
{
    size_t size = 0;
    char *variables = !info->ending.known     ? procfs_read(&size, "/proc/%d/environ", info->pid)
                      : profile->run.launched ? procfs_read(&size, "/proc/self/environ")
                                              : NULL;
    bool found = strstr(info->command, flag) != NULL;
    for (size_t at = 0; variables && at < size; at += strlen(variables + at) + 1)
        found |= sets_jvm_flag(variables + at, flag);
    free(variables);
    return found;
}

/* Without frame pointers a stack may skip compiled methods and still look whole, so the samples do
 * not always tell. They alone decide if the options are in a file. */
static bool hint_at_jvm(struct profile *profile, const struct profile_process *process,
                        const struct evidence *evidence)
{
    const struct process_info *info = &process->info;
    bool lacks_callers =
        (strstr(info->command, " @") ? evidence->has_cut
                                     : evidence->has_named || evidence->has_nameless) &&
        !has_jvm_flag(profile, info, "-XX:+PreserveFramePointer");
    bool lacks_names = evidence->has_nameless && !evidence->has_named;
    if (lacks_callers)
        add_hint(profile, "To follow stacks through Java's methods, start the JVM with "
                          "-XX:+PreserveFramePointer.");
    if (lacks_names && info->ending.known)
        add_hint(profile, "To name Java's compiled methods, start the JVM (17 or later) with "
                          "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.");
    else if (lacks_names)
        add_hint(
            profile,
            "To name Java's compiled methods, run 'jcmd %d Compiler.perfmap' (JDK 17 or later) "
            "shortly before the profile ends.",
            info->pid);
    return lacks_callers || lacks_names;
}

static bool hint_at(struct profile *profile, const struct profile_process *process,
                    const struct evidence *evidence)
{
    switch (evidence->runtime) {
    case RUNTIME_PYTHON:
        return hint_at_python(profile, process, evidence);
    case RUNTIME_NODE:
        return hint_at_node(profile, process, evidence);
    case RUNTIME_JVM:
        return hint_at_jvm(profile, process, evidence);
    default:
        return false;
    }
}

/* Of several processes with one runtime, only the first that needs a hint gets it. */
void hints_find(struct profile *profile)
{
    profile->hints.count = 0;
    if (profile->run.is_inspection || profile->run.is_thread_dump)
        return;
    struct evidence *all = gather_evidence(profile);
    unsigned hinted = 0; /* a bit for each runtime */
    for (size_t i = 0; i < profile->processes.count; i++) {
        unsigned bit = 1U << all[i].runtime;
        if (!(hinted & bit) && hint_at(profile, &profile->processes.items[i], &all[i]))
            hinted |= bit;
    }
    free(all);
}
