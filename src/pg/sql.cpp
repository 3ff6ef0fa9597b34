#include "pg/sql.h"

#include "pg/relation.h"

namespace cdc::pg {

Sql &Sql::operator<<(const char *text)
{
    appendStringInfoString(&text_, text);
    return *this;
}

Sql &Sql::operator<<(int64 number)
{
    appendStringInfo(&text_, INT64_FORMAT, number);
    return *this;
}

Sql &Sql::operator<<(Table table)
{
    return *this << qualified_name(table.oid);
}

Sql &Sql::operator<<(Type type)
{
    return *this << format_type_extended(type.oid, type.typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

Sql &Sql::operator<<(Declared declared)
{
    *this << declared.type;
    if (declared.type.collation != get_typcollation(declared.type.oid) && OidIsValid(declared.type.collation))
        *this << " COLLATE " << collation_name(declared.type.collation);
    return *this;
}

Sql &Sql::operator<<(Operator op)
{
    const TypeCacheEntry *type = lookup_type_cache(op.type, TYPECACHE_BTREE_OPFAMILY);
    const Oid oid = get_opfamily_member(type->btree_opf, type->btree_opintype, type->btree_opintype,
                                        static_cast<int16>(op.strategy));
    HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(oid));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "no comparison operator for type %u", op.type);
    auto *form = reinterpret_cast<Form_pg_operator>(GETSTRUCT(tuple));
    *this << " OPERATOR(" << Ident{get_namespace_name(form->oprnamespace)} << "." << NameStr(form->oprname) << ") ";
    ReleaseSysCache(tuple);
    return *this;
}

const char *comparable(const char *column, Oid base_type)
{
    return type_is_enum(base_type) ? (Sql() << Ident{column} << "::" << plain_type(base_type)).text()
                                   : quote_identifier(column);
}

const char *name_list(const Vec<const char *> &names)
{
    Sql list;
    Separator comma;
    for (const char *name : names)
        list << comma() << Ident{name};
    return list.text();
}

const char *constraint_name(Oid constraint)
{
    HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for constraint %u", constraint);
    auto *form = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(tuple));
    const char *name = quote_qualified_identifier(get_namespace_name(form->connamespace), NameStr(form->conname));
    ReleaseSysCache(tuple);
    return name;
}

const char *collation_name(Oid collation)
{
    HeapTuple tuple = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for collation %u", collation);
    auto *form = reinterpret_cast<Form_pg_collation>(GETSTRUCT(tuple));
    const char *name = quote_qualified_identifier(get_namespace_name(form->collnamespace), NameStr(form->collname));
    ReleaseSysCache(tuple);
    return name;
}

} // namespace cdc::pg
