#include "session/writer.h"

#include <pthread.h>

#include "base/log.h"
#include "session/heaps/residency_job.h"

struct writer {
    struct reporter *reporter;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool started, closing;
    struct recording *jobs[TRIGGER_COUNT];
};

struct writer *writer_create(struct reporter *reporter)
{
    struct writer writer = {reporter, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                            .started = false};
    return xcopy(&writer, sizeof writer);
}

/* NULL when it is time to stop. */
static struct recording *take_job(struct writer *writer, enum trigger *trigger)
{
    struct recording *recording = NULL;
    pthread_mutex_lock(&writer->lock);
    for (;;) {
        for (enum trigger each = 0; each < TRIGGER_COUNT && !recording; each++) {
            recording = writer->jobs[each];
            writer->jobs[each] = NULL;
            *trigger = each;
        }
        if (recording || writer->closing)
            break;
        pthread_cond_wait(&writer->changed, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    return recording;
}

static void *work(void *context)
{
    struct writer *writer = context;
    enum trigger trigger;
    for (struct recording *recording; (recording = take_job(writer, &trigger));) {
        struct failure why;
        residency_job_complete(recording);
        if (reporter_publish(writer->reporter, recording, trigger, &why) < 0)
            log_failure(&why);
        recording_destroy(recording);
        reporter_give_back_memory(writer->reporter);
    }
    return NULL;
}

void writer_submit(struct writer *writer, struct recording *recording, enum trigger trigger)
{
    pthread_mutex_lock(&writer->lock);
    recording_destroy(writer->jobs[trigger]);
    writer->jobs[trigger] = recording;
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
    for (size_t i = 0; i < TRIGGER_COUNT; i++)
        recording_destroy(writer->jobs[i]);
    free(writer);
}
