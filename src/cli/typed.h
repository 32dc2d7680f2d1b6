/* Takes off what a shell, a script or a habit adds to an option's value. The caller frees each
 * result. */
#pragma once

/* Without the white space around it, such as the padding of ps or the CR of a Windows script. */
char *typed_trim(const char *text);

/* A sample type's name, with or without "=VALUE": no white space around it, and '_' for '-'. */
char *typed_sample_type(const char *text);

/* The "HOST:PORT" of a URL such as http://localhost:6060/debug/pprof/, or else all the text. */
char *typed_endpoint(const char *text);
