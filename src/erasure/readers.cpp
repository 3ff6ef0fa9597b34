#include "erasure/readers.h"

#include "erasure/lineage.h"
#include "erasure/sweep.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::erasure {
namespace {

Vec<pg::Column> primary_key_of(Oid table)
{
    Vec<pg::Column> keys;
    for (const char *name : pg::exists(table) ? pg::primary_key_of(table) : Vec<const char *>{})
        keys.push(pg::required_column(table, name));
    return keys;
}

// A column may be generated from a replaced one, or come from the same column of a view's table.
Subject with_derived_columns(Subject subject, Oid relation)
{
    if (!subject.replaces || !pg::exists(relation))
        return subject;
    for (const Link &link : derived_in(relation)) {
        const Replacement *from = subject.replacement_of(link.from);
        if (from != nullptr && subject.replacement_of(link.to) == nullptr)
            subject = subject.with(Replacement{Vec<const char *>{link.to}, link.is_computed ? nullptr : from->text,
                                               link.is_computed || from->is_computed, from->is_former});
    }
    return subject;
}

// Where the erasure starts, the flows' keys stand in for those that a feed or a view lacks.
Subject with_unique_keys(Subject subject, const Readers &readers)
{
    if (!readers.is_first || !pg::exists(readers.source))
        return subject;
    for (const Names key : pg::unique_keys_of(readers.source))
        subject = subject.with_unique_key(key);
    for (const ReachedFlow *reached : readers.flows) {
        if (!reached->flow.is_stream())
            subject = subject.with_unique_key(pg::names_of(reached->keys()));
    }
    return subject;
}

// A sentence, or nothing.
const char *describe_key(const Identity &identity, const Datum *key)
{
    if (key == nullptr || identity.names().empty())
        return "";
    pg::Sql names;
    pg::Sql values;
    for (int i = 0; i < identity.names().size(); i++) {
        names << (i > 0 ? ", " : "") << pg::Ident{identity.names()[i]};
        values << (i > 0 ? ", " : "") << pg::to_text(key[i], identity.criterion().values->types()[i].oid);
    }
    return psprintf("One has key (%s)=(%.200s). ", names.text(), values.text());
}

void note_shown(const Identity &identity, const Datum *key, Span<Cell> cells, TupleTableSlot *row,
                const Subject &subject)
{
    identity.note_shown(key);
    for (int i = 0; i < cells.size(); i++) {
        if (!subject.replaces || subject.replacement_of(cells[i].meaning) != nullptr)
            identity.note_shown(key, cells[i], pg::cell_in(row, i));
    }
}

class Round {
public:
    Round(const Readers &readers, const Subject &subject);

    void collect_keys() const;
    void require_replaceable() const;
    void read_source() const;
    Subject erase(Vec<ChangeSweep> &change_sweeps, Tally &tally) const;

private:
    using Scan = Callback<void(const Matcher &, Callback<void(TupleTableSlot *)>)>;

    Identity *identity_for(Span<pg::Column> keys);
    Subject with_found_keys(Span<Identity *> identities) const;
    Subject with_whole_keys(Span<Identity *> identities) const;
    Store source_store(Oid reader) const;
    void read_source_as(Oid reader, const char *time_zone) const;
    void read_rows(Span<Cell> cells, Scan scan) const;
    [[noreturn]] void refuse(const char *key, const Cell *cell, bool matches) const;

