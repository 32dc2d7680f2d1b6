/* What the writer and the reader of pprof files agree on, besides the .proto files. */
#pragma once

#include <profile.pb-c.h>

/* Within a version, fields may be added, but existing ones never change. */
#define FACTS_VERSION 1

/* Added to zlib's window bits. */
#define WITH_GZIP_HEADER 16

#define HEAP_PERIOD_TYPE "space"

#define LABEL_BYTES "bytes"
#define LABEL_THREAD "thread"
#define LABEL_PID "pid"
#define LABEL_PROCESS "process"
