/* /debug/pprof/symbol */
#pragma once

#include <event2/http.h>

#include "report/reporter.h"

/* The query, or the body of a POST, is addresses joined by '+'. The answer has a line for each that
 * has a name. */
void symbols_reply(struct evhttp_request *request, struct reporter *reporter,
                   const struct recording *recording);
