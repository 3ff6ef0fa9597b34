#include "erasure/subject.h"

#include "pg/error.h"
#include "pg/json.h"
#include "pg/names.h"
#include "pg/session.h"
#include "pg/sql.h"

namespace cdc::erasure {
namespace {

template <typename T>
Span<T> concatenated(Span<T> first, Span<T> second)
{
    Vec<T> all;
    all.append(first);
    all.append(second);
    return all;
}

Names follow(Names names, Span<Link> links, Callback<bool(const Link &)> is_taken)
{
    Vec<const char *> found;
    for (const Link &link : links) {
        if (is_taken(link) && has_name(names, link.from))
            add_name_once(found, link.to);
    }
    return found;
}

Span<Names> follow_plainly(Span<Names> columns, Span<Link> links)
{
    Vec<Names> found;
    for (const Names names : columns)
        found.push(follow(names, links, [](const Link &link) { return !link.is_computed; }));
    return found;
}

struct Member {
    const pg::Column *column;
    JsonbValue value;
};

// In the order of the columns.
Vec<Member> members_of(Datum object, Oid relation, Span<pg::Column> columns)
{
    Vec<Member> members;
    pg::for_each_member(object, [&](const char *name, const JsonbValue &value) {
        const pg::Column *column = pg::named_in_any_case(columns, name, relation);
        if (column == nullptr)
            fail(ERRCODE_UNDEFINED_COLUMN,
                 psprintf("\"%.200s\" is none of the columns of %s that can be named", name,
                          pg::qualified_name(relation)),
                 psprintf("Use one of %s.", pg::name_list(pg::names_of(columns))));
        if (members.find([&](const Member &other) { return other.column == column; }) != nullptr)
            fail(ERRCODE_DUPLICATE_COLUMN, psprintf("it names column \"%s\" twice", column->name), nullptr);
        members.push({column, value});
    });
    if (members.empty())
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "it must be a JSON object that names a column", nullptr);
    std::sort(members.begin(), members.end(), [](const Member &a, const Member &b) { return a.column < b.column; });
    return members;
}

bool has_columns(const Criterion &criterion, Span<Member> members)
{
    return std::equal(criterion.columns.begin(), criterion.columns.end(), members.begin(), members.end(),
                      [](Names names, const Member &member) { return same_text(names[0], member.column->name); });
}

Criterion criterion_for(Span<Member> members)
{
    Vec<Names> names;
    Vec<pg::Type> types;
    for (const Member &member : members) {
        const pg::Column &column = *member.column;
        if (!OidIsValid(pg::less_than_operator(column.type.oid)))
            fail(ERRCODE_DATATYPE_MISMATCH,
                 psprintf("column \"%s\" has type %s, which cannot be compared", column.name,
                          pg::type_name(column.type)),
                 "Name the row's key instead.");
        names.push(Vec<const char *>{column.name});
        // With no length or scale, or a value would be rounded until it matched.
        types.push({column.type.oid, -1, column.type.collation});
    }
    return {names, make<ValueSet>(types), true};
}

// One for each set of columns that the objects name.
Vec<Criterion> read_criteria(Oid relation, Span<pg::Column> columns, Datum match)
{
    Vec<Criterion> criteria;
    MemoryContext lasting = CurrentMemoryContext;
    MemoryContext scratch = new_context();
    pg::for_each_element(match, [&](const JsonbValue &element) {
        per_row(scratch, [&] {
            const Vec<Member> members = members_of(pg::as_jsonb(element), relation, columns);
            Criterion *criterion = criteria.find([&](const Criterion &other) { return has_columns(other, members); });
            if (criterion == nullptr)
                in_context(lasting, [&] { criterion = &criteria.push(criterion_for(members)); });
            Vec<Datum> values;
            for (const Member &member : members) {
                // As a text, a list of people would match nobody.
                if (member.value.type == jbvBinary && TypeCategory(member.column->type.oid) == TYPCATEGORY_STRING)
                    fail(ERRCODE_INVALID_PARAMETER_VALUE,
                         psprintf("column \"%s\" takes one text, not an array or object", member.column->name),
                         nullptr);
                const NullableDatum cell = pg::from_json(member.value, criterion->values->types()[values.size()]);
                if (cell.isnull)
                    fail(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                         psprintf("column \"%s\" is null, which equals nothing", member.column->name), nullptr);
                values.push(cell.value);
            }
            criterion->values->add(values.begin());
        });
    });
    return criteria;
}

Vec<Replacement> read_replacements(Oid relation, Span<pg::Column> columns, Datum replace_with)
{
    Vec<Replacement> replacements;
    for (const Member &member : members_of(replace_with, relation, columns)) {
        const NullableDatum cell = pg::from_json(member.value, member.column->type);
        Replacement &replacement = replacements.push({Vec<const char *>{member.column->name}, nullptr});
        if (!cell.isnull)
            pg::as_owner(GetUserId(), nullptr,
                         [&] { replacement.text = pg::to_text(cell.value, member.column->type.oid); });
    }
    return replacements;
}

} // namespace