    const Readers &readers_;
    const Subject subject_;
    Vec<Identity *> identities_;
    // The source's primary key, or failing that a flow's keys.
    Identity *own_ = nullptr;
    // For each flow.
    Vec<Identity *> of_flows_;
    // Those that tell whose a row of the source is. Another unique key may since have passed to someone else, and a
    // view's row may since have been joined to someone else.
    Vec<Identity *> personal_;
};

Round::Round(const Readers &readers, const Subject &subject)
    : readers_(readers), subject_(with_unique_keys(with_derived_columns(subject, readers.source), readers))
{
    const Vec<pg::Column> primary_key = primary_key_of(readers.source);
    if (!primary_key.empty())
        own_ = personal_.push(identity_for(primary_key));
    const bool may_pass_on =
        !primary_key.empty() || (get_rel_relkind(readers.source) == RELKIND_VIEW && !subject.replaces);
    for (const ReachedFlow *reached : readers.flows) {
        const bool has_keys = !reached->flow.is_stream() && target_store(reached->flow).can_match(subject);
        Identity *identity = of_flows_.push(has_keys ? identity_for(reached->keys()) : nullptr);
        own_ = own_ != nullptr ? own_ : identity;
        // Further down, a feed's keys may be much coarser than the subject's, which have come along.
        if (has_keys && (reached->is_in_order() ? !may_pass_on : readers.is_first))
            personal_.push(identity);
    }
    own_ = own_ != nullptr ? own_ : identity_for({});
    for (int i = 0; i < readers.flows.size(); i++) {
        if (of_flows_[i] == nullptr)
            of_flows_[i] = readers.flows[i]->flow.is_stream() ? own_ : identity_for({});
    }
}

Identity *Round::identity_for(Span<pg::Column> keys)
{
    Identity **known = identities_.find([&](const Identity *identity) {
        const auto is_other = [&](const pg::Column &key) { return !has_name(identity->names(), key.name); };
        return identity->names().size() == keys.size() && keys.find(is_other) == nullptr;
    });
    return known != nullptr ? *known : identities_.push(make<Identity>(keys, subject_));
}

void Round::collect_keys() const
{
    if (const std::optional<Capture> &capture = readers_.capture)
        pg::as_owner(pg::owner_of(capture->change_table), nullptr,
                     [&] { erasure::collect_keys(change_store(*capture), subject_, identities_); });
    for (int i = 0; i < readers_.flows.size(); i++)
        readers_.flows[i]->collect_keys(subject_, *of_flows_[i]);
}

void Round::require_replaceable() const
{
    for (const ReachedFlow *reached : readers_.flows)
        reached->require_replaceable(subject_);
}

Subject Round::with_found_keys(Span<Identity *> identities) const
{
    Subject all = subject_;
    for (const Identity *identity : identities)
        all = identity->is_complete() ? all : all.with(identity->criterion());
    return all;
}

Subject Round::with_whole_keys(Span<Identity *> identities) const
{
    Subject all = subject_;
    for (const Identity *identity : identities)
        all = identity->is_complete() ? all : all.with(identity->whole_keys());
    return all;
}

// A flow that polls may not be granted more than it reads.
Store Round::source_store(Oid reader) const
{
    Vec<const char *> wanted;
    for (const Criterion &criterion : with_found_keys(identities_).criteria) {
        for (const Names names : criterion.columns)
            wanted.append(names);
    }
    for (const Replacement &replacement : subject_.replacements)
        wanted.append(replacement.columns);
    for (const ReachedFlow *reached : readers_.flows) {
        if (pg::owner_of(reached->flow.target()) != reader)
            continue;
        for (const FlowColumn *column : reached->flow.read_columns())
            wanted.push(column->source_name);
    }
    return erasure::source_store(readers_.source,
                                 [&](const char *name) { return readers_.capture || has_name(wanted, name); });
}

void Round::refuse(const char *key, const Cell *cell, bool matches) const
{
    const char *name = pg::qualified_name(readers_.source);
    const char *hint =
        cell != nullptr ? psprintf("First set column \"%s\" there as in replace_with, or delete the rows.", cell->name)
                        : "First delete the rows there, or give replace_with to keep them.";
    const char *instead = subject_.replaces ? "replace the one value with a plain UPDATE instead"
                                            : "name the others by their keys, and its versions will stay";
    const char *unless = matches ? "" : psprintf(" But if the row is someone else's by now, %s.", instead);
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         psprintf("cannot erase: %s still holds rows that are to be erased", name),
         find_flow(readers_.source) ? psprintf("Erase from %s instead, or from its source.", name)
                                    : psprintf("%s That can be in the same transaction.%s", hint, unless),
         psprintf("%sA row counts if it matches, or if another version of its key did.", key));
}

