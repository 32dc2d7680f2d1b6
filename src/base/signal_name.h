/* The names of signals. glibc has sigabbrev_np() only from version 2.32 on. */
#pragma once

/* Such as "SIGSEGV"; "SIGRT" for any real-time signal. Safe in a signal handler. */
const char *signal_name(int number);
