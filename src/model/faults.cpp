#include "model/faults.h"

#include "pg/sql.h"

namespace cdc {

void Faults::add(const char *cause, Callback<const char *()> describe)
{
    Cause *known = causes_.find([&](const Cause &other) { return same_text(other.name, cause); });
    Cause &counted = known != nullptr ? *known : causes_.push({cause});
    if (counted.count < shown_per_cause)
        counted.shown[counted.count] = MemoryContextStrdup(context_, describe());
    counted.count++;
}

bool Faults::has(const char *cause) const
{
    return causes_.find([&](const Cause &other) { return same_text(other.name, cause); }) != nullptr;
}

const char *Faults::summary() const
{
    pg::Sql text;
    pg::Separator semicolon("; ");
    for (const Cause &cause : causes_)
        text << semicolon() << cause.name << " in " << cause.count << (cause.count == 1 ? " row, " : " rows, first ")
             << cause.shown[0];
    return text.text();
}

const char *Faults::examples() const
{
    pg::Sql text;
    pg::Separator line("\n");
    for (const Cause &cause : causes_) {
        for (int i = 0; i < std::min<int64>(cause.count, shown_per_cause); i++)
            text << line() << cause.name << ": " << cause.shown[i];
    }
    return text.text();
}

} // namespace cdc