void Round::read_rows(Span<Cell> cells, Scan scan) const
{
    const Matcher is_unwanted(cells, readers_.is_first ? with_found_keys(personal_).criteria : Span<Criterion>());
    const Matcher is_named(cells, subject_.without_keys().criteria);
    Vec<const Probe *> keys;
    for (const Identity *identity : identities_)
        keys.push(make<Probe>(cells, identity->criterion()));
    TypedCells values(pg::types_of(cells));
    MemoryContext lasting = CurrentMemoryContext;
    const char *refused_key = nullptr;
    const Cell *refused_cell = nullptr;
    bool refused_matches = false;

    scan(Matcher(cells, with_found_keys(identities_).criteria), [&](TupleTableSlot *row) {
        if (refused_key != nullptr)
            return;
        if (is_unwanted.is_met_by(row)) {
            refused_matches = is_named.is_met_by(row);
            refused_cell = cells.find([&](const Cell &cell) {
                const int position = static_cast<int>(&cell - cells.begin());
                const Replacement *replacement = subject_.replacement_of(cell.meaning);
                if (replacement == nullptr || replacement->is_computed || row->tts_isnull[position])
                    return false;
                const NullableDatum wanted = value_for(cell, *replacement);
                return wanted.isnull || !values.equal(position, row->tts_values[position], wanted.value);
            });
            if (!subject_.replaces || refused_cell != nullptr)
                refused_key =
                    MemoryContextStrdup(lasting, describe_key(*own_, keys[identities_.index_of(own_)]->values_in(row)));
        }
        for (int i = 0; i < identities_.size(); i++)
            note_shown(*identities_[i], keys[i]->values_in(row), cells, row, subject_);
    });
    if (refused_key != nullptr)
        refuse(refused_key, refused_cell, refused_matches);
}

void Round::read_source_as(Oid reader, const char *time_zone) const
{
    const Store store = source_store(reader);
    pg::as_owner(reader, time_zone, [&] {
        read_rows(store.cells, [&](const Matcher &matcher, Callback<void(TupleTableSlot *)> visit) {
            matcher.scan(store, {}, visit);
        });
    });
}

void Round::read_source() const
{
    if (!pg::exists(readers_.source))
        return;
    if (const ReachedFlow *reached = readers_.flows.empty() ? nullptr : readers_.flows[0];
        reached != nullptr && reached->flow.options.reads_view) {
        if (!readers_.is_first && !target_store(reached->flow).can_match(subject_))
            return;
        read_rows(reached->view_cells(), [&](const Matcher &matcher, Callback<void(TupleTableSlot *)> visit) {
            reached->scan_view([&](TupleTableSlot *row) {
                if (matcher.is_met_by(row))
                    visit(row);
            });
        });
        return;
    }
    if (readers_.capture || readers_.flows.empty()) {
        read_source_as(reader_of(readers_.source),
                       readers_.flows.empty() ? nullptr : readers_.flows[0]->flow.options.time_zone);
        return;
    }
    // Row security and grants may show each owner another part of it.
    Vec<Oid> owners;
    for (const ReachedFlow *reached : readers_.flows) {
        if (const Oid owner = pg::owner_of(reached->flow.target()); !owners.contains(owner))
            read_source_as(owners.push(owner), reached->flow.options.time_zone);
    }
}

Subject Round::erase(Vec<ChangeSweep> &change_sweeps, Tally &tally) const
{
    const Subject of_changes = with_whole_keys(personal_);
    if (readers_.capture)
        change_sweeps.push({*readers_.capture, of_changes, own_});
    for (int i = 0; i < readers_.flows.size(); i++) {
        ReachedFlow &reached = *readers_.flows[i];
        Identity *identity = of_flows_[i];
        reached.erase(reached.flow.is_stream() ? of_changes : with_whole_keys(Vec<Identity *>{identity}), *identity,
                      readers_.bases, tally);
        if (readers_.is_first && !subject_.replaces && identity->shown_count() > 0 && !reached.flow.is_stream())
            warn(psprintf("flow %s keeps the current row of %d erased %s, which its source still has",
                          reached.flow.name(), identity->shown_count(), identity->shown_count() == 1 ? "key" : "keys"),
                 "If that is not someone else's by now, delete it in the source, and erase by its key.");
    }
    return of_changes;
}

} // namespace

Subject erase_from(const Readers &readers, const Subject &subject, Vec<ChangeSweep> &change_sweeps, Tally &tally)
{
    const Round *round = nullptr;
    pg::as_role(reader_of(readers.flows.empty() ? readers.source : readers.flows[0]->flow.target()),
                [&] { round = make<Round>(readers, subject); });
    round->collect_keys();
    // Before the source is found wanting, as no change to it would help.
    round->require_replaceable();
    round->read_source();
    return round->erase(change_sweeps, tally);
}

} // namespace cdc::erasure
