#include "target/repeated_events.h"

#include "model/event_row.h"

namespace cdc::target {
namespace {

TupleDesc row_shape(const Layout &layout)
{
    Vec<pg::Type> types = event_row_types(layout);
    types.push(layout.instant_type());
    types.push(pg::plain_type(BOOLOID));
    return pg::make_descriptor(types);
}

} // namespace

RepeatedEvents::RepeatedEvents(const Layout &layout)
    : layout_(layout), input_(pg::make_slot(row_shape(layout))),
      output_(MakeSingleTupleTableSlot(input_->tts_tupleDescriptor, &TTSOpsMinimalTuple)),
      observed_column_(input_->tts_tupleDescriptor->natts - 2), yields_column_(observed_column_ + 1)
{
}

void RepeatedEvents::take_all(scd::KeyEvents &events)
{
    tuplestore_clear(store_);
    while (const scd::Event *event = events.next()) {
        per_row(scratch_, [&] {
            pg::begin_row(input_);
            put_event(layout_, *event, input_);
            pg::set_value(input_, observed_column_, event->observed.value_or(0), !event->observed);
            pg::set_value(input_, yields_column_, BoolGetDatum(event->yields));
            tuplestore_putvalues(store_, input_->tts_tupleDescriptor, input_->tts_values, input_->tts_isnull);
        });
    }
}

const scd::Event *RepeatedEvents::next()
{
    // A row that is read back from disk is allocated here, and the slot frees it when it gets the next.
    bool found = false;
    in_context(output_->tts_mcxt, [&] { found = tuplestore_gettupleslot(store_, true, false, output_); });
    if (!found)
        return nullptr;
    slot_getallattrs(output_);
    event_ = event_in(layout_, output_);
    if (!output_->tts_isnull[observed_column_])
        event_.observed = output_->tts_values[observed_column_];
    event_.yields = DatumGetBool(output_->tts_values[yields_column_]);
    return &event_;
}

} // namespace cdc::target