bool covers(Names names, Span<Names> columns)
{
    const auto is_there = [&](const char *name) { return has_name(names, name); };
    return columns.find([&](Names choices) { return choices.find(is_there) == nullptr; }) == nullptr;
}

Subject Subject::through(Span<Link> links) const
{
    Vec<Criterion> passed;
    for (const Criterion &criterion : criteria) {
        Vec<Mark> others;
        for (const Mark &mark : criterion.others)
            others.push(
                {follow(mark.columns, links, [](const Link &link) { return !link.is_computed && !link.is_former; }),
                 mark.text});
        passed.push({follow_plainly(criterion.columns, links), criterion.values, criterion.is_given, others});
    }
    Vec<Replacement> replaced;
    for (const Replacement &replacement : replacements) {
        for (const bool is_computed : {false, true}) {
            for (const bool is_former : {false, true}) {
                const Names columns = follow(replacement.columns, links, [&](const Link &link) {
                    return link.is_computed == is_computed && link.is_former == is_former;
                });
                if (!columns.empty())
                    replaced.push({columns, is_computed ? nullptr : replacement.text,
                                   is_computed || replacement.is_computed, is_former || replacement.is_former});
            }
        }
    }
    Vec<const char *> owned;
    for (const Link &link : links) {
        if (owns(link.from))
            owned.push(link.to);
    }
    Vec<Span<Names>> keys;
    for (const Span<Names> key : unique_keys)
        keys.push(follow_plainly(key, links));
    const auto any = [](const Link &) { return true; };
    return {passed, replaces, replaced, owned, follow(foreign, links, any), follow(lost, links, any), keys};
}

Subject Subject::with(const Criterion &criterion) const
{
    Subject result = *this;
    result.criteria = concatenated<Criterion>(criteria, Vec<Criterion>{criterion});
    return result;
}

Subject Subject::with(const Replacement &replacement) const
{
    Subject result = *this;
    result.replacements = concatenated<Replacement>(replacements, Vec<Replacement>{replacement});
    return result;
}

Subject Subject::with_lost(Names columns) const
{
    Subject result = *this;
    result.lost = concatenated(lost, columns);
    return result;
}

Subject Subject::with_unique_key(Names columns) const
{
    Vec<Names> key;
    for (const char *name : columns)
        key.push(Vec<const char *>{name});
    Subject result = *this;
    result.unique_keys = concatenated<Span<Names>>(unique_keys, Vec<Span<Names>>{key});
    return result;
}

bool Subject::can_be_matched_by(Names columns) const
{
    return criteria.find([&](const Criterion &one) { return one.is_given && covers(columns, one.columns); }) != nullptr;
}

bool Subject::is_identified_by(Names columns) const
{
    return unique_keys.find([&](Span<Names> key) { return covers(columns, key); }) != nullptr;
}

Subject Subject::joined_to(Names columns) const
{
    Subject result = *this;
    result.foreign = concatenated(foreign, columns);
    return result;
}

Subject Subject::without(Span<Mark> others) const
{
    Vec<Criterion> narrowed;
    for (const Criterion &criterion : criteria)
        narrowed.push(criterion).others = concatenated(criterion.others, others);
    Subject result = *this;
    result.criteria = narrowed;
    return result;
}

Subject Subject::without_keys() const
{
    Vec<Criterion> given;
    for (const Criterion &criterion : criteria) {
        if (criterion.is_given)
            given.push(criterion);
    }
    Subject result = *this;
    result.criteria = given;
    return result;
}

const Replacement *Subject::replacement_of(const char *column) const
{
    return replacements.find([&](const Replacement &replacement) { return has_name(replacement.columns, column); });
}

Oid reader_of(Oid relation)
{
    return pg::is_own(relation) ? pg::owner_of(relation) : GetUserId();
}

Subject read_subject(Oid relation, Span<pg::Column> columns, Datum match, std::optional<Datum> replace_with)
{
    Subject subject;
    pg::as_role(reader_of(relation), [&] {
        pg::reading_argument("match", R"(Give an object such as '{"id": 7}', or an array of such.)",
                             [&] { subject.criteria = read_criteria(relation, columns, match); });
        subject.replaces = replace_with.has_value();
        if (replace_with)
            pg::reading_argument("replace_with", R"(Give an object such as '{"email": null}'.)",
                                 [&] { subject.replacements = read_replacements(relation, columns, *replace_with); });
    });
    return subject;
}

} // namespace cdc::erasure
