#include "source/sieve.h"

#include "capture/versions.h"
#include "model/error_context.h"
#include "model/rejects.h"
#include "pg/session.h"

namespace cdc::source {

int Input::position_of(ColumnId id) const
{
    const int index = ids.index_of(id);
    return index < ids.size() ? fields[index].position : -1;
}

Sieve::Sieve(Reading &reading, const Input &input)
    : reading_(reading), layout_(reading.layout), input_(input),
      order_(layout_.flow.in_role(&FlowColumn::order_position)),
      deletes_(layout_.flow.options.delete_condition, "apply_as_deletes", layout_.offer,
               [&](ColumnId id) { return input.position_of(id); }),
      truncates_(layout_.flow.options.truncate_condition, "apply_as_truncates", layout_.offer,
                 [&](ColumnId id) { return input.position_of(id); }),
      expectations_(layout_.flow, layout_.offer, [&](ColumnId id) { return input.position_of(id); }),
      values_(make_array<Datum>(layout_.types.size())), nulls_(make_array<bool>(layout_.types.size()))
{
    for (const Span<FlowColumn *> columns : {Span<FlowColumn *>(layout_.held), Span<FlowColumn *>(layout_.sequence)}) {
        for (const FlowColumn *column : columns) {
            const Offered &offered = *layout_.offer.find(column->id);
            for (int i = offered.earlier.size() - 1; i >= 0; i--) {
                const Origin &origin = offered.earlier[i];
                fallbacks_.push({positions_.size(), origin.position, make<pg::Cast>(origin.type, offered.type),
                                 !pg::keeps_all_values(origin.type, offered.type), offered.name});
            }
            if (offered.initial_value != nullptr && layout_.offer.has_placeholder(*column) &&
                layout_.pass.through <= column->takes_over_at)
                placeholders_.push(
                    {positions_.size(), pg::from_text(layout_.offer.initial_value_of(offered), offered.type)});
            positions_.push(input.position_of(column->id));
            if (column->key_position || positions_.size() > layout_.width())
                tie_positions_.push(positions_.back());
        }
    }
    if (!fallbacks_.empty())
        converted_ = new_context();
    if (layout_.flow.options.update_list)
        update_list_ = make<UpdateList>(layout_, [&](ColumnId id) { return input.position_of(id); });
    event_.values = row_of(values_, nulls_);
    event_.sequence = row_of(values_, nulls_, layout_.width());
}

void Sieve::extract(TupleTableSlot *row, Datum time)
{
    event_.omitted = nullptr;
    if (const std::optional<int> context = input_.context_position)
        event_.cause = row_of(row->tts_values, row->tts_isnull, *context);
    values_[layout_.width()] = time;
    for (int i = 0; i < positions_.size(); i++) {
        const int position = positions_[i];
        nulls_[i] = position < 0 || row->tts_isnull[position];
        values_[i] = nulls_[i] ? 0 : row->tts_values[position];
    }
    if (converted_ != nullptr)
        fall_back(row);
    for (const auto &[column, value] : placeholders_)
        nulls_[column] = nulls_[column] || layout_.cells.identical(column, values_[column], value);
}

void Sieve::fall_back(TupleTableSlot *row)
{
    MemoryContextReset(converted_);
    unconverted_ = nullptr;
    for (const Fallback &fallback : fallbacks_) {
        if (row->tts_isnull[fallback.position])
            continue;
        NullableDatum cell{0, true};
        const auto convert = [&] { cell = fallback.cast->convert(row->tts_values[fallback.position]); };
        in_context(converted_, [&] {
            if (!fallback.can_fail)
                convert();
            else if (const char *fault = pg::catching_bad_data(convert))
                unconverted_ = retyped_reason(fallback.name, fault);
        });
        values_[fallback.column] = cell.value;
        nulls_[fallback.column] = cell.isnull;
    }
}

bool Sieve::has_key() const
{
    return std::none_of(layout_.keys.begin(), layout_.keys.end(), [&](int key) { return nulls_[key]; });
}

Verdict Sieve::judge(TupleTableSlot *row, Datum time)
{
    if (const std::optional<int> fault = input_.fault_position; fault && !row->tts_isnull[*fault])
        return condemn(row, TextDatumGetCString(row->tts_values[*fault]));

    extract(row, time);
    const std::optional<int> at = input_.version_position;
    const Version version = at && !row->tts_isnull[*at] ? DatumGetInt64(row->tts_values[*at]) : PG_INT64_MAX;
    bool truncate = false;
    at_key(layout_, event_.values, [&] {
        truncate = truncates_.holds(row, version);
        fault_ = find_fault(row, truncate);
        if (fault_ != nullptr)
            return;
        event_.operation = truncate || deletes_.holds(row, version) ? scd::Operation::Delete : scd::Operation::Upsert;
        if (event_.operation == scd::Operation::Upsert)
            fault_ = complete_upsert(row, version);
        if (fault_ == nullptr)
            fault_ = reading_.sink.misfit(event_);
    });
    return heed_erasures(row, fault_ != nullptr ? Verdict::Bad : truncate ? Verdict::Truncate : Verdict::Event);
}

// Conditions have seen the row as it came, so an event stays what it was.
Verdict Sieve::heed_erasures(TupleTableSlot *row, Verdict verdict)
{
    if (!OidIsValid(layout_.flow.options.erased) || verdict == Verdict::Truncate || !has_key())
        return verdict;
    const bool is_bad = verdict == Verdict::Bad;
    const bool has_origin = input_.origin_position && !row->tts_isnull[*input_.origin_position];
    reading_.sink.for_each_erasure(event_, is_bad, [&](NullableDatum replacements, scd::Row current) {
        if (replacements.isnull) {
            verdict = Verdict::Erased;
            return;
        }
        pg::for_each_member(replacements.value, [&](const char *name, const JsonbValue &value) {
            const JsonbValue *wrapped = pg::member_of(&value, unless_current);
            replace(row, name, pg::string_of(wrapped != nullptr ? *wrapped : value),
                    wrapped != nullptr ? current : scd::Row{});
        });
        if (is_bad)
            fault_ = reason_without_values(fault_, has_origin);
        if (has_origin)
            pg::set_value(row, *input_.origin_position, pg::JsonBuilder().finish());
    });
    return verdict;
}

// NULL stays, and so does a value that `current` has.
void Sieve::replace(TupleTableSlot *row, const char *name, const char *replacement, scd::Row current)
{
    for (int i = 0; i < input_.ids.size(); i++) {
        const FlowColumn &column = *layout_.flow.column(input_.ids[i]);
        const FlowColumn *heir = layout_.flow.heir_of(column.id);
        if (heir == nullptr || heir->is_essential() || !same_text(heir->source_name, name))
            continue;
        const pg::Field &field = input_.fields[i];
        const int held = positions_.index_of(field.position);
        if (row->tts_isnull[field.position] ||
            (held < layout_.width() && current && !current.nulls[held] && !nulls_[held] &&
             layout_.cells.identical(held, current.values[held], values_[held])))
            continue;
        const NullableDatum cell = pg::from_text_or_null(column.live() ? replacement : nullptr, field.type);
        pg::set_value(row, field.position, cell.value, cell.isnull);
        if (held < layout_.width()) {
            values_[held] = cell.value;
            nulls_[held] = cell.isnull;
        }
    }
}

// Returns why it is bad, or null.
const char *Sieve::complete_upsert(TupleTableSlot *row, Version version)
{
    const char *fault = expectations_.find_unmet(row, version);
    if (fault != nullptr || update_list_ == nullptr)
        return fault;
    fault = update_list_->read(row, version);
    event_.omitted = update_list_->omitted();
    for (int i = 0; event_.omitted != nullptr && i < layout_.width(); i++)
        nulls_[i] = nulls_[i] || event_.omitted[i];
    return fault;
}

Verdict Sieve::condemn(TupleTableSlot *row, const char *fault)
{
    extract(row, 0);
    fault_ = fault;
    return heed_erasures(row, Verdict::Bad);
}

const char *Sieve::find_fault(TupleTableSlot *row, bool truncate)
{
    if (unconverted_ != nullptr)
        return unconverted_;
    const int width = layout_.width();
    for (const int key : layout_.keys) {
        if (nulls_[key] && !truncate)
            return psprintf("key column \"%s\" is NULL", layout_.held[key]->source_name);
    }
    if (!truncate && layout_.is_unknown_member(event_.values))
        return psprintf("key %s belongs to the unknown member", layout_.describe_key(event_.values));
    for (const FlowColumn *column : order_) {
        if (row->tts_isnull[input_.position_of(column->id)])
            return psprintf("order_by column \"%s\" is NULL", column->source_name);
    }
    for (int i = 0; i < layout_.sequence.size(); i++) {
        if (nulls_[width + i])
            return psprintf("sequence_by column \"%s\" is NULL", layout_.sequence[i]->source_name);
    }

    const Oid type = layout_.instant_type().oid;
    const auto sequence = [&] {
        return psprintf("%s %s", layout_.sequence.empty() ? "time" : quote_identifier(layout_.sequence[0]->source_name),
                        pg::to_text(values_[width], type));
    };
    if (layout_.reaches_open_end(values_[width]))
        return psprintf("%s is not before open_end", sequence());
    if (earliest_ && layout_.compare_instants(values_[width], *earliest_) < 0)
        return psprintf("%s is too late: %s allows nothing before %s", sequence(),
                        same_text(pg::to_text(*earliest_, type), layout_.flow.progress.history_from) ? "keep_history"
                                                                                                     : "max_lateness",
                        pg::to_text(*earliest_, type));
    return nullptr;
}

void Sieve::reject(TupleTableSlot *row)
{
    if (json_ == nullptr)
        in_context(context_, [&] { json_ = make<pg::JsonShape>(input_.fields); });
    at_key(layout_, event_.values, [&] {
        Datum json = json_->convert(row->tts_values, row->tts_isnull);
        Rejects::Values values;
        if (const std::optional<int> origin = input_.origin_position; origin && !row->tts_isnull[*origin]) {
            json = DirectFunctionCall2(jsonb_concat, row->tts_values[*origin], json);
            values.read_at = capture::last_drawn();
        } else if (!layout_.offer.kind->is(SourceKind::InOrder)) {
            values.tie = tie_of(row);
            for (int i = 0; i < input_.ids.size(); i++)
                values.add(input_.ids[i], input_.fields[i].type.oid, pg::cell_in(row, input_.fields[i].position));
        }
        reading_.rejects.add(json, values, fault_);
    });
}

} // namespace cdc::source
