// Every error that a user can cause has a code, names its object, and hints at the way out.
#pragma once

#include "pg/server.h"

namespace cdc {

// As a default argument, the place of the call. A helper that words an error for several callers passes one on.
struct Place {
    const char *file;
    int line;
    const char *function;

    static Place caller(const char *file = __builtin_FILE(), int line = __builtin_LINE(),
                        const char *function = __builtin_FUNCTION())
    {
        return {file, line, function};
    }
};

[[noreturn]] void fail(int sqlstate, const char *message, const char *hint, const char *detail = nullptr,
                       Place place = Place::caller());
// Raises a caught error in other words. It keeps its place, its context, and its hint if it has one.
[[noreturn]] void fail_again(ErrorData error, const char *message, const char *hint);
void warn(const char *message, const char *hint, Place place = Place::caller());

// The server calls `tell` with the argument for each message that the body reports, so that it can add to it.
template <typename Body>
void with_error_callback(void (*tell)(void *), void *argument, const Body &body)
{
    ErrorContextCallback entry{error_context_stack, tell, argument};
    error_context_stack = &entry;
    body();
    error_context_stack = entry.previous;
}

void require_writable(Place place = Place::caller());

} // namespace cdc
