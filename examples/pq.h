// A libpq connection that throws on every error. The consumer, the benchmark and the stress driver all use it.
#pragma once

#include <libpq-fe.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace pq {

// Values are text, and NULL is empty.
using Rows = std::vector<std::vector<std::string>>;

struct Error : std::runtime_error {
    Error(const char *state, const std::string &message, bool connection_lost)
        : std::runtime_error(message), sqlstate(state != nullptr ? state : "08006"), lost(connection_lost)
    {
    }

    bool is_cancel() const { return sqlstate == "57014"; }

    std::string sqlstate;
    // The statement may or may not have taken effect.
    bool lost;
};

class Connection {
public:
    // Takes a connection string or a database's name. The PG* variables fill in the rest.
    explicit Connection(const std::string &conninfo, const std::string &application = "")
    {
        const std::array<const char *, 3> keys{"dbname", "application_name", nullptr};
        const std::array<const char *, 3> values{conninfo.c_str(), application.c_str(), nullptr};
        handle_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
        if (!is_open())
            throw Error(nullptr, PQerrorMessage(handle()), true);
    }

    std::string name() const { return PQdb(handle()); }
    int backend_pid() const { return PQbackendPID(handle()); }
    bool is_open() const { return PQstatus(handle()) == CONNECTION_OK; }
    bool in_transaction() const { return is_open() && PQtransactionStatus(handle()) != PQTRANS_IDLE; }

    void ignore_notices()
    {
        const PQnoticeProcessor ignore = [](void *, const char *) {};
        PQsetNoticeProcessor(handle(), ignore, nullptr);
    }

    // Several statements in one text share a transaction. The rows are the last one's.
    void run(const std::string &sql) { checked(PQexec(handle(), sql.c_str()), sql); }
    Rows rows(const std::string &sql) { return rows_of(checked(PQexec(handle(), sql.c_str()), sql)); }

    std::string value(const std::string &sql) { return only_value(rows(sql), sql); }
    std::string value(const std::string &sql, const std::string &argument)
    {
        prepare(sql);
        return only_value(rows_of(prepared_result(argument)), sql);
    }

    // The statement has one parameter, and lasts until the connection runs another.
    void prepare(const std::string &sql)
    {
        checked(PQprepare(handle(), "", sql.c_str(), 1, nullptr), sql);
        prepared_ = sql;
    }
    void run_prepared(const std::string &argument) { prepared_result(argument); }

    void copy(const std::string &table, const std::string &lines)
    {
        const std::string sql = "COPY " + table + " FROM STDIN";
        run(sql);
        PQputCopyData(handle(), lines.data(), static_cast<int>(lines.size()));
        PQputCopyEnd(handle(), nullptr);
        PGresult *result = PQgetResult(handle());
        while (PGresult *more = PQgetResult(handle()))
            PQclear(more);
        checked(result, sql);
    }

private:
    using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

    PGconn *handle() const { return handle_.get(); }

    Result checked(PGresult *raw, const std::string &sql) const
    {
        Result result(raw, PQclear);
        // The server may die just after a COPY's answer, so a good result is not enough.
        if (PQresultStatus(raw) == PGRES_FATAL_ERROR || !is_open())
            throw Error(PQresultErrorField(raw, PG_DIAG_SQLSTATE),
                        PQerrorMessage(handle()) + ("in: " + sql.substr(0, 600)), !is_open());
        return result;
    }

    Result prepared_result(const std::string &argument)
    {
        const char *text = argument.c_str();
        return checked(PQexecPrepared(handle(), "", 1, &text, nullptr, nullptr, 0), prepared_);
    }

    static Rows rows_of(const Result &result)
    {
        Rows rows(PQntuples(result.get()));
        for (int row = 0; row < PQntuples(result.get()); row++) {
            for (int column = 0; column < PQnfields(result.get()); column++)
                rows[row].emplace_back(PQgetvalue(result.get(), row, column));
        }
        return rows;
    }

    static std::string only_value(const Rows &rows, const std::string &sql)
    {
        if (rows.size() != 1)
            throw std::runtime_error("expected one row from: " + sql);
        return rows[0].at(0);
    }

    std::unique_ptr<PGconn, decltype(&PQfinish)> handle_{nullptr, PQfinish};
    std::string prepared_;
};

} // namespace pq
