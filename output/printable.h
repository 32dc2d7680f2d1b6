/* Names come from the target, and may hold any bytes. */
#pragma once

/* Makes the text valid UTF-8 with no control characters: any other byte is replaced by '?'. Returns
 * `text`. */
char *make_printable(char *text);
