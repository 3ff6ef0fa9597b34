#include "view/past.h"

#include "capture/transaction.h"
#include "pg/digest.h"
#include "pg/error.h"

namespace cdc::view {
namespace {

using capture::Change;

// That of changes which this transaction has yet to write.
constexpr Version unwritten = Lifetime::still - 1;

// The versions in which migrations recorded the values that they gave to retyped columns.
Vec<Version> restatements_after(const Table &table, Version after, Snapshot snapshot)
{
    Vec<Version> versions;
    for (const Version retirement : table.retirements(true)) {
        const std::optional<capture::Pending> next =
            retirement > after ? capture::first_change_after(table.capture().change_table, retirement, snapshot)
                               : std::nullopt;
        if (next && next->version < table.capture().exact_from)
            versions.push(next->version);
    }
    return versions;
}

// Whether each row that a change removes is just what the one before left.
bool is_seamless(const Table &table, Version after)
{
    const Capture &capture = table.capture();
    return capture.complete_from && *capture.complete_from <= after &&
           table.retirements().find([&](Version retirement) { return retirement > after; }) == nullptr;
}

} // namespace

// Sorts the changes by identity and version, and makes states of each identity's.
//
// A row's identity is all its values, which is exact even while the primary key was away. Where changes are missing or
// values were converted, it is the primary key, and a removal that matches no state ends whichever the key has.
class Chronicle {
public:
    Chronicle(Past &past, bool by_key)
        : past_(past), table_(past.table_), by_key_(by_key), width_(table_.types().size()),
          sorter_(pg::with_numbers(table_.types(), added_columns),
                  {width_ + identity_low, width_ + identity_high, width_ + version, width_ + contents}),
          held_(MakeSingleTupleTableSlot(sorter_.shape(), &TTSOpsMinimalTuple))
    {
    }

    enum Effect : int64 { Removes = -1, Restates = 0, Adds = 1 };

    // For the row in the registers.
    void add(Version at, Effect effect);
    // Returns false if a migration gave a row other values than a cast of its old ones.
    bool finish();

private:
    enum : int { identity_low, identity_high, version, contents, effect_column, added_columns };

    // Identical rows of one version, taken together.
    struct Net {
        MinimalTuple row;
        int64 contents;
        int64 count;
        bool restates;
        Version from;
    };

    int64 field(int column) const { return DatumGetInt64(head_->tts_values[width_ + column]); }
    pg::Digest identity() const
    {
        return {static_cast<uint64>(field(identity_low)), static_cast<uint64>(field(identity_high))};
    }
    bool is_at(const pg::Digest &wanted) const { return head_ != nullptr && identity() == wanted; }

    void follow_identity();
    void read_version(const pg::Digest &wanted, Vec<Net> &nets);
    void end_state(Vec<Net> &open, const Net &removed, Version at);
    void emit(const Net &state, Version to);

