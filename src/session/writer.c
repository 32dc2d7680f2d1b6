#include "session/writer.h"

#include <pthread.h>

#include "base/log.h"

struct writer {
    struct reporter *reporter;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool started, closing;
    struct run *jobs[OCCASION_COUNT];
};

struct writer *writer_create(struct reporter *reporter)
{
    struct writer writer = {reporter, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                            .started = false};
    return xcopy(&writer, sizeof writer);
}

/* NULL when it is time to stop. */
static struct run *take_job(struct writer *writer, enum occasion *occasion)
{
    struct run *run = NULL;
    pthread_mutex_lock(&writer->lock);
    for (;;) {
        for (enum occasion each = 0; each < OCCASION_COUNT && !run; each++) {
            run = writer->jobs[each];
            writer->jobs[each] = NULL;
            *occasion = each;
        }
        if (run || writer->closing)
            break;
        pthread_cond_wait(&writer->changed, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    return run;
}

static void *work(void *context)
{
    struct writer *writer = context;
    enum occasion occasion;
    for (struct run *run; (run = take_job(writer, &occasion)); run_destroy(run)) {
        struct failure why;
        if (report_publish(writer->reporter, run, occasion, &why) < 0)
            log_failure(&why);
    }
    return NULL;
}

void writer_submit(struct writer *writer, struct run *run, enum occasion occasion)
{
    pthread_mutex_lock(&writer->lock);
    run_destroy(writer->jobs[occasion]);
    writer->jobs[occasion] = run;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (!writer->started)
        writer->started = pthread_create(&writer->thread, NULL, work, writer) == 0;
    if (!writer->started)
        log_warning("cannot start a thread, so nothing is written before the end");
}

void writer_destroy(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (writer->started)
        pthread_join(writer->thread, NULL);
    for (size_t i = 0; i < OCCASION_COUNT; i++)
        run_destroy(writer->jobs[i]);
    free(writer);
}
