#include "model/column_fit.h"

#include "pg/cast.h"
#include "pg/error.h"
#include "pg/sql.h"

namespace cdc {
namespace {

const char *describe(pg::Type type)
{
    return pg::compares_by_bytes(type.collation)
               ? pg::type_name(type)
               : psprintf("%s COLLATE %s", pg::type_name(type), pg::collation_name(type.collation));
}

} // namespace

bool fits(pg::Type existing, pg::Type wanted)
{
    // A string that is too long is an error, but a number or a time would be rounded.
    const bool strings = pg::interchangeable(existing.oid, TEXTOID) && pg::interchangeable(wanted.oid, TEXTOID);
    const bool same_equality = existing.collation == wanted.collation ||
                               (pg::compares_by_bytes(existing.collation) && pg::compares_by_bytes(wanted.collation));
    return same_equality && (strings || (existing.oid == wanted.oid && pg::widens(wanted, existing)));
}

void require_to_fit(Oid table, const pg::Column &existing, pg::Type wanted)
{
    if (!fits(existing.type, wanted))
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("column \"%s\" of %s has type %s, where the flow needs %s", existing.name,
                      pg::qualified_name(table), describe(existing.type), describe(wanted)),
             psprintf("Run: ALTER TABLE %s ALTER %s TYPE %s%s. Or rename the column out of the way.",
                      pg::qualified_name(table), quote_identifier(existing.name), describe(wanted),
                      pg::can_assign(existing.type.oid, wanted.oid)
                          ? ""
                          : psprintf(" USING %s::text::%s", quote_identifier(existing.name), pg::type_name(wanted))));
}

void require_readable_as(Oid table, const char *column, pg::Type type)
{
    const pg::Column existing = pg::required_column(table, column);
    type.collation = existing.type.collation;
    require_to_fit(table, existing, type);
}

void require_sequence_collation(Oid table, const char *column, pg::Type type)
{
    if (pg::required_column(table, column).type.collation != type.collation)
        fail(ERRCODE_COLLATION_MISMATCH,
             psprintf("column \"%s\" of %s has another collation than sequence_by", column, pg::qualified_name(table)),
             psprintf("Alter it to type %s COLLATE %s.", pg::type_name(type), pg::collation_name(type.collation)));
}

} // namespace cdc
