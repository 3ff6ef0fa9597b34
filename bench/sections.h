// Each section gets an empty database that has the extension.
#pragma once

#include "race.h"

namespace bench {

void capture_section(Database &db, const Options &options);
void tpcb_section(Database &db, const Options &options);
void type2_section(Database &db, const Options &options);
void type1_section(Database &db, const Options &options);
void load_section(Database &db, const Options &options);
void snapshot_section(Database &db, const Options &options);
void late_section(Database &db, const Options &options);
void growth_section(Database &db, const Options &options);
void depth_section(Database &db, const Options &options);
void batch_section(Database &db, const Options &options);
void hotkey_section(Database &db, const Options &options);
void idle_section(Database &db, const Options &options);
void steady_section(Database &db, const Options &options);
void expiry_section(Database &db, const Options &options);
void context_section(Database &db, const Options &options);
void health_section(Database &db, const Options &options);
void views_section(Database &db, const Options &options);
void facts_section(Database &db, const Options &options);
void existing_section(Database &db, const Options &options);
void large_section(Database &db, const Options &options);
void clients_section(Database &db, const Options &options);
void cold_section(Database &db, const Options &options);
void hashed_section(Database &db, const Options &options);
void monthly_section(Database &db, const Options &options);
void ddl_section(Database &db, const Options &options);

} // namespace bench
