#include "target/helpers.h"

#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"
#include "target/tables.h"

namespace cdc::target {
namespace {

using pg::plain_type;
using pg::Sql;
using pg::Table;

constexpr const char *comment_start = "Kept by cdc_scd for flow ";

bool has_comment_starting(Oid table, const char *start)
{
    const char *comment = GetComment(table, RelationRelationId, 0);
    return comment != nullptr && strncmp(comment, start, strlen(start)) == 0;
}

// Whether an earlier flow of this owner left the table behind. A dump may have been made without comments.
bool is_left_behind(Oid table, const Vec<pg::Column> &columns)
{
    if (get_rel_relkind(table) != RELKIND_RELATION || pg::owner_of(table) != GetUserId() || catalog::is_in_use(table))
        return false;
    const Vec<pg::Column> has = pg::columns_of(table);
    return has_comment_starting(table, comment_start) ||
           std::equal(
               has.begin(), has.end(), columns.begin(), columns.end(),
               [](const pg::Column &a, const pg::Column &b) { return same_text(a.name, b.name) && a.type == b.type; });
}

// What such a table holds means nothing to a new flow, so one that was left behind makes way. If something depends on
// it, it stays, and the new one gets another name.
pg::TableName claim_name(const Flow &flow, const char *suffix, const Vec<pg::Column> &columns)
{
    return pg::name_beside(flow.target(), suffix, [&](Oid holder) {
        return is_left_behind(holder, columns) && pg::drop_unless_needed([&] { pg::drop_table(holder); });
    });
}

// Its rows are the user's to delete, so they stay.
void take_over_staging(Oid table, const Vec<pg::Column> &columns)
{
    if (!is_left_behind(table, columns))
        fail(ERRCODE_DUPLICATE_TABLE,
             psprintf("cannot create staging table %s: the name is taken", pg::qualified_name(table)),
             "Drop or rename that relation.");
    for (const pg::Column &wanted : columns) {
        if (const std::optional<pg::Column> existing = pg::find_column(table, wanted.name))
            require_to_fit(table, *existing, wanted.type);
        else
            pg::add_column(table, wanted.name, wanted.type, nullptr);
    }
    pg::revoke_grants(table);
}

Oid create_helper(const Flow &flow, pg::TableName name, const Vec<pg::Column> &columns, const char *comment)
{
    pg::require_room(name.qualified(), columns, "Hold fewer columns, with columns or except_columns.");
    const Oid table = pg::create_table(name, columns);
    pg::set_comment(table, psprintf("%s%s: %s", comment_start, flow.name(), comment));
    return table;
}

Oid create_ledger(const Layout &layout)
{
    Vec<pg::Column> columns{{"kind", plain_type(INT2OID)}, {"deleted", plain_type(BOOLOID)}};
    for (int i = 0; i < layout.rules.sequence_count; i++)
        columns.push({ledger_sequence_name(i), layout.types[layout.width() + i]});
    for (int i = 0; i < layout.width(); i++)
        columns.push({ledger_value_name(*layout.held[i]), layout.types[i]});

    const Oid ledger = create_helper(layout.flow, claim_name(layout.flow, "ledger", columns), columns,
                                     "what late events need and the target cannot tell");
    pg::add_index(ledger, layout.ledger_order());
    // A publication of all tables would otherwise forbid deleting from it.
    pg::execute_ddl(Sql() << "ALTER TABLE " << Table{ledger} << " REPLICA IDENTITY FULL");
    return ledger;
}

Oid create_staging(Flow &flow, const Offer &offer)
{
    Vec<pg::Column> columns{{"_batch_id", plain_type(INT8OID), true}};
    for (FlowColumn *column : flow.read_columns()) {
        const auto taken = [&](const char *candidate) { return pg::named(columns, candidate) != nullptr; };
        column->staging_name =
            taken(column->source_name) ? pg::numbered_name(column->source_name, taken) : column->source_name;
        columns.push({column->staging_name, offer.find(column->id)->type});
    }

    const pg::TableName name = pg::name_beside(flow.target(), "staging", [&](Oid holder) {
        // A shortened name may be that of a similar target's table.
        const char *start = psprintf("%s%s:", comment_start, flow.name());
        return !pg::must_shorten(flow.target(), "staging") ||
               (is_left_behind(holder, columns) && has_comment_starting(holder, start));
    });
    if (const Oid existing = name.lookup(); OidIsValid(existing)) {
        take_over_staging(existing, columns);
        return existing;
    }
    const Oid staging = create_helper(flow, name, columns, "the rows that each batch read");
    pg::add_index(staging, {"_batch_id"});
    pg::execute_ddl(Sql() << "ALTER TABLE " << Table{staging} << " REPLICA IDENTITY FULL");
    return staging;
}

} // namespace

void create_helper_tables(Flow &flow, const Offer &offer, bool staging)
{
    const Layout layout(flow, offer);
    if (layout.rules.recall != scd::Recall::Nothing)
        flow.options.ledger = create_ledger(layout);
    index_ledger_by_sequence(flow);

    if (flow.options.source_kind == SourceKind::Watermark) {
        const Vec<pg::Column> columns{{"digest", plain_type(UUIDOID)}};
        flow.options.seen =
            create_helper(flow, claim_name(flow, "seen", columns), columns, "the rows that it will read again");
        pg::add_primary_key(flow.options.seen, {"digest"});
    }
    if (staging)
        flow.options.staging = create_staging(flow, offer);
}

void require_helper_tables(const Flow &flow)
{
    const bool lacks_ledger = !flow.in_role(&FlowColumn::sequence_position).empty() && !pg::exists(flow.options.ledger);
    const bool lacks_seen = flow.options.source_kind == SourceKind::Watermark && !pg::exists(flow.options.seen);
    if (lacks_ledger || lacks_seen)
        fail(ERRCODE_UNDEFINED_TABLE,
             psprintf(lacks_ledger ? "the ledger of flow %s was dropped"
                                   : "the table of rows seen by flow %s was dropped",
                      flow.name()),
             "The flow cannot go on without it. Call cdc_scd.drop_flow(), and create the flow again.");
}

void index_ledger_by_sequence(const Flow &flow)
{
    if (flow.options.max_lateness != nullptr &&
        !pg::has_index_starting_with(flow.options.ledger, ledger_sequence_name(0)))
        pg::add_index(flow.options.ledger, {ledger_sequence_name(0)});
}

} // namespace cdc::target
