#include "capture_methods.h"

namespace bench {
namespace {

const char log_table[] = R"(
    CREATE TABLE customers_changes (
        _commit_version bigint, _commit_timestamp timestamptz, _ordinal bigint, _change_type text, LIKE customers,
        PRIMARY KEY (_commit_version, _ordinal));
    CREATE SEQUENCE counter CACHE 1000;)";

const char row_trigger[] = R"(
    CREATE FUNCTION log_insert() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO customers_changes VALUES (txid_current(), now(), nextval('counter'), 'insert', NEW.*);
        RETURN NULL;
    END $$;
    CREATE FUNCTION log_update() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO customers_changes VALUES (txid_current(), now(), nextval('counter'), 'update_preimage', OLD.*),
                                             (txid_current(), now(), nextval('counter'), 'update_postimage', NEW.*);
        RETURN NULL;
    END $$;
    CREATE TRIGGER log_insert AFTER INSERT ON customers FOR EACH ROW EXECUTE FUNCTION log_insert();
    CREATE TRIGGER log_update AFTER UPDATE ON customers FOR EACH ROW EXECUTE FUNCTION log_update())";

const char serial_trigger[] = R"(
    CREATE TABLE customers_changes (
        _ordinal bigserial PRIMARY KEY, _commit_timestamp timestamptz, _change_type text, LIKE customers);
    CREATE FUNCTION log_update() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO customers_changes VALUES (DEFAULT, now(), 'update_preimage', OLD.*),
                                             (DEFAULT, now(), 'update_postimage', NEW.*);
        RETURN NULL;
    END $$;
    CREATE TRIGGER log_update AFTER UPDATE ON customers FOR EACH ROW EXECUTE FUNCTION log_update())";

// It pairs images by position, which spares it a join, and so also records updates that change nothing.
// Old images are numbered before new ones, so that the index only ever grows at its end.
const char statement_trigger[] = R"(
    CREATE FUNCTION log_insert() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        version bigint := nextval('counter');
    BEGIN
        INSERT INTO customers_changes SELECT version, now(), row_number() OVER (), 'insert', * FROM new_rows;
        RETURN NULL;
    END $$;
    CREATE FUNCTION log_update() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        version bigint := nextval('counter');
    BEGIN
        INSERT INTO customers_changes
        SELECT version, now(), row_number() OVER (), *
        FROM (SELECT 'update_preimage', * FROM old_rows UNION ALL SELECT 'update_postimage', * FROM new_rows) images;
        RETURN NULL;
    END $$;
    CREATE TRIGGER log_insert AFTER INSERT ON customers REFERENCING NEW TABLE AS new_rows
        FOR EACH STATEMENT EXECUTE FUNCTION log_insert();
    CREATE TRIGGER log_update AFTER UPDATE ON customers REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
        FOR EACH STATEMENT EXECUTE FUNCTION log_update())";

const char attach_pgq[] = R"(
    SELECT pgq.create_queue('trial');
    CREATE TRIGGER log AFTER INSERT OR UPDATE OR DELETE ON customers
        FOR EACH ROW EXECUTE FUNCTION pgq.jsontriga('trial'))";

const char attach_periods[] = R"(
    SELECT periods.add_system_time_period('customers');
    SELECT periods.add_system_versioning('customers'))";

const char detach_periods[] = R"(
    SELECT periods.drop_system_versioning('customers', 'CASCADE', purge => true);
    SELECT periods.drop_system_time_period('customers'))";

CaptureMethod untracked()
{
    return {"untracked", "", "", "", "", 0, 0, false};
}

CaptureMethod ours()
{
    return {"cdc_scd",
            "",
            "SELECT cdc_scd.track('customers')",
            "SELECT cdc_scd.untrack('customers', true)",
            "customers_changes",
            1,
            2,
            true};
}

} // namespace

void CaptureMethod::attach_to(Database &db) const
{
    if (!attach.empty())
        db.run(attach);
}

void CaptureMethod::drop_trial(Database &db) const
{
    if (!detach.empty())
        db.run(detach);
    db.run("DROP SCHEMA trial CASCADE");
}

std::vector<CaptureMethod> one_row_methods()
{
    return {untracked(), ours(), {"serial row trigger", "", serial_trigger, "", "customers_changes", 0, 2, false}};
}

std::vector<CaptureMethod> capture_methods()
{
    const std::string log = log_table;
    return {
        untracked(),
        ours(),
        {"statement trigger", "", log + statement_trigger, "", "customers_changes", 1, 2, true},
        {"row trigger", "", log + row_trigger, "", "customers_changes", 1, 2, true},
        {"PgQ", "pgq", attach_pgq, "SELECT pgq.drop_queue('trial')", "pgq.event_template", 1, 1, false},
        {"periods", "periods", attach_periods, detach_periods, "customers_history", 0, 1, false},
        {"table_log", "table_log", "SELECT table_log_init(4, 'trial', 'customers', 'trial', 'customers_log')", "",
         "customers_log", 1, 2, false},
    };
}

} // namespace bench
