// The context line of an error: the flow, and the key if the error arose while one was being worked on.
#pragma once

#include "model/layout.h"

namespace cdc {

void naming_flow_in_errors(const Flow &flow, Action body);

struct KeyAtHand {
    const Layout &layout;
    // The held columns. They are only read if there is an error.
    scd::Row values;
    ErrorContextCallback entry{error_context_stack, tell_flow, this};

    static void tell_flow(void *key);
};

template <typename Body>
void at_key(const Layout &layout, scd::Row values, const Body &body)
{
    KeyAtHand key{layout, values};
    error_context_stack = &key.entry;
    // Few tests raise an error here, so each call with assertions on shows that the key can be read.
    Assert(layout.describe_key_in_error(values) != nullptr);
    body();
    Assert(layout.describe_key_in_error(values) != nullptr);
    error_context_stack = key.entry.previous;
}

} // namespace cdc
