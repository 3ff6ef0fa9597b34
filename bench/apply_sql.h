// Keeping a dimension of "customers" in plain SQL. Each text is one transaction.
#pragma once

#include <string>

namespace bench {

// The first fills the table "planned" for the picked keys; the second only writes it.
std::string plan_bare_writes(const std::string &target);
std::string bare_writes(const std::string &target);

// The same for an UPDATE by key and an INSERT. They repeat the source's values, so a flow can share the target.
std::string plan_keyed_writes(const std::string &source);
std::string keyed_writes(const std::string &target);

// Both read the change table past a version.
std::string window_sql(const std::string &target, long checkpoint);
std::string upsert_sql(const std::string &target, long checkpoint);

std::string full_comparison(const std::string &target);

} // namespace bench
