// Builds SQL text. Names and values go in only through the wrappers here, which quote them.
#pragma once

#include "pg/types.h"

namespace cdc::pg {

struct Ident {
    const char *name;
};

struct Literal {
    const char *text;
};

// A relation by its qualified name.
struct Table {
    Oid oid;
};

// A type as a column definition needs it, with its collation.
struct Declared {
    Type type;
};

// A comparison by the type's own operator class, which a bare operator would miss under a fixed search_path.
struct Operator {
    Oid type;
    StrategyNumber strategy;
};

// Prints nothing the first time.
class Separator {
public:
    explicit Separator(const char *text = ", ") : text_(text) {}
    const char *operator()() { return std::exchange(first_, false) ? "" : text_; }

private:
    const char *text_;
    bool first_ = true;
};

class Sql {
public:
    Sql() { initStringInfo(&text_); }

    Sql &operator<<(const char *text);
    Sql &operator<<(int64 number);
    Sql &operator<<(Ident ident) { return *this << quote_identifier(ident.name); }
    Sql &operator<<(Literal literal) { return *this << quote_literal_cstr(literal.text); }
    Sql &operator<<(Table table);
    Sql &operator<<(Type type);
    Sql &operator<<(Declared declared);
    Sql &operator<<(Operator op);

    const char *text() const { return text_.data; }

private:
    StringInfoData text_{};
};

// A source's column, for one side of an Operator. The server compares a domain over an enum only when it is cast.
const char *comparable(const char *column, Oid base_type);
// Quoted, with commas.
const char *name_list(const Vec<const char *> &names);
const char *constraint_name(Oid constraint);
const char *collation_name(Oid collation);

} // namespace cdc::pg
