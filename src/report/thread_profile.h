/* Builds the profile of a thread dump. Like Go's goroutine and threadcreate profiles, it has one
 * sample type, which counts threads. */
#pragma once

#include "output/profile.h"
#include "report/recording.h"
#include "symbols/namer.h"

/* The recording of a thread dump that is made now. It has no processes yet. */
struct recording *thread_dump_create(void);

/* A sample is the threads that have one stack and one name; or, if the recording `lists_creators`,
 * the threads that one stack made. */
struct profile *thread_profile_build(struct namer *namer, const struct recording *recording);
