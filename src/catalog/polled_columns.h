// Polled flows match their source's columns by name. These tell them what names alone would hide.
// The caller has locked the source exclusively.
#pragma once

#include "catalog/records.h"

namespace cdc::catalog {

void note_renamed_column(Oid source, const char *from, const char *to);
void note_retyped_column(Oid source, const char *name, Retyping retyping);
void note_dropped_column(Oid source, const char *name);

} // namespace cdc::catalog
