#include "model/error_context.h"

#include "pg/error.h"

namespace cdc {
namespace {

struct FlowAtHand {
    const char *name;
    // Set and used up while one message is being reported.
    const char *key = nullptr;
};

void add_context_line(void *argument)
{
    FlowAtHand &flow = *static_cast<FlowAtHand *>(argument);
    if (const char *key = std::exchange(flow.key, nullptr))
        errcontext("cdc_scd flow %s, key %s", flow.name, key);
    else
        errcontext("cdc_scd flow %s", flow.name);
}

} // namespace

void naming_flow_in_errors(const Flow &flow, Action body)
{
    FlowAtHand at_hand{flow.name()};
    with_error_callback(add_context_line, &at_hand, body);
}

// The server calls the entries from the innermost outwards, so the flow's own comes after this one.
void KeyAtHand::tell_flow(void *key)
{
    const KeyAtHand &self = *static_cast<const KeyAtHand *>(key);
    const ErrorContextCallback *outer = self.entry.previous;
    while (outer != nullptr && outer->callback != add_context_line)
        outer = outer->previous;
    if (outer != nullptr && !self.layout.keys.empty())
        static_cast<FlowAtHand *>(outer->arg)->key = self.layout.describe_key_in_error(self.values);
}

} // namespace cdc
