// Package cmemprof profiles the C heap of a cgo program during one section of its run.
//
//	if err := cmemprof.Start(1); err != nil {
//		log.Fatal(err)
//	}
//	work()
//	if err := cmemprof.Stop("work.pb.gz"); err != nil {
//		log.Fatal(err)
//	}
//
// It runs cmemprof-attach against the calling process: the program that $CMEMPROF_ATTACH names, or
// else the one on the PATH. Go's own heap is not in the profile; runtime/pprof has that.
package cmemprof

/*
#include "cmemprof.h"

// The error text is thread-local, and a goroutine may change threads between two calls of C.
static int copy_error(int result, char *text)
{
	if (result == 0)
		return 0;
	strcpy(text, cmemprof_error());
	return errno;
}

static int start_section(size_t rate, char *text)
{
	return copy_error(cmemprof_start(rate), text);
}

static int stop_section(const char *path, char *text)
{
	return copy_error(cmemprof_stop(path), text);
}
*/
import "C"

import (
	"strings"
	"syscall"
	"unsafe"
)

// Error is a failure of Start or Stop. errors.Is matches its Errno.
type Error struct {
	Errno   syscall.Errno // as cmemprof.h gives it
	Message string        // the cause and its remedy
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Errno }

type errorText [C.CMEMPROF_ERROR_SIZE_]C.char

func toError(errno C.int, text *errorText) error {
	if errno == 0 {
		return nil
	}
	return &Error{syscall.Errno(errno), C.GoString(&text[0])}
}

// Start begins to profile every thread of this process, and returns once the breakpoints are armed.
// The rate is the mean number of bytes between samples: 1 records every call, and 0 is automatic.
func Start(rate int) error {
	if rate < 0 {
		return &Error{syscall.EINVAL, "the rate is negative; give 1 for every call, or 0 for automatic"}
	}
	var text errorText
	return toError(C.start_section(C.size_t(rate), &text[0]), &text)
}

// Stop ends the section, and returns once its profile is written. The path is as for the profiler's
// -o, so its extension picks the format. The section ends even if Stop fails.
func Stop(path string) error {
	var text errorText
	if strings.Contains(path, "\x00") {
		C.stop_section(nil, &text[0])
		return &Error{syscall.EINVAL, "the profile's path has a NUL byte"}
	}
	// C.CString would call malloc, and so be in the profile.
	terminated := append([]byte(path), 0)
	return toError(C.stop_section((*C.char)(unsafe.Pointer(&terminated[0])), &text[0]), &text)
}
