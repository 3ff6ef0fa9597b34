#include "history/format.h"

#include "pg/error.h"
#include "pg/names.h"
#include "pg/sql.h"

namespace cdc::history {
namespace {

// clang-format off
constexpr std::array known_formats{
    Format{"dbt",             "dbt_valid_from",    "dbt_valid_to",    "dbt_is_deleted", nullptr},
    Format{"dlt",             "_dlt_valid_from",   "_dlt_valid_to",   nullptr,          nullptr},
    Format{"sqlmesh",         "valid_from",        "valid_to",        nullptr,          nullptr},
    Format{"fivetran",        "_fivetran_start",   "_fivetran_end",   nullptr,          "1 millisecond"},
    Format{"temporal_tables", "sys_period",        nullptr,           nullptr,          nullptr},
    Format{"periods",         "system_time_start", "system_time_end", nullptr,          nullptr},
};
// clang-format on

Format own_format(const Flow &flow)
{
    const FlowOptions &options = flow.options;
    const char *marks = options.is_deleted_column;
    const auto is_marks = [](const FlowColumn *column) { return same_text(column->target_name, "is_deleted"); };
    // Another flow may have marked what this one applies.
    if (marks == nullptr && flow.held_columns().find(is_marks) == nullptr)
        marks = "is_deleted";
    return {nullptr, options.valid_from_column, options.valid_to_column, marks, nullptr};
}

class ColumnSearch {
public:
    ColumnSearch(const Layout &layout, const Request &request)
        : layout_(layout), request_(request), has_(pg::columns_of(request.relation)),
          name_(pg::qualified_name(request.relation))
    {
    }

    Columns match();

private:
    const pg::Column *find(const char *name);
    const pg::Column *require(const char *name, const char *argument);
    void match_period(Columns &columns);
    void report_unmatched(const Columns &columns) const;

    const Layout &layout_;
    const Request &request_;
    Vec<pg::Column> has_;
    const char *name_;
    Vec<const pg::Column *> used_;
};

const pg::Column *ColumnSearch::find(const char *name)
{
    return used_.push(pg::named_in_any_case(has_, name, request_.relation));
}

const pg::Column *ColumnSearch::require(const char *name, const char *argument)
{
    if (const pg::Column *column = find(name))
        return column;
    fail(ERRCODE_UNDEFINED_COLUMN,
         name != nullptr ? psprintf("%s has no column \"%s\" for %s", name_, name, argument)
                         : psprintf("%s must be given for %s, whose valid_from is no range", argument, name_),
         psprintf("Give format, or name the column with %s. Its columns are: %s.", argument,
                  pg::name_list(pg::names_of(has_))));
}

void ColumnSearch::match_period(Columns &columns)
{
    const Format format = request_.format != nullptr ? *request_.format : own_format(layout_.flow);
    columns.from = require(request_.valid_from != nullptr ? request_.valid_from : format.valid_from, "valid_from");
    if (!type_is_range(columns.from->type.oid))
        columns.to = require(request_.valid_to != nullptr ? request_.valid_to : format.valid_to, "valid_to");
    else if (request_.valid_to != nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("valid_to does not fit column \"%s\", which is a range", columns.from->name), "Leave it out.");
    columns.deleted =
        request_.is_deleted != nullptr ? require(request_.is_deleted, "is_deleted") : find(format.is_deleted);
}

void ColumnSearch::report_unmatched(const Columns &columns) const
{
    const FlowOptions &options = layout_.flow.options;
    Vec<const char *> ignored;
    for (const pg::Column &column : has_) {
        if (!used_.contains(&column) && !is_added_column(options, column.name))
            ignored.push(column.name);
    }
    Vec<const char *> lacking;
    for (int i = 0; i < layout_.width(); i++) {
        if (columns.held[i] == nullptr && layout_.held[i]->live())
            lacking.push(layout_.held[i]->target_name);
    }
    if (!ignored.empty())
        ereport(NOTICE, errmsg("columns of %s that are not imported: %s", name_, pg::name_list(ignored)));
    if (!lacking.empty())
        ereport(NOTICE,
                errmsg("columns that %s lacks, and that are NULL in its versions: %s", name_, pg::name_list(lacking)));
}

Columns ColumnSearch::match()
{
    Columns columns;
    match_period(columns);
    columns.number = find(layout_.flow.options.surrogate_key);
    for (const FlowColumn *held : layout_.held) {
        const pg::Column *column = columns.held.push(find(held->target_name));
        if (column == nullptr && held->key_position)
            fail(ERRCODE_UNDEFINED_COLUMN,
                 psprintf("%s has no column \"%s\", which is a key of flow %s", name_, held->target_name,
                          layout_.flow.name()),
                 "Import a view that gives its columns the target's names.");
    }
    report_unmatched(columns);
    return columns;
}

} // namespace

Span<const Format> formats()
{
    return {known_formats.data(), known_formats.size()};
}

Columns match_columns(const Layout &layout, const Request &request)
{
    return ColumnSearch(layout, request).match();
}

} // namespace cdc::history
