#include "model/integrity.h"

#include "catalog/store.h"
#include "model/shape.h"

namespace cdc {
namespace {

bool options_agree(const Flow &flow, const SourceKind &kind)
{
    const FlowOptions &options = flow.options;
    const int32 type = options.scd_type.value_or(1);
    const auto is_misnamed = [&](const Role *role) {
        if (role->name == nullptr || role->need == Role::Need::Request)
            return false;
        return options.*role->name != nullptr ? !role->is_needed_by(options)
                                              : role->is_needed_by(options) && !role->is(Role::Optional);
    };
    return type >= 1 && type <= 3 && kind.has_columns_of_capture() == options.capture_id.has_value() &&
           kind.is(SourceKind::View) == options.reads_view && pg_strcasecmp(options.source_kind, kind.name) == 0 &&
           added_roles(options).find(is_misnamed) == nullptr &&
           (!options.has_unknown_member || options.surrogate_key != nullptr) &&
           (!options.context || kind.is(SourceKind::UniqueKeys)) && (type == 2 || !flow.has_rules_across_periods()) &&
           (!options.update_list || flow.heir_of(*options.update_list) != nullptr) &&
           (options.flag_true == nullptr) == (options.flag_false == nullptr);
}

// How many columns have the role, or -1 unless their positions count up from zero.
int count_in_role(const Flow &flow, std::optional<int32> FlowColumn::*position)
{
    const Vec<FlowColumn *> columns = flow.in_role(position);
    for (int i = 0; i < columns.size(); i++) {
        if (columns[i]->*position != i)
            return -1;
    }
    return columns.size();
}

bool roles_agree(const Flow &flow, const SourceKind &kind)
{
    const int keys = count_in_role(flow, &FlowColumn::key_position);
    const int sequence = count_in_role(flow, &FlowColumn::sequence_position);
    const int order = count_in_role(flow, &FlowColumn::order_position);
    const int checkpoint = flow.progress.checkpoint.watermark.size();
    return (flow.is_stream() ? keys == 0 : keys > 0) && sequence >= (kind.is(SourceKind::InOrder) ? 0 : 1) &&
           (kind.is(SourceKind::OrderBy) ? order > 0 : order == 0) && (checkpoint == 0 || checkpoint == order);
}

bool columns_agree(const Flow &flow, const Offer &offer)
{
    int32 number = 0;
    for (int i = 0; i < flow.columns.size(); i++) {
        const FlowColumn &column = flow.columns[i];
        const bool is_offered = offer.kind->has_columns_of_capture()
                                    ? i < offer.columns.size() && offer.columns[i].id == column.id
                                    : column.is_set_aside() || column.id == ColumnId{++number};
        if (!is_offered || (column.is_set_aside() && column.live()) || (column.key_position && !column.held()) ||
            (column.key_position &&
             (column.overwrites || (flow.options.has_unknown_member && column.unknown_value == nullptr))) ||
            (column.previous_name != nullptr && !flow.keeps_previous()))
            return false;
    }
    return !flow.columns.empty();
}

} // namespace

void require_whole(const Flow &flow, const Offer &offer)
{
    const char *fault = !options_agree(flow, *offer.kind) ? "its options contradict each other"
                        : !columns_agree(flow, offer)     ? "its columns are not those of its source"
                        : !roles_agree(flow, *offer.kind) ? "its keys, sequence or checkpoint are incomplete"
                                                          : nullptr;
    if (fault != nullptr)
        catalog::fail_as_damaged(psprintf("flow %s", flow.name()), fault);
}

void require_whole(const Flow &flow, const SourceKind &kind)
{
    Offer last_seen{&kind, InvalidOid, {}};
    for (const FlowColumn &column : flow.columns)
        last_seen.columns.push({column.id, column.state, column.source_name, {}});
    require_whole(flow, last_seen);
}

} // namespace cdc
