/* The "~/" that a shell leaves alone in --output=~/FILE and html:~/FILE. */
#pragma once

/* The directory that the path's "~" stands for. NULL if it does not start with "~/", or if there is
 * a file named "~". */
const char *home_of_tilde(const char *path);

/* The path, with that directory in place of its "~". The caller frees it. */
char *home_expand(const char *path);
