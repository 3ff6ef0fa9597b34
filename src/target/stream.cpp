#include "target/stream.h"

#include "pg/json.h"
#include "pg/row_room.h"
#include "pg/spi.h"

namespace cdc::target {
namespace {

// Without those whose values have left the change table.
Vec<TargetColumn> written_columns(const Layout &layout)
{
    Vec<TargetColumn> columns;
    for (const TargetColumn &column : layout.shape.present()) {
        if (column.role != &held_role || layout.offer.find(layout.held[column.held]->id)->position >= 0)
            columns.push(column);
    }
    return columns;
}

class Stream final : public Writing {
public:
    explicit Stream(const Opening &opening)
        : layout_(opening.layout), rejects_(opening.rejects), columns_(written_columns(layout_)),
          fields_(pg::fields_of(columns_)), rows_(pg::types_of(columns_)), room_(layout_.flow.target(), fields_)
    {
    }

    bool take(scd::Row, scd::KeyEvents &events) override
    {
        while (const scd::Event *event = events.next())
            append(*event);
        return true;
    }

    void write(Counts &counts, Progress &) override
    {
        const int64 count = rows_.count();
        const int64 written = rows_.feed(pg::Sql() << "INSERT INTO " << pg::Table{layout_.flow.target()} << " ("
                                                   << pg::name_list(pg::names_of(columns_)) << ") SELECT * FROM r");
        require_all_written(layout_.flow, written, count);
        counts.inserted += count;
    }

private:
    void append(const scd::Event &event)
    {
        scd::TargetRow row;
        row.values = event.values;
        row.deleted = event.operation == scd::Operation::Delete;
        Makings makings{row};
        makings.stamp = event.sequence;

        TupleTableSlot *slot = rows_.begin();
        layout_.shape.fill(slot, columns_, makings);
        const auto value = [&](int position) { return pg::cell_in(slot, position); };
        if (const char *misfit = room_.misfit(value))
            rejects_.add(pg::JsonShape(fields_).convert(slot->tts_values, slot->tts_isnull), {}, misfit);
        else
            rows_.add();
    }

    const Layout &layout_;
    Rejects &rejects_;
    Vec<TargetColumn> columns_;
    Vec<pg::Field> fields_;
    pg::Rows rows_;
    pg::RowRoom room_;
};

} // namespace

Writing &open_stream(const Opening &opening)
{
    return *make<Stream>(opening);
}

} // namespace cdc::target
