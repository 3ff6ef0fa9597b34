#include "source/differences.h"

#include "pg/error.h"
#include "scd/state.h"

namespace cdc::source {

Differences::Differences(const Layout &layout, Sink &sink, Report report)
    : layout_(layout), report_(report), cursor_(sink.live_rows()),
      stored_(cursor_ != nullptr ? cursor_->next() : nullptr), values_(layout.value_columns()),
      sequence_(layout.sequence_columns())
{
}

void Differences::report_extra()
{
    live_rows_++;
    if (layout_.rules.deletes != Deletes::Ignore && !all_exempt_)
        report_(Difference::Extra, {scd::Operation::Vanish, stored_->values, {}, std::nullopt});
    stored_ = cursor_->next();
}

bool Differences::enter_key(scd::Row values)
{
    const int order = in_key_ ? layout_.compare_keys(values, values_.row()) : 1;
    if (order == 0)
        return false;
    if (order < 0)
        fail(ERRCODE_DATA_EXCEPTION,
             psprintf("the source of flow %s gave key %s out of order", layout_.flow.name(),
                      layout_.describe_key(values)),
             "Check its indexes, and that it sorts the key's type as this server does.");
    leave_key();
    in_key_ = true;
    has_event_ = exempt_ = repeated_ = false;
    values_.assign(values);
    return true;
}

bool Differences::add(const scd::Event &event)
{
    if (!enter_key(event.values)) {
        if (has_event_ && layout_.sequence_columns().compare(event.sequence, sequence_.row()) == 0)
            return false;
        if (has_event_ && !all_exempt_)
            report_(Difference::Superseded, {operation_, values_.row(), sequence_.row(), std::nullopt});
        repeated_ = has_event_;
        values_.assign(event.values);
    }
    has_event_ = true;
    operation_ = event.operation;
    sequence_.assign(event.sequence);
    return true;
}

void Differences::add_unusable(scd::Row key)
{
    enter_key(key);
}

void Differences::add_exempt(scd::Row key)
{
    enter_key(key);
    exempt_ = true;
}

void Differences::leave_key()
{
    if (!in_key_)
        return;
    int order = 1;
    while (stored_ != nullptr && (order = layout_.compare_keys(stored_->values, values_.row())) < 0)
        with_scratch_memory([&] { report_extra(); });
    const bool live = stored_ != nullptr && order == 0;

    const scd::Event event{operation_, values_.row(), sequence_.row(), std::nullopt};
    if (has_event_ && !exempt_ && !all_exempt_) {
        const bool deletes = operation_ == scd::Operation::Delete;
        if (deletes && live && layout_.rules.deletes != Deletes::Ignore)
            report_(Difference::Extra, event);
        else if (!deletes && !live)
            report_(Difference::Missing, event);
        else if (!deletes && !scd::would_keep(layout_.rules, layout_.cells, stored_->values, event.values))
            report_(Difference::Changed, event);
        else
            report_(repeated_ ? Difference::Superseded : Difference::None, event);
    }

    live_rows_ += live ? 1 : 0;
    // A damaged target may have the key again.
    while (stored_ != nullptr && layout_.compare_keys(stored_->values, values_.row()) == 0)
        stored_ = cursor_->next();
}

void Differences::finish()
{
    leave_key();
    MemoryContext scratch = new_context();
    while (stored_ != nullptr)
        per_row(scratch, [&] { report_extra(); });
    if (cursor_ != nullptr)
        cursor_->close();
}

} // namespace cdc::source
