#include "erasure/matcher.h"

#include "pg/session.h"

namespace cdc::erasure {
namespace {

// Beyond this, a type that cannot be hashed would have each row compared with too many.
constexpr int most_filtered = 1000;

Datum array_of(ValueSet &set, int column)
{
    const Oid type = set.types()[column].oid;
    ArrayBuildState *array = initArrayResult(type, CurrentMemoryContext, false);
    for (const Datum *row : set.rows())
        accumArrayResult(array, row[column], false, type, CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

} // namespace

Converter::Converter(pg::Type from, pg::Type to)
    : from_(from), to_(to), is_needed_(!pg::interchangeable(from.oid, to.oid))
{
    if (is_needed_ && pg::keeps_all_values(from, to))
        cast_ = make<pg::Cast>(from, to);
}

NullableDatum Converter::convert(Datum value) const
{
    if (!is_needed_)
        return {value, false};
    return cast_ != nullptr ? cast_->convert(value) : pg::from_text_or_null(pg::to_text(value, from_.oid), to_);
}

void for_each_converted(ValueSet &set, Span<int> positions, Span<pg::Type> types, Callback<void(Span<Datum>)> visit)
{
    Vec<Converter> converters;
    for (int i = 0; i < positions.size(); i++)
        converters.push(Converter(set.types()[positions[i]], types[i]));
    MemoryContext scratch = new_context();
    for (const Datum *row : set.rows()) {
        per_row(scratch, [&] {
            Vec<Datum> values;
            for (int i = 0; i < positions.size(); i++) {
                const NullableDatum cell = converters[i].convert(row[positions[i]]);
                if (cell.isnull)
                    return;
                values.push(cell.value);
            }
            visit(values);
        });
    }
}

Probe::Probe(Span<Cell> cells, const Criterion &criterion)
    : cells_(cells), set_(criterion.values), others_(criterion.others),
      values_(make_array<Datum>(criterion.columns.size()))
{
    for (const Names names : criterion.columns) {
        Vec<Choice> choices;
        for (const bool is_former : {false, true}) {
            for (int i = 0; i < cells.size(); i++) {
                if (cells[i].is_former == is_former && has_name(names, cells[i].meaning))
                    choices.push({i, Converter(cells[i].type, set_->types()[choices_.size()])});
            }
        }
        choices_.push(choices);
    }
}

bool Probe::is_bound() const
{
    return !choices_.empty() && choices_.find([](Span<Choice> choices) { return choices.empty(); }) == nullptr;
}

bool Probe::take(int column, const Choice &choice, TupleTableSlot *row) const
{
    if (row->tts_isnull[choice.position])
        return false;
    const NullableDatum cell = choice.converter.convert(row->tts_values[choice.position]);
    values_[column] = cell.value;
    return !cell.isnull;
}

bool Probe::is_met_from(int column, TupleTableSlot *row) const
{
    if (column == choices_.size())
        return set_->contains(values_);
    return choices_[column].find([&](const Choice &choice) {
        return take(column, choice, row) && is_met_from(column + 1, row);
    }) != nullptr;
}

bool Probe::is_anothers(TupleTableSlot *row) const
{
    for (const Mark &mark : others_) {
        for (int i = 0; i < cells_.size(); i++) {
            if (!cells_[i].is_former && !row->tts_isnull[i] && has_name(mark.columns, cells_[i].meaning) &&
                same_text(pg::to_text(row->tts_values[i], cells_[i].type.oid), mark.text))
                return true;
        }
    }
    return false;
}

const Datum *Probe::values_in(TupleTableSlot *row) const
{
    for (int column = 0; column < choices_.size(); column++) {
        if (choices_[column].find([&](const Choice &choice) { return take(column, choice, row); }) == nullptr)
            return nullptr;
    }
    return values_;
}

const char *Probe::filter(pg::Parameters &parameters) const
{
    pg::Sql all;
    all << "true";
    for (int column = 0; column < choices_.size() && set_->rows().size() <= most_filtered; column++) {
        const pg::Type type = set_->types()[column];
        const Oid array_type = get_array_type(type.oid);
        const auto differs = [&](const Choice &choice) {
            const pg::Type has = cells_[choice.position].type;
            return has.oid != type.oid || has.collation != type.collation;
        };
        if (!OidIsValid(array_type) || choices_[column].find(differs) != nullptr)
            continue;
        parameters.push({array_type, array_of(*set_, column)});
        pg::Separator either(" OR ");
        all << " AND (";
        for (const Choice &choice : choices_[column])
            all << either() << pg::comparable(cells_[choice.position].name, type.oid)
                << pg::Operator{type.oid, BTEqualStrategyNumber} << "ANY ($" << parameters.size() << ")";
        all << ")";
    }
    return all.text();
}

Collector::Collector(Span<Cell> cells, Span<Criterion> criteria)
{
    for (const Criterion &criterion : criteria) {
        if (const Probe *probe = make<Probe>(cells, criterion); probe->is_bound()) {
            probes_.push(probe);
            sets_.push(criterion.values);
        }
    }
}

void Collector::add(TupleTableSlot *row) const
{
    for (int i = 0; i < probes_.size(); i++) {
        if (const Datum *values = probes_[i]->values_in(row))
            sets_[i]->add(values);
    }
}

Matcher::Matcher(Span<Cell> cells, Span<Criterion> criteria)
{
    for (const Criterion &criterion : criteria) {
        if (const Probe *probe = make<Probe>(cells, criterion); probe->is_bound() && !criterion.values->rows().empty())
            probes_.push(probe);
    }
}

bool Matcher::is_met_by(TupleTableSlot *row) const
{
    return probes_.find([&](const Probe *probe) { return probe->is_met_by(row); }) != nullptr;
}

void Matcher::scan(const Store &store, const Vec<const char *> &more, Callback<void(TupleTableSlot *)> visit) const
{
    if (probes_.empty())
        return;
    pg::Sql sql;
    pg::Parameters parameters;
    sql << "SELECT " << pg::name_list(pg::names_of(store.cells));
    for (const char *expression : more)
        sql << ", " << expression;
    sql << " FROM " << pg::Table{store.table} << " WHERE " << store.condition << " AND (";
    pg::Separator either(" OR ");
    for (const Probe *probe : probes_)
        sql << either() << probe->filter(parameters);
    sql << ")";

    pg::past_forced_row_security([&] {
        pg::lock_relations_of(pg::Sql() << "SELECT FROM " << pg::Table{store.table});
        pg::with_latest_snapshot([&](Snapshot) {
            pg::query(sql, parameters, [&](TupleTableSlot *row) {
                if (is_met_by(row))
                    visit(row);
                return true;
            });
        });
    });
}

} // namespace cdc::erasure