    Past &past_;
    const Table &table_;
    bool by_key_;
    int width_;
    pg::Sorter sorter_;
    TupleTableSlot *held_;
    TupleTableSlot *head_ = nullptr;
    bool casts_hold_ = true;
};

void Chronicle::add(Version at, Effect effect)
{
    TupleTableSlot *registers = table_.registers().slot();
    const pg::Digest digest = pg::digest_of(registers, past_.identity_, pg::Lifetime::Session);
    const uint64 all = by_key_ ? pg::digest_of(registers, table_.numbers(), pg::Lifetime::Session)[0] : 0;

    TupleTableSlot *row = sorter_.begin();
    table_.pack(row);
    pg::set_value(row, width_ + identity_low, UInt64GetDatum(digest[0]));
    pg::set_value(row, width_ + identity_high, UInt64GetDatum(digest[1]));
    pg::set_value(row, width_ + version, Int64GetDatum(at));
    pg::set_value(row, width_ + contents, UInt64GetDatum(all));
    pg::set_value(row, width_ + effect_column, Int64GetDatum(effect));
    sorter_.add();
}

void Chronicle::read_version(const pg::Digest &wanted, Vec<Net> &nets)
{
    nets.clear();
    for (const Version at = field(version); is_at(wanted) && field(version) == at; head_ = sorter_.next()) {
        if (nets.empty() || nets.back().contents != field(contents)) {
            if (!nets.empty() && nets.back().count == 0) {
                pfree(nets.back().row);
                nets.pop();
            }
            nets.push({ExecCopySlotMinimalTuple(head_), field(contents), 0, false, at});
        }
        nets.back().count += field(effect_column) == Removes ? -1 : 1;
        nets.back().restates = nets.back().restates || field(effect_column) == Restates;
    }
}

void Chronicle::emit(const Net &state, Version to)
{
    ExecStoreMinimalTuple(state.row, held_, false);
    slot_getsomeattrs(held_, width_);
    past_.add_state(held_, {state.from, to});
}

void Chronicle::end_state(Vec<Net> &open, const Net &removed, Version at)
{
    const int match = open.index_if([&](const Net &state) { return state.contents == removed.contents; });
    std::swap(open[std::min(match, open.size() - 1)], open.back());
    emit(open.back(), at);
    pfree(open.back().row);
    open.pop();
}

void Chronicle::follow_identity()
{
    const pg::Digest wanted = identity();
    Vec<Net> open;
    Vec<Net> nets;
    for (bool is_first = true; is_at(wanted); is_first = false) {
        const Version at = field(version);
        read_version(wanted, nets);
        for (Net &net : nets) {
            if (net.restates && !open.empty()) {
                casts_hold_ =
                    casts_hold_ && open.find([&](const Net &state) { return state.contents == net.contents; });
                end_state(open, net, at);
            }
            for (; net.count < 0; net.count++) {
                if (!open.empty())
                    end_state(open, net, at);
                else if (is_first || !by_key_)
                    emit({net.row, 0, 0, false, Lifetime::always}, at);
            }
        }
        for (const Net &net : nets) {
            // What a migration found in a row is all that is known of it before.
            for (int64 i = 0; i < net.count; i++)
                open.push({static_cast<MinimalTuple>(memcpy(palloc(net.row->t_len), net.row, net.row->t_len)),
                           net.contents, 1, false, net.restates && is_first ? Lifetime::always : at});
            pfree(net.row);
        }
    }

    for (const Net &state : open)
        emit(state, Lifetime::still);
    if (by_key_ || !open.empty()) {
        pg::set_value(past_.identities_.begin(), 0, UInt64GetDatum(wanted[1]));
        past_.identities_.add(wanted[0]);
    }
}

bool Chronicle::finish()
{
    MemoryContext scratch = new_context();
    for (head_ = sorter_.next(); head_ != nullptr;)
        per_row(scratch, [&] { follow_identity(); });
    MemoryContextDelete(scratch);
    sorter_.close();
    return casts_hold_;
}

Past::Past(const Table &table, Version after, Snapshot snapshot)
    : table_(table), written_(pg::make_slot(pg::make_descriptor(pg::with_numbers(table.types(), 2)))),
      read_(MakeSingleTupleTableSlot(written_->tts_tupleDescriptor, &TTSOpsMinimalTuple))
{
    const bool by_key = !is_seamless(table, after);
    identity_.append(by_key ? table.branch().items[table.item()].key : Span<int>(table.numbers()));
    const Vec<Version> restatements = restatements_after(table, after, snapshot);

    const char *fault = nullptr;
    if (!read_changes(after, restatements, by_key, snapshot, fault)) {
        // Casts would show values that the table never had.
        tuplestore_clear(states_);
        empty_ = true;
        identities_.close();
        identities_ = pg::IntervalIndex({pg::plain_type(INT8OID)});
        read_changes(*std::max_element(restatements.begin(), restatements.end()) - 1, restatements, by_key, snapshot,
                     fault);
        fault = "it computed new values for a column";
    }
    if (fault != nullptr)
        warn(psprintf("some changes to %s from before a migration are passed over: %s",
                      pg::qualified_name(table.capture().source), fault),
             psprintf("They stay in %s until they are purged. The target gets the rows as they are now.",
                      pg::qualified_name(table.capture().change_table)));
}

bool Past::read_changes(Version after, Span<Version> restatements, bool by_key, Snapshot snapshot,
                        const char *&first_fault)
{
    Chronicle chronicle(*this, by_key);
    MemoryContext lasting = CurrentMemoryContext;
    capture::scan_changes(table_.capture().change_table, {after}, snapshot, [&](Change change) {
        const capture::ChangeType type = change.type();
        const bool restates = restatements.contains(change.version());
        if (const char *fault = table_.load(change))
            first_fault = first_fault != nullptr ? first_fault : MemoryContextStrdup(lasting, fault);
        else if (restates && type == capture::ChangeType::Postimage)
            chronicle.add(change.version(), Chronicle::Restates);
        else if (!restates || type != capture::ChangeType::Preimage)
            chronicle.add(change.version(), change.adds() ? Chronicle::Adds : Chronicle::Removes);
        return true;
    });
    capture::scan_unwritten_changes(table_.capture().id, [&](Change change) {
        table_.load(change.row);
        chronicle.add(unwritten, change.adds() ? Chronicle::Adds : Chronicle::Removes);
    });
    return chronicle.finish();
}

void Past::add_state(TupleTableSlot *row, Lifetime lifetime)
{
    const int width = table_.types().size();
    pg::begin_row(written_);
    pg::share_values(row, written_, width);
    pg::set_value(written_, width, Int64GetDatum(lifetime.from));
    pg::set_value(written_, width + 1, Int64GetDatum(lifetime.to));
    tuplestore_puttupleslot(states_, ExecStoreVirtualTuple(written_));
    empty_ = false;
}

void Past::for_each_state(Callback<void(Lifetime)> visit)
{
    const int width = table_.types().size();
    MemoryContext scratch = new_context();
    tuplestore_rescan(states_);
    while (tuplestore_gettupleslot(states_, true, false, read_)) {
        slot_getallattrs(read_);
        table_.unpack(read_);
        per_row(scratch, [&] {
            visit({DatumGetInt64(read_->tts_values[width]), DatumGetInt64(read_->tts_values[width + 1])});
        });
    }
    MemoryContextDelete(scratch);
}

bool Past::is_state()
{
    if (identities_.empty())
        return false;
    const pg::Digest digest = pg::digest_of(table_.registers().slot(), identity_, pg::Lifetime::Session);
    bool found = false;
    identities_.find(digest[0], 0,
                     [&](TupleTableSlot *row) { found = found || DatumGetUInt64(row->tts_values[0]) == digest[1]; });
    return found;
}

void Past::close()
{
    ExecClearTuple(read_);
    tuplestore_end(states_);
    identities_.close();
}

} // namespace cdc::view
